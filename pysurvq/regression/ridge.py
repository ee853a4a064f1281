"""For wide data: one ridge score of all the columns, beside the few that stand out from it."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from pysurvq._utils.arrays import Booleans, Floats, Integers
from pysurvq.data.outcomes import Outcome
from pysurvq.nonparametric.curves import baseline_hazard, expected_events

# More components reach weaker directions of a large cohort, at the cube of their number.
_MAX_COMPONENTS = 1000
# Past this many columns, a term for each would make Newton steps too slow.
_MAX_TERMS = 500
_MAX_SELECTED = 50
_MAX_ROUNDS = 12
# The variances of the score over patients that are tried.
_SCORE_VARIANCES = np.geomspace(0.003, 10, 60)
# The chance that any column is singled out by noise.
_FALSE_SELECTION = 0.2


def is_wide(variable: Integers, n_events: float) -> bool:
    """From each column's variable. A category counts once, as its levels learn their own prior."""
    return len(variable) > _MAX_TERMS or len(np.unique(variable)) > max(30, n_events / 4)


@dataclass(frozen=True, eq=False)
class Ridge:
    """A log hazard ratio per normal score, and the root mean square error of their sum.

    Principal components span the training rows and would reveal them, so none is kept.
    """

    coefficients: Floats
    error: float

    @classmethod
    def none(cls, n_columns: int) -> Self:
        return cls(np.zeros(n_columns), 0.0)


class RidgeFit(NamedTuple):
    ridge: Ridge
    left_out: Floats  # each training row's score from a fit without it
    selected: Integers


def fit_ridge(scores: np.ndarray, outcome: Outcome, unpenalized: Booleans) -> RidgeFit:
    """A Cox model by Laplace's approximation, as in "Wide data" in docs/regression.md."""
    n_columns = scores.shape[1]
    components, lengths = _components(scores)
    total = lengths.sum() / len(scores)
    selected, log_risk = np.flatnonzero(unpenalized), np.zeros(len(scores))
    critical = ndtri(_FALSE_SELECTION / (2 * n_columns)) ** 2
    # Unequal weights and clusters carry less evidence than their sum.
    squares = np.bincount(outcome.subject, outcome.weight / np.sqrt(outcome.count)) ** 2
    weight = outcome.weight * outcome.weight.sum() / squares.sum()
    for _ in range(_MAX_ROUNDS):
        hazard = expected_events(outcome, baseline_hazard(outcome, log_risk)) * np.exp(log_risk)
        root = np.sqrt(weight * np.maximum(hazard, 1e-6))
        working = root * log_risk + weight * (outcome.event - hazard) / root
        fixed = np.column_stack([np.ones(len(scores)), scores[:, selected]])
        mixed = _MixedModel(fixed * root[:, None], components * root[:, None], working, total)
        dense = components @ mixed.effects
        sparse = np.linalg.lstsq(fixed * root[:, None], working - root * dense)[0][1:]
        change = dense + fixed[:, 1:] @ sparse - log_risk
        log_risk = log_risk + change / max(1, change.std())
        more = mixed.outstanding(scores, root, critical)[: max(0, _MAX_SELECTED - len(selected))]
        more = np.setdiff1d(more, selected)
        if not len(more) and change.std() < 0.02:
            break
        selected = np.append(selected, more)
    # One Newton step takes each subject's rows out of the dense part of their own score.
    variance, leverage = mixed.variance_of(components), mixed.leverage()
    own = np.bincount(outcome.subject, root * mixed.residual)[outcome.subject]
    leverage = np.minimum(np.bincount(outcome.subject, leverage)[outcome.subject], 0.95)
    left_out = dense - variance * own / (1 - leverage)
    coefficients = (components @ (mixed.effects / lengths)).astype(scores.dtype) @ scores
    error = np.sqrt(np.mean(variance / (1 - leverage)))
    return RidgeFit(Ridge(coefficients.astype(np.float64), error), left_out, selected)


class _MixedModel:
    """`working = fixed @ a + random @ b + noise`, where the noise has variance 1.

    The variance of b is the geometric mean of its posterior under the restricted likelihood.
    """

    def __init__(self, fixed: Floats, random: Floats, working: Floats, total: float) -> None:
        self.fixed = np.linalg.qr(fixed)[0]
        random, working = self._beside_fixed(random), self._beside_fixed(working)
        sizes, self.axes = np.linalg.eigh(random.T @ random)
        self.rotated = random @ self.axes
        score, variances = working @ self.rotated, _SCORE_VARIANCES[:, None] / total
        inflation = 1 + variances * np.maximum(sizes, 0)
        log_evidence = (score**2 * variances / inflation - np.log(inflation)).sum(axis=1) / 2
        posterior = np.exp(log_evidence - log_evidence.max()) * np.sqrt(_SCORE_VARIANCES)
        variance = np.exp(np.average(np.log(variances[:, 0]), weights=posterior))
        self.posterior = 1 / (np.maximum(sizes, 0) + 1 / variance)
        self.effects = self.axes @ (score * self.posterior)
        self.residual = working - self.rotated @ (score * self.posterior)

    def outstanding(self, scores: np.ndarray, root: Floats, critical: float) -> Integers:
        """Columns whose score statistic passes, less those that echo a stronger one."""
        weighted = scores * root[:, None].astype(scores.dtype)
        basis = np.hstack([self.fixed, self.rotated * np.sqrt(self.posterior)]).astype(scores.dtype)
        explained = basis.T @ weighted
        variance = np.square(weighted).sum(axis=0) - np.square(explained).sum(axis=0)
        score = self.residual.astype(scores.dtype) @ weighted
        best = np.argsort(-(score**2) / (variance + 1e-3))[:_MAX_SELECTED]
        score, explained = score[best], explained[:, best]
        covariance = weighted[:, best].T @ weighted[:, best] - explained.T @ explained
        chosen = []
        while (statistics := score**2 / (np.abs(np.diag(covariance)) + 1e-3)).max() > critical:
            chosen.append(top := statistics.argmax())
            share = covariance[top] / covariance[top, top]
            score, covariance = (
                score - share * score[top],
                covariance - np.outer(share, covariance[top]),
            )
        return best[chosen]

    def variance_of(self, random: Floats) -> Floats:
        return np.square(random @ self.axes) @ self.posterior

    def leverage(self) -> Floats:
        return np.square(self.rotated) @ self.posterior

    def _beside_fixed(self, values: Floats) -> Floats:
        return values - self.fixed @ (self.fixed.T @ values)


def _components(scores: np.ndarray) -> tuple[Floats, Floats]:
    """The rows' principal components, and the squared length of each."""
    is_tall = len(scores) > scores.shape[1]
    gram = scores.T @ scores if is_tall else scores @ scores.T
    lengths, vectors = np.linalg.eigh(gram.astype(np.float64))
    kept = np.flatnonzero(lengths > 1e-5 * lengths[-1])[-_MAX_COMPONENTS:]
    lengths, vectors = lengths[kept], vectors[:, kept]
    return scores @ vectors if is_tall else vectors * np.sqrt(lengths), lengths
