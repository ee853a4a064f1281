"""The error of a tree's scores, for confidence intervals (docs/nsotree.md, "Intervals")."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from pysurvq._utils.arrays import Floats, Integers, ratio
from pysurvq.distributions import Distribution, Posterior, ProportionalHazards
from pysurvq.distributions.cox_posterior import CoxError, CoxPosterior
from pysurvq.nsotree.fitting import Fitted
from pysurvq.nsotree.growth import OUTPUT_RIDGE, SOFTNESS, network_ridge
from pysurvq.nsotree.network import with_constant
from pysurvq.nsotree.proposals import bend_tests
from pysurvq.nsotree.rows import ScaledRows
from pysurvq.nsotree.scaling import Scaling, single
from pysurvq.nsotree.sparse import SparseNetwork

# Of the covariates and bends that the tree left out, this many of the likeliest still add to its
# error. More would widen the intervals of wide data a little, and the saved file a lot.
_LEFT_OUT_COVARIATES, _LEFT_OUT_BENDS = 12, 4
# A left-out term's prior variance, in units of its sampling variance, is this share of its z².
_LEFT_OUT_SHARE = 0.25
# Splits that were searched for err more than given ones would. With this many times the variance,
# intervals keep their level on simulated surfaces that bend.
_SEARCH_FACTOR = 2.0
# The prior precision of an unpenalized term. It keeps the levels of a category, which add up to 1,
# from variances so large that single precision would lose their differences.
_VAGUE = 0.01
# The largest z² of a few cuts passes this by chance, so only the excess speaks for a bend.
_BEND_BY_CHANCE = 1.5


@dataclass(frozen=True, eq=False)
class TreeError:
    """The error of a tree's parameters: the free weights of `network`, and a constant per leaf.

    `leaves` lists the nodes that have such a constant, which are none if leaves are linear.
    """

    scaling: Scaling
    network: SparseNetwork
    leaves: Integers
    error: CoxError

    @classmethod
    def estimate(
        cls, rows: ScaledRows, fitted: Fitted, leaf: Integers, log_hazard: Floats, *, by_leaf: bool
    ) -> Self:
        sample, kept = rows.thinned
        outcome, leaf, log_hazard = sample.outcome, leaf[kept], log_hazard[kept]
        if sample is not rows:  # the sample stands in for all the evidence of the cohort
            weight = outcome.weight * rows.n_events / sample.n_events
            outcome = replace(outcome, weight=weight, count=weight, subject=np.arange(len(kept)))
            sample = replace(sample, outcome=outcome)
        if by_leaf:
            free = np.append(False, ~rows.inputs.is_penalized)[None]
            network, precision = SparseNetwork(0.0 * free, free), np.full(free.sum(), _VAGUE)
        else:
            network, precision = _with_terms_left_out(fitted.network, sample, log_hazard)
        used, network = network.without_unused()
        leaves = np.flatnonzero(fitted.tree.is_leaf & (by_leaf and len(fitted.tree) > 1))
        design = _design(network, sample.scaled[:, used], leaves, leaf)
        precision = np.append(precision, np.full(len(leaves), OUTPUT_RIDGE))
        error = CoxError.estimate(
            outcome, log_hazard, design, sample.stratum, precision=precision, ties=rows.ties
        )
        covariance = error.covariance * (
            _SEARCH_FACTOR if fitted.network.n_splits and not by_leaf else 1
        )
        if sample is rows:  # in a cohort too large for that, shrinkage is too slight to matter
            # Shrinkage holds the tree one Newton step away from where the data point.
            fit = rows.likelihood(log_hazard)
            curvature = fit.information(design) + np.diag(precision)
            bias = np.linalg.solve(curvature, fit.residual @ design)
            covariance += np.outer(bias, bias)
        baselines = [replace(each, slopes=single(each.slopes)) for each in error.baselines]
        error = CoxError(single(covariance), baselines)
        return cls(rows.inputs.scaling[used], network, leaves, error)

    def posterior(self, estimate: ProportionalHazards, matrix: Floats, leaf: Integers) -> Posterior:
        return _TreePosterior(self, estimate, self.scaling(matrix), leaf)


@dataclass(frozen=True, eq=False)
class _TreePosterior(Posterior):
    """A Cox posterior whose design is only worked out if draws are asked for."""

    uncertainty: TreeError
    estimate: ProportionalHazards
    scaled: Floats
    leaf: Integers

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(self.uncertainty, self.estimate[rows], self.scaled[rows], self.leaf[rows])

    def draw(self, index: int) -> Distribution:
        return self._cox.draw(index)

    @cached_property
    def _cox(self) -> CoxPosterior:
        fit = self.uncertainty
        design = _design(fit.network, self.scaled, fit.leaves, self.leaf)
        return CoxPosterior(self.estimate, design, fit.error)


def _design(network: SparseNetwork, scaled: Floats, leaves: Integers, leaf: Integers) -> Floats:
    """(rows, parameters) the slope of each row's log hazard in each parameter."""
    jacobian = network.jacobian(*network.forward(with_constant(scaled), SOFTNESS))
    return np.hstack([jacobian.T, leaf[:, None] == leaves])


def _with_terms_left_out(
    network: SparseNetwork, rows: ScaledRows, log_hazard: Floats
) -> tuple[SparseNetwork, Floats]:
    """Free the likeliest terms that the tree left out, and give each weight's prior precision.

    Such a term is not known to be 0. The more the residuals lean its way, the wider its prior.
    """
    fit, n_inputs = rows.likelihood(log_hazard), network.n_inputs
    bend_z, cuts, bend_information = bend_tests(rows, fit)
    excess = (bend_z**2 - _BEND_BY_CHANCE) * ~rows.inputs.is_level
    bends = np.argsort(-excess, kind="stable")[: min(_LEFT_OUT_BENDS, (excess > 0).sum())]
    for column in bends:
        form = np.zeros(network.weights.shape[1])
        form[[0, 1 + column]] = -cuts[column], 1
        network = network.with_split(form, 0.0, 1 + column)
        network.free[-2] = False
    information = np.einsum("i,ij,ij->j", fit.expected, rows.scaled, rows.scaled)
    squared_z = ratio((fit.residual @ rows.scaled) ** 2, information)
    squared_z[network.free[-1, 1:n_inputs]] = 0
    absent = np.argsort(-squared_z, kind="stable")[
        : min(_LEFT_OUT_COVARIATES, (squared_z > 0.1).sum())
    ]
    free, precision = network.free.copy(), network_ridge(network)
    free[-1, 1 + absent], free[-1, 0] = True, False
    precision[-1, 1:n_inputs] = np.where(rows.inputs.is_penalized, OUTPUT_RIDGE, _VAGUE)
    precision[-1, 1 + absent] = information[absent] / (_LEFT_OUT_SHARE * squared_z[absent])
    precision[-1, precision.shape[1] - len(bends) :] = (1 + bend_information[bends]) / excess[bends]
    return SparseNetwork(network.weights, free), precision[free]
