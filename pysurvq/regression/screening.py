"""Score tests of the terms that the regression lacks. Those that pass join it, and are shrunk."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, softmax

from pysurvq._utils.arrays import Booleans, Floats, Integers, row_chunks
from pysurvq.regression.likelihood import LOCATION, SPREAD
from pysurvq.regression.terms import N_WAVES, Terms, bounded, waves

# So many curves and spreads join untested, since small ones add up and belong in the intervals.
_FREE_CURVES, _FREE_SPREADS = 12, 8
# The most terms of a kind that one round adds. A Newton step costs their square.
_MAX_CURVES, _MAX_PAIRS, _MAX_SPREADS, _MAX_THRESHOLDS, _MAX_VARYING = 20, 40, 12, 4, 3
_MAX_PAIRED_COLUMNS = 1000
# The chi-squared statistic that a threshold needs, having been searched for among all cuts.
_THRESHOLD_EVIDENCE = 12
_SHAPES_TESTED = 3


@dataclass(frozen=True)
class Screen:
    """A fit's residuals. A column per row, weighted, and divided by the dispersion."""

    terms: Terms
    scores: np.ndarray  # (columns, n) normal scores
    parts: Floats  # of the location: the linear terms' and the others'
    residuals: Floats  # the likelihood's gradient in each row's own parameters
    information: Floats  # of each row's location
    graded: Booleans
    variable: Integers

    def more_terms(self) -> Terms:
        terms, (of_spread, of_time) = self.terms, self._changes_with_time()
        curves, spreads = (0, 0) if terms.has_ridge else (_FREE_CURVES, _FREE_SPREADS)
        curved = _passing(self._curves(), terms.curved, 0.3, _MAX_CURVES, curves)
        stepped, cuts = self._thresholds(np.append(terms.curved, curved))
        return terms.adding(
            curved=curved,
            stepped=stepped,
            cuts=cuts,
            pairs=self._pairs(),
            spread=_passing(of_spread, terms.spread, 0.05, _MAX_SPREADS, spreads),
            varying=_passing(of_time, terms.varying, 0.02, _MAX_VARYING),
        )

    def _curves(self) -> Floats:
        p_values, graded = np.full(len(self.scores), np.nan), np.flatnonzero(self.graded)
        for chunk in row_chunks(len(graded), (2 + N_WAVES) * self.scores.shape[1]):
            basis = _smooth_terms(self.scores[graded[chunk]])[:, :-1]
            variance = (basis * self.information) @ basis.mT
            statistics = in_turn(basis @ self.residuals[LOCATION], variance)
            p_values[graded[chunk]] = chdtrc(N_WAVES - 1, statistics[:, 2:].sum(axis=1))
        return p_values

    def _changes_with_time(self) -> tuple[Floats, Floats]:
        """P-values for a column's spread, and then for its change with time given that."""
        shapes = self.terms.spline.waves[:, 1 : 1 + _SHAPES_TESTED].T @ self.residuals[:LOCATION]
        residuals = np.vstack([self.residuals[[LOCATION, SPREAD]], shapes]).astype(np.float32)
        products = (residuals[:, None] * residuals).reshape(-1, residuals.shape[1])
        scores = bounded(self.scores)
        variance = (scores**2 @ products.T).reshape(len(scores), len(residuals), len(residuals))
        statistics = in_turn(scores @ residuals.T, variance)
        return chdtrc(1, statistics[:, 1]), chdtrc(len(shapes), statistics[:, 2:].sum(axis=1))

    def _pairs(self) -> Integers:
        residual, information = self.residuals[LOCATION], self.information
        columns = np.arange(len(self.scores))
        if len(columns) > _MAX_PAIRED_COLUMNS:
            columns = np.sort(self.terms.linear)
        scores = bounded(self.scores[columns])
        score = (scores * residual.astype(np.float32)) @ scores.T
        variance = (scores**2 * information.astype(np.float32)) @ (scores**2).T
        distinct = self.variable[columns, None] != self.variable[columns]
        first, second = np.nonzero(np.triu(distinct))
        statistics = score[first, second] ** 2 / (variance[first, second] + 1)
        pairs = np.column_stack([columns[first], columns[second]])
        codes, known = (each @ [len(self.scores), 1] for each in (pairs, self.terms.pairs))
        strong = np.where(statistics > 2, statistics, 0)
        p_values = np.ones(len(pairs))
        p_values[strong > 0] = chdtrc(1, strong[strong > 0])
        return pairs[_passing(p_values, np.searchsorted(codes, known), 0.15, _MAX_PAIRS)]

    def _thresholds(self, columns: Integers) -> tuple[Integers, Floats]:
        found = np.array([self._best_cut(column) for column in columns]).reshape(-1, 3)
        best = np.argsort(-found[:, 0])[:_MAX_THRESHOLDS]
        best = best[found[best, 0] > _THRESHOLD_EVIDENCE]
        return columns[best], found[best, 1:]

    def _best_cut(self, column: int) -> tuple[float, float, float]:
        """The largest statistic of a step beside the column's curve, and where the step may be."""
        order = np.argsort(self.scores[column])
        basis = _smooth_terms(self.scores[column, order][None])[0]
        scores, residual = basis[1], self.residuals[LOCATION, order]
        weighted = basis * self.information[order]
        cuts = np.flatnonzero(np.diff(scores) > 0)
        if len(cuts) <= len(basis):
            return 0, 0, 0
        below = np.cumsum(weighted, axis=1).take(cuts, axis=1)
        fitted = np.linalg.inv(weighted @ basis.T + 1e-3 * np.eye(len(basis))) @ below
        score = np.cumsum(residual)[cuts] - (basis @ residual) @ fitted
        statistics = score**2 / (np.maximum(below[0] - (below * fitted).sum(axis=0), 0) + 1)
        # The step rises over the middle of the cut's posterior, which is wide if it is unclear.
        sharp = np.where(score * score[statistics.argmax()] > 0, statistics, 0)
        low, high = cuts[np.searchsorted(np.cumsum(softmax(sharp / 2)), [0.1, 0.9])]
        return statistics.max(), scores[low], scores[high + 1]


def in_turn(score: np.ndarray, variance: np.ndarray) -> Floats:
    """Each coefficient's chi-squared statistic given those before it, for a stack of tests."""
    identity = np.eye(variance.shape[-1])
    floor = 0.1 + 1e-5 * variance.max(axis=(1, 2), keepdims=True, initial=0)
    root = np.linalg.cholesky(variance + floor * identity)
    return np.linalg.solve(root, score[..., None])[..., 0] ** 2


def _smooth_terms(scores: np.ndarray) -> Floats:
    """(columns, terms, n): a constant, the score and its waves."""
    scores = scores.astype(np.float64)
    line = np.stack([np.ones_like(scores), scores], axis=1)
    return np.concatenate([line, waves(scores)], axis=1)


def _passing(p_values: Floats, known: Integers, level: float, most: int, free: int = 0) -> Integers:
    """The best new candidates. Among many, the level falls so that few pass by chance."""
    n_candidates = max(1, int(np.count_nonzero(~np.isnan(p_values))))
    level = min(level, most / 4 / n_candidates)
    fresh = np.delete(np.arange(len(p_values)), known)
    fresh = fresh[p_values[fresh] < (np.inf if free else level)]
    ranked = fresh[np.argsort(p_values[fresh], kind="stable")][:most]
    return ranked[(p_values[ranked] < level) | (np.arange(len(ranked)) < free - len(known))]
