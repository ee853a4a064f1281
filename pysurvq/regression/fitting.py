"""Fitting the regression: linear terms first, then the terms that its residuals call for."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pysurvq._utils.arrays import Floats, Integers
from pysurvq.data.outcomes import Outcome
from pysurvq.distributions import TimeScale
from pysurvq.regression.blocks import Blocks, TrainingRows
from pysurvq.regression.discrepancy import Discrepancy
from pysurvq.regression.lack_of_fit import LackOfFit, lack_of_fit
from pysurvq.regression.link import marginal_quantiles
from pysurvq.regression.model import Regression
from pysurvq.regression.newton import maximise, without_each_fold
from pysurvq.regression.normal_scores import NormalScores, learn_scores
from pysurvq.regression.priors import Columns, Priors
from pysurvq.regression.ridge import Ridge, RidgeFit, fit_ridge, is_wide
from pysurvq.regression.shrinkage import Shrinkage
from pysurvq.regression.spline import TimeSpline
from pysurvq.regression.terms import Terms
from pysurvq.regression.time_axis import Intervals, events_by_segment, log_hazard_axis

# The most Newton steps of each round. Terms are screened between rounds.
_ROUNDS = (2, 3, 15)
# A step's squared length per event at which to stop: smaller costs steps, and changes little.
_TOLERANCE = 4e-4
# In intervals, the prior variance of a log slope of time. It matters only where the data say
# nothing of that slope, and a larger one there would give draws that run backward.
_FREE_SLOPE = 0.25


class RegressionFit(NamedTuple):
    """A regression, with what is known of it only beside its training rows."""

    regression: Regression
    rows: TrainingRows
    information: Floats
    penalty: Floats
    dispersion: float
    lack_of_fit: LackOfFit

    def without_each_fold(self, folds: Integers) -> Floats:
        """(folds, coefficients)."""
        coefficients = self.regression.coefficients
        scores = Blocks(self.regression.terms, self.rows).fold_scores(coefficients, folds)
        return without_each_fold(coefficients, scores, self.information, self.penalty)

    def quantiles(self, coefficients: Floats, picked: Integers, log_hazards: Floats) -> Floats:
        """Of some training rows, under other coefficients."""
        regression, rows = self.regression, self.rows
        regressors = regression.terms.regressors(rows.scores[picked], rows.ridge[picked])
        return regression.quantiles(regression.parameters(regressors, coefficients), log_hazards)


def fit_regression(matrix: Floats, outcome: Outcome) -> Regression:
    """Fit to a checked matrix, and an outcome with one kind of event and no weight of 0."""
    columns = Columns(np.arange(matrix.shape[1]), np.zeros(matrix.shape[1], dtype=bool))
    return fit_with_rows(matrix, outcome, columns).regression


def fit_with_rows(matrix: Floats, outcome: Outcome, columns: Columns) -> RegressionFit:
    """Fit, and keep what the networks need to go on from the regression."""
    weight = outcome.weight / outcome.weight.mean()
    outcome = replace(outcome, weight=weight * (outcome.count.sum() / len(weight)))
    outcome = outcome.without_zero_weights()[0]  # for its subjects, numbered from 0
    n_events = float(outcome.count @ outcome.event)
    scoring, skews = _scores_and_skews(matrix)
    scores = scoring.transform(matrix, np.float32)
    graded = scoring.graded
    # On this axis, the model with no bends and no effects is the cohort's own curve.
    axis = log_hazard_axis(outcome)
    axis = TimeScale(axis.times, marginal_quantiles(axis.values))
    wide = is_wide(columns.variable, n_events) and scores.any()
    dense = RidgeFit(Ridge.none(len(graded)), np.zeros(len(outcome)), np.arange(len(graded)))
    if wide:
        dense = fit_ridge(scores, outcome, columns.unpenalized)
    rows = TrainingRows(scores, dense.left_out, Intervals.of(outcome, axis), outcome)

    terms = Terms(
        TimeSpline.among(rows.intervals, outcome.count), skews, bool(wide), dense.selected
    )
    coefficients: Floats = np.zeros(terms.size)
    variances: Floats = np.empty(0)
    known: Integers = np.arange(0)
    for round_, max_steps in enumerate(_ROUNDS, start=1):
        blocks, shrinkage = Blocks(terms, rows), Shrinkage(Priors.of(terms, columns, graded.sum()))
        shrinkage.variances[known] = variances
        dispersion = blocks.dispersion(coefficients)
        coefficients, at_mode = maximise(
            blocks.expand,
            shrinkage,
            coefficients,
            dispersion=dispersion,
            max_steps=max_steps,
            tolerance=_TOLERANCE * min(n_events, 10_000),
        )
        if round_ < len(_ROUNDS):
            larger = blocks.screen(coefficients, dispersion, graded, columns).more_terms()
            known, variances = terms.positions_in(larger), shrinkage.variances
            terms, earlier, coefficients = larger, coefficients, np.zeros(larger.size)
            coefficients[known] = earlier

    variances = shrinkage.variances_for_intervals(*at_mode.as_normal(coefficients, dispersion))
    # A bend that is shrunk to 0 follows the axis, which is as uncertain as a free bend would be.
    variances[terms.of_time] = _FREE_SLOPE
    root = blocks.covariance_root(coefficients, at_mode, dispersion, variances)
    screen = blocks.screen(coefficients, dispersion, graded, columns)
    test = lack_of_fit(screen, coefficients)
    nonlinear = terms.nonlinear_variance(coefficients, at_mode.information)
    discrepancy = Discrepancy.of(test, nonlinear, columns.unpenalized)
    axis_events = events_by_segment(axis, rows.intervals, outcome.count) / dispersion
    regression = Regression(
        axis,
        scoring,
        dense.ridge,
        terms,
        coefficients,
        root,
        discrepancy,
        axis_events,
        outcome.time.max(),
    )
    penalty = dispersion / shrinkage.variances
    return RegressionFit(regression, rows, at_mode.information, penalty, dispersion, test)


def _scores_and_skews(matrix: Floats) -> tuple[NormalScores, NormalScores]:
    """An effect may be linear in the value or in the rank.

    The score lies half way between them, and adding or subtracting the skew gives either.
    """
    normal, plain = learn_scores(matrix)
    middle, skew = (plain.values + normal.values) / 2, (plain.values - normal.values) / 2
    return NormalScores(normal.knots, middle), NormalScores(middle, skew)
