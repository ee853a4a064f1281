"""Fitting the start, and putting the networks' quantiles of its residual back on the time scale."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache, reduce
from operator import add

import numpy as np

from pysurvq.checks import Floats, Integers
from pysurvq.cnq.features import Features
from pysurvq.cnq.sample import Sample
from pysurvq.cnq.start.likelihood import USUAL_FRAILTY, Block, Expansion, standardised_time
from pysurvq.cnq.start.newton import maximise
from pysurvq.cnq.start.terms import Ramps, prior_for, regressors
from pysurvq.distributions import TimeScale
from pysurvq.interpolation import interpolate

_BLOCK_ROWS = 2000
_CACHED_BLOCKS = 16
# A logistic has variance pi**2 / 3. Doubt counts twice: it is added to new rows' errors, and it
# was taken out of the training rows'.
_WIDENING = 2 * 3 / np.pi**2


@dataclass(frozen=True, eq=False)
class Start:
    leading: Integers
    pivot: float
    location: Floats
    covariance: Floats  # of the location's coefficients
    spread: Floats
    log_frailty: float

    def place(self, residuals: Floats, inputs: np.ndarray) -> Floats:
        """Where on the time scale each row reaches each of its (n, k) log cumulative hazards."""
        location, spread = regressors(inputs, self.leading)
        # What is not known of a row's location widens its distribution.
        doubt = np.einsum("ij,ij->i", location @ self.covariance, location)
        width = np.exp(spread @ self.spread) * np.sqrt(1 + _WIDENING * doubt)
        deviations = standardised_time(residuals, self.log_frailty) - self.pivot
        return (location @ self.location)[:, None] + width[:, None] * deviations


def fit_start(
    sample: Sample, features: Features, scale: TimeScale
) -> tuple[Start, TimeScale, np.ndarray]:
    """The start, its time scale, and every row's residual under a fit without each fold."""
    # On this scale the unbent model with no effects is the marginal curve.
    unbent = TimeScale(scale.times, standardised_time(scale.values, np.log(USUAL_FRAILTY)))
    places, order = interpolate(sample.places, scale.values, unbent.values), sample.by_subject()
    ramps = Ramps.among(places[sample.outcome.event], unbent)
    pieces = np.array_split(order, -(-len(order) // _BLOCK_ROWS))

    @lru_cache(_CACHED_BLOCKS)
    def block(number: int) -> Block:
        rows = pieces[number]
        return Block(
            *ramps(places[rows]),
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
        return reduce(add, (each.expand(vector) for each in blocks()))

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
    return start, TimeScale(scale.times, ramps(unbent.values)[0] @ time), residuals
