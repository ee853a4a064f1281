"""Fitting the start."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, partial, reduce
from operator import add

import numpy as np

from pysurvq._utils.arrays import Floats, row_chunks
from pysurvq._utils.interpolation import interpolate
from pysurvq.cnq.features import Features
from pysurvq.cnq.sample import Sample
from pysurvq.cnq.start.likelihood import USUAL_FRAILTY, Block, Expansion, standardised_time
from pysurvq.cnq.start.model import Start
from pysurvq.cnq.start.newton import maximise
from pysurvq.cnq.start.terms import Ramps, prior_for, regressors
from pysurvq.cnq.ties import Ties
from pysurvq.distributions import TimeScale

_BLOCK_ROWS = 2000
_CACHED_BLOCKS = 16
# When one time holds this share of the events, where they fell within it matters to the fit.
_COARSE_SHARE = 0.1
_REFITS = 4

Fit = tuple[Start, TimeScale, np.ndarray]


def fit_start(sample: Sample, features: Features, scale: TimeScale, ties: Ties) -> Fit:
    """The start, its time scale, and every row's residual under a fit without each fold."""
    # On this scale the model with no bends and no effects is the marginal curve.
    unbent = TimeScale(scale.times, standardised_time(scale.values, np.log(USUAL_FRAILTY)))
    sample = replace(sample, places=interpolate(sample.places, scale.values, unbent.values))
    start, bent, residuals = _regress(sample, features, unbent)
    is_coarse = ties.largest > _COARSE_SHARE * sample.outcome.event.sum()
    # Stochastic EM: within a tied time, the riskier rows tend to have failed first.
    for _ in range(_REFITS if is_coarse else 0):
        for part in row_chunks(len(ties.rows), len(start.location)):
            inputs = sample.inputs[ties.rows[part]]
            log_hazards = ties[part].log_hazards(bent, partial(start.log_hazard, inputs=inputs))
            places = start.place(log_hazards[:, None], inputs)[:, 0]
            sample.places[ties.rows[part]] = np.interp(places, bent.values, unbent.values)
        start, bent, residuals = _regress(sample, features, unbent)
    return start, bent, residuals


def _regress(sample: Sample, features: Features, unbent: TimeScale) -> Fit:
    ramps = Ramps.among(sample.places[sample.outcome.event], unbent)
    order = np.argsort(sample.subjects, kind="stable")
    pieces = np.array_split(order, -(-len(order) // _BLOCK_ROWS))

    @lru_cache(_CACHED_BLOCKS)
    def block(number: int) -> Block:
        rows = pieces[number]
        return Block(
            *ramps(sample.places[rows]),
            *regressors(sample.inputs[rows], features.leading),
            ramps.pivot,
            sample.outcome.event[rows],
            sample.outcome.weight[rows],
            sample.subjects[rows],
            np.equal.outer(np.arange(sample.n_folds), sample.folds[rows]),
        )

    def blocks() -> Iterator[Block]:
        return map(block, range(len(pieces)))

    def expand(vector: Floats) -> Expansion:
        total = reduce(add, (each.expand(vector) for each in blocks()))
        # Events keep time running forward only on the stretches that hold one.
        return (
            total if ramps.rises(vector[: 1 + len(ramps.edges)]) else replace(total, value=-np.inf)
        )

    prior = prior_for(features, ramps)
    no_effects = np.eye(1, len(prior.terms))[0]
    posterior = maximise(expand, prior, no_effects, int(sample.outcome.event.sum()))
    residuals = np.empty((sample.n_folds, len(order)), dtype=np.float32)
    for rows, each in zip(pieces, blocks(), strict=True):
        residuals[:, rows] = [each.log_hazard(vector) for vector in posterior.without_folds]
    time, location, spread, log_frailty = block(0).split(posterior.mode)
    located = slice(len(time), len(time) + len(location))
    covariance = posterior.covariance[located, located]
    start = Start(features.leading, ramps.pivot, location, covariance, spread, log_frailty)
    return start, TimeScale(unbent.times, ramps(unbent.values)[0] @ time), residuals
