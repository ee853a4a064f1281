"""Where a new split might go, and the score tests that rank the places."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh
from scipy.special import ndtri

from pysurvq._utils.arrays import Floats, ratio, row_chunks
from pysurvq.nonparametric.partial_likelihood import CoxFit
from pysurvq.nsotree.rows import ScaledRows
from pysurvq.nsotree.scaling import weighted_quantiles

# Training moves a cut, so these shares of the patients need only start it nearby.
_CUT_LEVELS = np.array([0.07, 0.2, 0.35, 0.5, 0.65, 0.8, 0.93])
_OBLIQUE_CUTS = ndtri([0.15, 0.35, 0.5, 0.65, 0.85])
_N_PAIRS = _N_DIRECTIONS = 2
# A term this small beside the leading one is left out of a proposal. It may be added later.
_MIN_TERM = 0.05


class ScoreTests:
    """What adding a term to a fit would gain, if the fit's own terms made way for it.

    Rows are taken as Poisson counts, which can only overstate a term's information.
    """

    def __init__(self, fit: CoxFit, jacobian: Floats, gradient: Floats, ridge: Floats) -> None:
        self.fit = fit
        terms = np.vstack([np.ones(jacobian.shape[1]), jacobian])
        self._weighted = terms * fit.expected
        self._inverse = np.linalg.inv(self._weighted @ terms.T + np.diag(np.append(1e-9, ridge)))
        self._step = self._inverse @ np.append(0, gradient)

    def __call__(self, candidates: Floats, ridge: float) -> tuple[Floats, Floats]:
        """The gain in log likelihood from each row of `candidates`, and its first coefficient."""
        shared = candidates @ self._weighted.T
        slope = candidates @ self.fit.residual - shared @ self._step
        information = np.square(candidates) @ self.fit.expected
        information -= ((shared @ self._inverse) * shared).sum(axis=1)
        coefficient = slope / (np.maximum(information, 0) + ridge)
        return slope * coefficient / 2, coefficient

    def making_way(self, candidate: Floats) -> Floats:
        """How far the fit's own weights move for each unit of a candidate's coefficient."""
        return -(self._inverse @ (self._weighted @ candidate))[1:]


@dataclass(frozen=True, eq=False)
class Proposals:
    """Candidate splits: a row of weights for each, and its output for each training row."""

    forms: Floats
    outputs: Floats


def single_covariate_splits(rows: ScaledRows, inputs: Floats) -> Proposals:
    """A few cuts on each covariate that has values on both sides of them."""
    cuts, lowest, highest = _cuts(rows.scaled, rows), inputs[1:].min(1), inputs[1:].max(1)
    is_new = np.diff(cuts, axis=0, prepend=-np.inf) > 0
    level, column = np.nonzero(is_new & (cuts > lowest) & (cuts < highest) & ~rows.inputs.is_level)
    forms = np.zeros((len(column), len(inputs)))
    forms[:, 0], forms[np.arange(len(column)), 1 + column] = -cuts[level, column], 1
    return Proposals(forms, np.maximum(forms @ inputs, 0))


def oblique_splits(rows: ScaledRows, features: Floats, fit: CoxFit, score: Floats) -> Proposals:
    """Cuts across the directions in which the residuals curve, and across the score itself."""
    n_covariates = rows.scaled.shape[1]
    forms = []
    for direction in (*_curved_directions(rows, features[1 : 1 + n_covariates], fit), score[1:]):
        form = np.zeros(len(features))
        form[1 : 1 + len(direction)] = direction
        sizes = np.abs(form)
        form[sizes < _MIN_TERM * sizes.max()] = 0
        values = form @ features
        centre = np.average(values, weights=rows.patients)
        spread = np.sqrt(np.average((values - centre) ** 2, weights=rows.patients))
        if np.count_nonzero(form) > 1 and spread > 1e-6:
            forms += [np.append(-centre / spread - cut, form[1:] / spread) for cut in _OBLIQUE_CUTS]
    stacked = np.reshape(forms, (-1, len(features)))
    return Proposals(stacked, np.maximum(stacked @ features, 0))


def bend_tests(rows: ScaledRows, fit: CoxFit) -> Floats:
    """For each covariate, the bend that a line would miss most: rows of z, cut and information."""
    best = np.zeros((3, rows.scaled.shape[1]))
    total = max(fit.expected.sum(), 1e-12)
    for part in row_chunks(best.shape[1], 4 * len(rows.scaled)):
        x = rows.scaled[:, part]
        centred = x - fit.expected @ x / total
        weighted = centred * fit.expected[:, None]
        variance, trend = (weighted * centred).sum(axis=0), fit.residual @ centred
        for cut in _cuts(x, rows)[1::2]:
            bend = np.maximum(x - cut, 0)
            shared = np.einsum("ij,ij->j", bend, weighted)
            information = fit.expected @ np.square(bend) - (fit.expected @ bend) ** 2 / total
            information = np.maximum(information - ratio(shared**2, variance), 0)
            slope = fit.residual @ bend - ratio(shared * trend, variance)
            found = np.array([np.abs(slope) / np.sqrt(information + 1), cut, information])
            best[:, part] = np.where(found[0] > best[0, part], found, best[:, part])
    return best


def _cuts(values: Floats, rows: ScaledRows) -> Floats:
    return weighted_quantiles(values, rows.patients / rows.patients.sum(), _CUT_LEVELS)


def _curved_directions(rows: ScaledRows, covariates: Floats, fit: CoxFit) -> Iterator[Floats]:
    """The likeliest interactions of two covariates, then the principal Hessian directions."""
    variable, n_covariates = rows.inputs.variable, len(covariates)
    curvature = (covariates * fit.residual) @ covariates.T
    squares = np.square(covariates)
    z = np.abs(curvature) / np.sqrt((squares * fit.expected) @ squares.T + 1)
    z = np.triu(z * (variable[:, None] != variable))
    for pair in np.argsort(-z.ravel(), kind="stable")[: min(_N_PAIRS, np.count_nonzero(z))]:
        for sign in (1, -1):
            direction = np.zeros(n_covariates)
            direction[list(divmod(pair, n_covariates))] = 1, sign
            yield direction
    if (numeric := ~rows.inputs.is_level).sum() > 2:
        spread = (covariates[numeric] * fit.expected) @ covariates[numeric].T
        spread += 0.1 * rows.n_events * np.eye(len(spread))
        values, vectors = eigh(curvature[np.ix_(numeric, numeric)], spread)
        for vector in vectors.T[np.argsort(-np.abs(values))[:_N_DIRECTIONS]]:
            direction = np.zeros(n_covariates)
            direction[numeric] = vector / vector[np.abs(vector).argmax()]
            yield direction
