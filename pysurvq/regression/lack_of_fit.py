"""Score tests of the products that the regression cannot hold: of curves, and of three columns."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logsumexp, softmax

from pysurvq._utils.arrays import Floats, Integers
from pysurvq.regression.likelihood import LOCATION
from pysurvq.regression.screening import Screen
from pysurvq.regression.terms import bounded

# The tests cost the cube of the columns, so only so many of the most important are tested.
_MAX_COLUMNS = 24
# Under the alternatives, this share of the products acts, with a statistic of about 1 + this.
_SHARES, _STRENGTHS = np.array([0.003, 0.02, 0.1, 0.5]), np.array([1.0, 4.0, 16.0, 64.0])
_PRIOR_ODDS = 0.5
# A network climbs to most shapes from their simpler parts, but a pure product of three has none.
# So one is named if its statistic is clear, and this many times that of any product of curves.
_CLEAR, _APART, _MAX_TRIPLES = 18, 2.5, 3


class LackOfFit(NamedTuple):
    evidence: float  # a log Bayes factor against the regression's form
    variance: float  # that the products are expected to add to the location
    information: float  # on the location, summed over the rows tested
    columns: Integers  # that were tested
    triples: Integers  # (k, 3) columns whose product clearly acts


def lack_of_fit(screen: Screen, by_importance: Integers) -> LackOfFit:
    columns = by_importance[:_MAX_COLUMNS]
    residual, information = screen.residuals[LOCATION], screen.information
    lines = bounded(screen.scores[columns])
    bumps = np.exp(-(screen.scores[columns] ** 2) / 2)[screen.graded[columns]]
    lines, bumps = (
        each - (each @ information / information.sum())[:, None] for each in (lines, bumps)
    )

    def statistics(left: Floats, right: Floats) -> Floats:
        return ((left * residual) @ right.T) ** 2 / ((left**2 * information) @ (right**2).T + 1)

    variable = screen.variable[columns]
    curved = variable[screen.graded[columns]]
    triples = np.array([*combinations(range(len(columns)), 3)], dtype=np.intp).reshape(-1, 3)
    triples = triples[(np.diff(np.sort(variable[triples])) > 0).all(axis=1)]
    of_triples = np.array([statistics(line * lines, lines) for line in lines])
    of_triples = of_triples.reshape((len(lines),) * 3)[*triples.T]
    of_curves = np.append(
        statistics(bumps, lines)[curved[:, None] != variable],
        statistics(bumps, bumps)[np.triu_indices(len(bumps), 1)],
    )
    found = np.append(of_curves, of_triples)
    total = float(information.sum())
    if not len(found):
        return LackOfFit(-np.inf, 0.0, total, columns, triples)
    evidence, signal = _weigh(found)
    best = np.argsort(-of_triples)[:_MAX_TRIPLES]
    clear = triples[best[of_triples[best] > max(_CLEAR, _APART * of_curves.max(initial=0))]]
    return LackOfFit(evidence, signal / total, total, columns, columns[clear])


def _weigh(statistics: Floats) -> tuple[float, float]:
    """The log Bayes factor of the alternatives, and the posterior mean of the sum of signals."""
    strength, share = _STRENGTHS[:, None, None], _SHARES[:, None]
    kept = strength / (1 + strength)
    acting = np.log(share) + (statistics * kept - np.log1p(strength)) / 2
    either = np.logaddexp(acting, np.log1p(-share))
    signals = (np.exp(acting - either) * kept * (1 + kept * statistics)).sum(axis=-1).ravel()
    log_factors = either.sum(axis=-1).ravel()
    evidence = float(logsumexp(log_factors) - np.log(len(log_factors)))
    return evidence, float(expit(evidence + np.log(_PRIOR_ODDS)) * softmax(log_factors) @ signals)
