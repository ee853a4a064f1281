"""Score tests of what the regression cannot hold (see "Lack of fit" in docs/regression.md)."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logsumexp, softmax

from pysurvq._utils.arrays import Floats, Integers
from pysurvq.regression.likelihood import LOCATION
from pysurvq.regression.screening import Screen, in_turn
from pysurvq.regression.terms import bounded

# The tests cost the cube of the columns, so only so many of the most important are tested.
_MAX_COLUMNS = 24
# Under the alternatives, this share of the products acts, with a statistic of about 1 + this.
_SHARES, _STRENGTHS = np.array([0.003, 0.02, 0.1, 0.5]), np.array([1.0, 4.0, 16.0, 64.0])
_PRIOR_ODDS = 0.5
# A network climbs to most shapes from their simpler parts, but a pure product of three has none.
# So one is named if its statistic is clear, and this many times that of any other product.
_CLEAR, _APART, _MAX_TRIPLES = 18, 2.5, 3


class LackOfFit(NamedTuple):
    evidence: float  # a log Bayes factor against the regression's form
    variance: float  # that the products are expected to add to the location
    resolution: float  # the standard error of such a variance, if there is none
    columns: Integers  # that were tested
    triples: Integers  # (k, 3) columns whose product clearly acts


def lack_of_fit(screen: Screen, coefficients: Floats) -> LackOfFit:
    columns = screen.terms.by_importance(coefficients)[:_MAX_COLUMNS]
    triples, of_triples, of_curves = _products_of_columns(screen, columns)
    of_parts = _products_of_parts(screen)
    statistics = np.concatenate([of_triples, of_curves, of_parts])
    evidence, signal = _weigh(statistics)
    best = np.argsort(-of_triples)[:_MAX_TRIPLES]
    rival = np.append(of_curves, of_parts).max()
    clear = triples[best[of_triples[best] > max(_CLEAR, _APART * rival)]]
    information = float(screen.information.sum())
    resolution = np.sqrt(2 * len(statistics)) / information
    return LackOfFit(evidence, signal / information, resolution, columns, columns[clear])


def _products_of_columns(screen: Screen, columns: Integers) -> tuple[Integers, Floats, Floats]:
    """Triples, their statistics, and those of a bump in one column times a line or a bump."""
    residual, information = screen.residuals[LOCATION], screen.information
    variable, graded = screen.variable[columns], screen.graded[columns]
    lines = _centred(bounded(screen.scores[columns]), information)
    bumps = _centred(np.exp(-(screen.scores[columns[graded]] ** 2) / 2), information)

    def statistics(left: Floats, right: Floats) -> Floats:
        return ((left * residual) @ right.T) ** 2 / ((left**2 * information) @ (right**2).T + 1)

    triples = np.array([*combinations(range(len(columns)), 3)], dtype=np.intp).reshape(-1, 3)
    triples = triples[(np.diff(np.sort(variable[triples])) > 0).all(axis=1)]
    cube = np.zeros((len(lines),) * 3)
    for k, line in enumerate(lines):
        cube[k, k:, k:] = statistics(line * lines[k:], lines[k:])
    of_curves = np.append(
        statistics(bumps, lines)[variable[graded, None] != variable],
        statistics(bumps, bumps)[np.triu_indices(len(bumps), 1)],
    )
    return triples, cube[*triples.T], of_curves


def _products_of_parts(screen: Screen) -> Floats:
    """Statistics for powers of the fitted location's linear part and of the rest, as in RESET.

    They find a bent function of a sum of many columns, which no one product of columns shows.
    """
    parts = _centred(screen.parts, screen.information)
    parts /= parts.std(axis=1, keepdims=True) + 1e-9
    line, rest = bounded(parts)
    powers = [line**2, rest**2, line * rest, line**3, rest**3]
    basis = np.vstack([np.ones(len(line)), parts, powers])
    variance = (basis * screen.information) @ basis.T
    return in_turn((basis @ screen.residuals[LOCATION])[None], variance[None])[0, -len(powers) :]


def _centred(values: np.ndarray, weight: Floats) -> Floats:
    return values - (values @ weight / weight.sum())[:, None]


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
