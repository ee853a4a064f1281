"""Strata of rows that are censored alike, found from their covariates.

A score test asks whether censoring depends on the covariates at all. If it does, the regression of
the censoring times ranks the rows, and its score is cut wherever the two sides clearly differ. A
Kaplan-Meier curve in each stratum then holds however far the hazards are from proportional, as
they are when one group entered the study years after another.
"""

from dataclasses import replace

import numpy as np
from scipy.stats import chi2

from pysurvq._utils.arrays import Floats, Integers, ratio
from pysurvq._utils.thinning import even_positions
from pysurvq.data.outcomes import Outcome
from pysurvq.data.patients import canonical_rows
from pysurvq.metrics.intervals import Patients
from pysurvq.nonparametric.risk_sets import RiskSets
from pysurvq.regression.fitting import fit_regression

# The chance, for each of two tests, of finding a dependence where there is none. A higher one finds
# weaker dependence, but more often moves scores that Kaplan-Meier weights had right.
_FALSE_ALARM = 0.002
# The chi-squared statistic that a cut needs, and the fewest rows and patients on each side. Lower
# values leave less bias within strata, and noisier curves.
_CUT_STATISTIC, _FEWEST = 10.0, 20
_MOST_STRATA = 10
# Cuts lie on a grid, so that they fall in the gap between two groups and not just inside one.
_GRID = 64
# A ranking needs little data, and the curves are then fitted to all rows.
_MOST_ROWS, _MOST_COLUMNS = 4000, 20


def censoring_strata(matrix: Floats, outcome: Outcome) -> Integers:
    """Number each row's stratum, from a finite matrix. All are 0 if censoring seems independent."""
    counted, kept = outcome.without_zero_weights()
    columns = _columns_that_matter(matrix[kept], _reversed(counted))
    if len(columns):
        # Copies of a row are no evidence, but finding them is only worth its cost now.
        distinct, counted = canonical_rows(matrix[kept], counted)
        censored = _reversed(counted)
        columns = _columns_that_matter(distinct, censored)
    if not len(columns):
        return np.zeros(len(outcome), np.intp)
    distinct = distinct[:, columns]
    # The rows are in order of time, so even steps through them keep its distribution.
    rows = even_positions(len(distinct), _MOST_ROWS)
    regression = fit_regression(distinct[rows], censored[rows].without_zero_weights()[0])
    cuts = _cuts(regression.risk_score(distinct), censored)
    return np.searchsorted(cuts, regression.risk_score(matrix[:, columns]))


def _reversed(outcome: Outcome) -> Outcome:
    """The outcome whose event is censoring, which an event of any cause hides."""
    return replace(outcome, event=~outcome.event)


def _columns_that_matter(matrix: Floats, censored: Outcome) -> Integers:
    """The columns for the regression, or none unless one alone or all together matter."""
    if not matrix.size or censored.count @ censored.event < _FEWEST:
        return np.arange(0)
    residuals = censored.weight * censored.event - _expected(censored)
    linear = _standardised(matrix, censored.weight).clip(-3, 3)
    patients = Patients.of(censored)
    trends, bends = (
        patients.each(residuals[:, None] * _standardised(values, censored.weight))
        for values in (linear, linear**2)
    )
    alone = np.maximum(*(_squared_z(each, patients.count) for each in (trends, bends)))
    found = alone.max() > chi2.isf(_FALSE_ALARM / (2 * len(alone)), 1)
    if not found and len(alone) <= 5 * _MOST_COLUMNS:
        total = patients.count @ trends
        solved, _, rank, _ = np.linalg.lstsq((trends.T * patients.count) @ trends, total, 1e-10)
        found = rank > 0 and total @ solved > chi2.isf(_FALSE_ALARM, rank)
    return np.sort(np.argsort(-alone)[: _MOST_COLUMNS * found])


def _squared_z(scores: Floats, count: Floats) -> Floats:
    return ratio((count @ scores) ** 2, count @ scores**2 - 1e-20)


def _standardised(matrix: Floats, weight: Floats) -> Floats:
    centred = matrix - weight @ matrix / weight.sum()
    spread = np.sqrt(weight @ centred**2 / weight.sum())
    return ratio(centred, spread * (np.ptp(matrix, axis=0) > 0))


def _expected(censored: Outcome) -> Floats:
    """Each row's weight times the cumulative hazard of censoring that it was exposed to."""
    sets, weight = RiskSets.of(censored), censored.weight
    # An event comes before a censoring at the same time, so it was not exposed to that one.
    lost, ended = sets.leaving(weight * censored.event), sets.leaving(weight * ~censored.event)
    hazard = ratio(lost, sets.at_risk(weight) - ended).clip(0, 1)
    return weight * (sets.while_at_risk(hazard) - ~censored.event * hazard[sets.last])


def _cuts(score: Floats, censored: Outcome) -> Floats:
    """Cut the largest stratum in two, until there are enough or none has a clear difference."""
    low, high = np.quantile(score, [0.001, 0.999])
    grid: Floats = np.linspace(low, high, _GRID + 1)[1:-1]
    cell = np.searchsorted(grid, score)
    undecided, cuts = [np.arange(len(cell))], list[int]()
    while undecided and len(cuts) + 1 < _MOST_STRATA:
        undecided.sort(key=lambda rows: float(censored.weight[rows].sum()))
        rows = undecided.pop()
        if (cut := _best_cut(cell[rows], censored[rows])) is not None:
            undecided += [rows[cell[rows] <= cut], rows[cell[rows] > cut]]
            cuts.append(cut)
    return grid[sorted(cuts)]


def _best_cut(cell: Integers, censored: Outcome) -> int | None:
    """The last cell below the cut, among those whose log-rank statistic is large enough.

    It has the largest excess of censorings on one side. The largest statistic would not do: when
    the date of entry decides censoring, that only shaves slivers off one end.
    """
    expected, patients = _expected(censored), Patients.of(censored)
    residuals = censored.weight * censored.event - expected
    # Weights and clusters make the residuals vary more, or less, than a count of events does.
    dispersion = ratio(patients.count @ patients.each(residuals) ** 2, expected.sum())
    excess, below, sizes = (
        np.cumsum(np.bincount(cell, each, _GRID)) for each in (residuals, expected, censored.count)
    )
    statistic = ratio(excess**2 * below[-1], dispersion * below * (below[-1] - below))
    is_clear = (statistic >= _CUT_STATISTIC) & (np.minimum(sizes, sizes[-1] - sizes) >= _FEWEST)
    return int(np.argmax(np.abs(excess) * is_clear)) if is_clear.any() else None
