"""Growing the network a split at a time, with nothing random (docs/nsotree.md, "The splits")."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pysurvq._utils.arrays import Floats, Integers
from pysurvq.nonparametric.partial_likelihood import CoxFit
from pysurvq.nsotree.lasso import NO_RIDGE, Lasso, LassoFit
from pysurvq.nsotree.network import with_constant
from pysurvq.nsotree.proposals import (
    Proposals,
    ScoreTests,
    bend_tests,
    oblique_splits,
    single_covariate_splits,
)
from pysurvq.nsotree.rows import ScaledRows
from pysurvq.nsotree.settings import MAX_SPLITS, Settings
from pysurvq.nsotree.sparse import SparseNetwork

# Splits read at most this many inputs, the likeliest. Time grows with its square.
_MAX_INPUTS = 24
# In standard deviations. A rounded corner lets a cut slide past the values of a coarse covariate.
SOFTNESS = 0.1
# The prior precision of a split's output. While splits are sought, the score's covariates have the
# same: with more, a split could gain just by carrying their effects.
OUTPUT_RIDGE = 3.0
# That of the weights within a split: just enough to hold a split that hardly bends.
_SPLIT_RIDGE = 0.3
# What a split, and each further term in it, must add to the log likelihood, besides the price of
# searching among the inputs. Lower prices predict about as well, with many more leaves.
_SPLIT_PRICE, _TERM_PRICE = 0.5, 2.0
_FEW_TERMS = 4
# What the splits together must add beyond their prices, or the tree has none. Chance alone then
# gives a split to about one cohort in forty.
_TREE_PRICE = 3.0
# Past this many events prices rise, or the tree would gain splits that no patient would notice.
MANY_EVENTS = 2000
# A proposal is trained only if its score test promises this share of its price.
_PROMISE = 0.6
_MAX_STEPS, _CONVERGED = 12, 0.1


@dataclass(frozen=True, eq=False)
class Grown:
    network: SparseNetwork
    threshold: float  # of the lasso on the score's covariates
    likeliest: Integers  # the inputs that splits were free to read


def grow(rows: ScaledRows, settings: Settings, depth: int) -> Grown:
    """Find up to `depth` splits, then fit the sparse score that reads them to all of the rows."""
    n_covariates = len(rows.inputs)
    network = SparseNetwork(np.zeros((1, 1 + n_covariates)), np.zeros((1, 1 + n_covariates), bool))
    positions = np.arange(0)
    if depth and n_covariates:
        sample = rows.thinned[0]
        positions, offset = _likeliest_inputs(sample)
        growth = _Growth(sample.with_inputs(positions), offset, settings, n_covariates)
        network = growth.run(depth).among(positions, n_covariates)
    score = _fit_score(rows, network, settings)
    weights, free = network.weights.copy(), network.free.copy()
    weights[-1, 1:], free[-1, 1:] = score.coefficients, score.coefficients != 0
    # A score of 0 is then that of an average patient.
    weights[-1, 0] = -np.average(
        SparseNetwork(weights, free).score(rows.scaled), weights=rows.patients
    )
    return Grown(SparseNetwork(weights, free), score.threshold, positions)


def network_ridge(network: SparseNetwork) -> Floats:
    ridge = np.full(network.weights.shape, _SPLIT_RIDGE)
    ridge[-1] = OUTPUT_RIDGE
    return ridge


def _fit_score(rows: ScaledRows, network: SparseNetwork, settings: Settings) -> LassoFit:
    design, ridge, sparse = (
        rows.scaled,
        np.full(len(rows.inputs), NO_RIDGE),
        rows.inputs.is_penalized,
    )
    if network.n_splits:
        is_read = network.free[-1, network.n_inputs :]
        design = np.hstack([design, network.outputs(design) * is_read])
        ridge = np.append(ridge, np.full(network.n_splits, OUTPUT_RIDGE))
        sparse = np.append(sparse, np.zeros(network.n_splits, dtype=bool))
    return Lasso(rows.likelihood, design, ridge, sparse, max_steps=settings.max_steps).best()


def _likeliest_inputs(rows: ScaledRows) -> tuple[Integers, Floats | float]:
    """The inputs that splits may read, and the part of a sparse score that the others make."""
    if len(rows.inputs) <= _MAX_INPUTS:
        return np.arange(len(rows.inputs)), 0.0
    lasso = Lasso(
        rows.likelihood, rows.scaled, np.full(len(rows.inputs), NO_RIDGE), rows.inputs.is_penalized
    )
    slopes = lasso.best().coefficients
    linear_z = np.abs(lasso.gradient + rows.n_events * slopes) / math.sqrt(rows.n_events)
    z = np.maximum(linear_z * np.where(rows.inputs.is_level, 0.5, 1), bend_tests(rows, lasso.at)[0])
    positions = np.sort(np.argsort(-z, kind="stable")[:_MAX_INPUTS])
    slopes[positions] = 0
    return positions, rows.scaled @ slopes


def _count_terms(network: SparseNetwork) -> Integers:
    """Each split's free weights, and the one that is fixed."""
    return network.free[:-1, 1:].sum(axis=1) + 1


@dataclass(frozen=True, eq=False)
class _State:
    """A network with its likelihood."""

    network: SparseNetwork
    features: Floats
    slopes: Floats
    fit: CoxFit

    @cached_property
    def ridge(self) -> Floats:
        return network_ridge(self.network)[self.network.free]

    @cached_property
    def value(self) -> float:
        return self.fit.value - float(self.ridge @ self.network.weights[self.network.free] ** 2) / 2

    @cached_property
    def jacobian(self) -> Floats:
        return self.network.jacobian(self.features, self.slopes)

    @cached_property
    def gradient(self) -> Floats:
        shrinkage = self.ridge * self.network.weights[self.network.free]
        return self.jacobian @ self.fit.residual - shrinkage

    @cached_property
    def curvature(self) -> Floats:
        if self.fit.likelihood.sets.first.any():
            return self.fit.information(self.jacobian.T) + np.diag(self.ridge)
        # With no strata and no late entry, risk sets differ little in their mean, and one mean for
        # all of them is several times faster.
        expected = self.fit.expected
        rooted, total = self.jacobian * np.sqrt(expected), self.jacobian @ expected
        return rooted @ rooted.T - np.outer(total, total) / expected.sum() + np.diag(self.ridge)

    @cached_property
    def tests(self) -> ScoreTests:
        return ScoreTests(self.fit, self.jacobian, self.gradient, self.ridge)


class _Growth:
    def __init__(
        self, rows: ScaledRows, offset: Floats | float, settings: Settings, width: int
    ) -> None:
        self.rows, self.offset, self.settings = rows, offset, settings
        self.inputs = with_constant(rows.scaled)
        # By the number of terms that a split has, the price of the last. A split that has earned
        # several is a direction in which most inputs count, and its further terms come cheap.
        prices = np.full(width + MAX_SPLITS + 2, 1 + math.log(max(1, width / _MAX_INPUTS)))
        prices[: _FEW_TERMS + 1] = math.log(width) + _TERM_PRICE
        prices[:2] = 0, math.log(width) + _SPLIT_PRICE
        prices[:3] *= math.sqrt(max(1, rows.n_events / MANY_EVENTS))
        self.last_price = prices
        self.split_price = np.cumsum(self.last_price)

    def run(self, depth: int) -> SparseNetwork:
        free = np.arange(len(self.inputs))[None] > 0
        state = linear = self._train(SparseNetwork(np.zeros(free.shape), free))
        single = single_covariate_splits(self.rows, self.inputs)
        for _ in range(2 * depth):  # a new split may make an old one needless
            if state.network.n_splits >= depth:
                break
            oblique = oblique_splits(
                self.rows, state.features, state.fit, state.network.weights[-1]
            )
            offers = [offer for kind in (single, oblique) if (offer := self._best(state, kind))]
            for _, network in sorted(offers, key=lambda offer: -offer[0]):
                if self._earns_its_place(trial := self._settle(network), state):
                    state = trial
                    break
            else:
                break
        is_earned = self._gain(state, linear) > self._price(state.network) + _TREE_PRICE
        return (state if is_earned else linear).network

    def _best(self, state: _State, proposals: Proposals) -> tuple[float, SparseNetwork] | None:
        """The network with the most promising of these splits, and its promise."""
        gain, output = state.tests(proposals.outputs, OUTPUT_RIDGE)
        n_terms = np.count_nonzero(proposals.forms[:, 1:], axis=1)
        promise = gain - _PROMISE * self.split_price[n_terms]
        for best in np.argsort(-promise.round(6), kind="stable")[: (promise > 0).sum()]:
            form = np.zeros(len(state.features))
            form[: proposals.forms.shape[1]] = proposals.forms[best]
            lead = 1 + int(np.abs(form[1:]).round(9).argmax())
            change = state.tests.making_way(proposals.outputs[best]) * output[best]
            network = state.network.moved(change).with_split(form, output[best], lead)
            if self._is_allowed(network):
                return promise[best], network
        return None

    def _settle(self, network: SparseNetwork) -> _State:
        """Train a network with a new split, and revise the terms of all its splits."""
        state = self._train(network)
        turned = state.network.turned_over()
        # Of a split's two sides, take the one that leaves the score's other weights smaller.
        if np.abs(turned.weights[-1]).sum() < np.abs(state.network.weights[-1]).sum():
            state = self._evaluate(turned)
        for revise in (self._with_more_terms, self._with_fewer_terms):
            if (revised := revise(state)) is not None:
                trial = self._train(revised)
                state = trial if self._support(trial) > self._support(state) else state
        return state

    def _with_more_terms(self, state: _State) -> SparseNetwork | None:
        network = state.network
        absent = ~network.free & (network.weights == 0)
        absent &= np.tri(len(absent), absent.shape[1], network.n_inputs - 1, dtype=bool)
        absent[-1] = False
        gain = state.tests(network.jacobian(state.features, state.slopes, absent), _SPLIT_RIDGE)[0]
        free, places = network.free.copy(), np.argwhere(absent)
        n_terms = _count_terms(network)
        for place in np.argsort(-gain)[: (gain > self.last_price[-1]).sum()]:
            row, column = places[place]
            if gain[place] <= self.last_price[n_terms[row] + 1]:
                continue
            n_terms[row] += 1
            free[row, column] = True
            free[row, column] = self._is_allowed(SparseNetwork(network.weights, free))
        return SparseNetwork(network.weights, free) if (free != network.free).any() else None

    def _with_fewer_terms(self, state: _State) -> SparseNetwork | None:
        """Backward elimination by Wald tests, on the quadratic expansion."""
        network = state.network
        rows, columns = np.nonzero(network.free)
        optional = np.where(rows < network.n_splits, columns > 0, columns >= network.n_inputs)
        # A split that others read keeps its output. The new one's is tested afterwards.
        is_read = np.count_nonzero(network.weights[:-1], axis=0) > 0
        optional &= (rows < network.n_splits) | ~is_read[columns]
        optional[-1] = False
        n_terms = np.append(_count_terms(network), 1)
        covariance, values = np.linalg.inv(state.curvature), network.weights[network.free]
        kept, saved, best, most = np.ones(len(values), dtype=bool), 0.0, None, 0.0
        while len(open_ := np.flatnonzero(optional & kept)):
            loss = values[open_] ** 2 / covariance.diagonal()[open_] / 2
            saving = self.last_price[n_terms[rows[open_]]] - loss
            worst, saved = open_[saving.argmax()], saved + saving.max()
            n_terms[rows[worst]] -= rows[worst] < network.n_splits
            through = covariance[worst] / covariance[worst, worst]
            values, kept[worst] = values - through * values[worst], False
            covariance = covariance - np.outer(through, covariance[worst])
            if saved > most:
                best, most = (values * kept, kept.copy()), saved
        if best is None:
            return None
        weights, free = network.weights.copy(), network.free.copy()
        weights[network.free], free[network.free] = best
        return SparseNetwork(weights, free).without_unread()

    def _earns_its_place(self, trial: _State, state: _State) -> bool:
        rows, limit = self.rows, self.settings.max_leaves
        sides = trial.slopes >= 0.5
        on = sides @ rows.patients
        if np.minimum(on, rows.patients.sum() - on).min() < self.settings.min_leaf - 1e-6:
            return False
        if limit and np.unique(sides, axis=1).shape[1] > limit:
            return False
        price = self._price(trial.network) - self._price(state.network)
        return self._gain(trial, state) > max(0, price)

    def _gain(self, trial: _State, state: _State) -> float:
        """The rise in log likelihood, cut down if it leans on heavy rows or on few subjects."""
        gain, rows = trial.value - state.value, self.rows
        if rows.is_simple_sample or gain <= 0:
            return gain
        change = np.log(trial.fit.risk / state.fit.risk)[:, None]
        effects = (rows.design_effect(each.fit.score_residuals(change)) for each in (state, trial))
        # Uneven weights also make that estimate rest on a few rows, so it is raised.
        return gain / max(1, *effects) / (2 - rows.evenness)

    def _is_allowed(self, network: SparseNetwork) -> bool:
        """Whether each split keeps to `max_terms`, and cuts an ordered category in one place."""
        inputs, most = self.rows.inputs, self.settings.max_terms
        for reach in network.reach():
            ordered = inputs.variable[reach & inputs.is_ordered]
            if len(set(ordered)) < len(ordered) or (
                most and len(set(inputs.variable[reach])) > most
            ):
                return False
        return True

    def _price(self, network: SparseNetwork) -> float:
        return float(self.split_price[_count_terms(network)].sum())

    def _support(self, state: _State) -> float:
        return state.value - self._price(state.network)

    def _train(self, network: SparseNetwork) -> _State:
        """Levenberg-Marquardt steps on all of the free weights together."""
        state, damping = self._evaluate(network), 0.0
        for _ in range(self.settings.max_steps or _MAX_STEPS):
            curvature = state.curvature + damping * np.diag(state.curvature.diagonal())
            step = np.linalg.solve(curvature, state.gradient).astype(np.float64)
            if step @ state.gradient / 2 < _CONVERGED * max(1, self.rows.n_events / MANY_EVENTS):
                break
            trial = self._evaluate(state.network.moved(step))
            if trial.value > state.value:
                state, damping = trial, damping / 4
            else:
                damping = max(8 * damping, 0.004)
        return state

    def _evaluate(self, network: SparseNetwork) -> _State:
        features, slopes = network.forward(self.inputs, SOFTNESS)
        fit = self.rows.likelihood(network.weights[-1] @ features + self.offset)
        return _State(network, features, slopes, fit)
