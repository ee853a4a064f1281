"""What a contrast or an effect reads from the distributions of a set of patients."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, Self

import numpy as np

from pysurvq._utils.arrays import Floats
from pysurvq.distributions import Distribution
from pysurvq.distributions.areas import gauss_legendre
from pysurvq.distributions.average import mean_survival

# Halving a bracket this often finds a step of a curve to the precision of a float.
_BISECTIONS = 52
_CURVE_POINTS = 400
_AREA_NODES = 12
# A wider span of levels steadies the slope of a step curve, but blurs that of a smooth one.
_SLOPE_SPAN = 0.05


@dataclass(frozen=True, eq=False)
class Reading:
    """k estimates from one set of patients, with what their errors are found from.

    The weighted mean of the (n, k) `terms` moves as the estimates do when patients are resampled.
    `redraw` turns the draws for some of those patients, and their weights, into an estimate each.
    """

    estimate: Floats
    not_reached: Floats
    terms: Floats
    redraw: Callable[[Distribution, Iterable[Distribution], Floats], Floats]


@dataclass(frozen=True, eq=False)
class Measure:
    """A mean over patients, at k `points`: quantile levels or times, none past the `horizon`."""

    name: ClassVar[str]
    axis: ClassVar[str]
    wording: ClassVar[str]

    points: Floats
    horizon: float

    def values(self, distribution: Distribution) -> Floats:
        """(n, k) values of each patient."""
        raise NotImplementedError

    def within(self, distribution: Distribution) -> Self:
        """The measure for a refit, whose follow-up often ends a little earlier."""
        end = min(self.horizon, distribution.max_time)
        points = np.minimum(self.points, end) if self.axis == "time" else self.points
        return replace(self, points=points, horizon=end)

    def read(self, distribution: Distribution, weight: Floats) -> Reading:
        values = self.values(distribution)
        return Reading(_mean(values, weight), np.zeros(len(self.points)), values, self._redraw)

    def _redraw(
        self, fitted: Distribution, draws: Iterable[Distribution], weight: Floats
    ) -> Floats:
        return np.array([_mean(self.values(draw), weight) for draw in draws])


class Risk(Measure):
    name, axis, wording = "risk", "time", "risk"

    def values(self, distribution: Distribution) -> Floats:
        return 1 - distribution.survival(self.points)


class RestrictedMean(Measure):
    name, axis, wording = "rmst", "time", "restricted mean time"

    def values(self, distribution: Distribution) -> Floats:
        return np.column_stack([distribution.rmst(time) for time in self.points])

    def _redraw(
        self, fitted: Distribution, draws: Iterable[Distribution], weight: Floats
    ) -> Floats:
        """Only their spread is needed, so a few nodes do, crowded early where curves are steep."""
        nodes, node_weights = gauss_legendre(_AREA_NODES)
        start = np.min(fitted.start)
        span = self.points - start
        times = start + np.outer(span, nodes**2).ravel()
        risks = np.array([_mean_risk(draw, times, weight) for draw in draws])
        lost = risks.reshape(len(risks), -1, _AREA_NODES) @ (2 * nodes * node_weights)
        return np.asarray(self.points - span * lost)


class MeanQuantile(Measure):
    """The mean of the patients' own quantiles, each capped at the horizon."""

    name, axis, wording = "quantile", "tau", "mean predicted quantile"

    def values(self, distribution: Distribution) -> Floats:
        return np.minimum(distribution.quantiles(self.points), self.horizon)

    def read(self, distribution: Distribution, weight: Floats) -> Reading:
        quantiles = distribution.quantiles(self.points)
        capped, past = np.minimum(quantiles, self.horizon), quantiles > self.horizon
        return Reading(_mean(capped, weight), _mean(past, weight), capped, self._redraw)


class QuantileOfMeanCurve(Measure):
    """The time at which the patients' mean survival curve falls to 1 - tau, capped likewise.

    Its error is that of the mean curve at that time, carried over to the time axis (Woodruff).
    """

    name, axis, wording = "quantile", "tau", "quantile"

    def read(self, distribution: Distribution, weight: Floats) -> Reading:
        taus = self.points
        low, high = self._bracket(distribution, taus)
        at_horizon = high == self.horizon
        past = at_horizon & (_mean_risk(distribution, high, weight) < taus)
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            reached = _mean_risk(distribution, middle, weight) >= taus
            low, high = np.where(reached, low, middle), np.where(reached, middle, high)
        span = np.minimum(_SLOPE_SPAN, np.minimum(taus, 1 - taus) / 2)
        before, after = self._invert(distribution, weight, np.array([taus - span, taus + span]))
        terms = distribution.survival(high) * (after - before) / (2 * span)
        return Reading(high, past.astype(np.float64), terms, partial(self._redraw_at, high))

    def _redraw_at(
        self, times: Floats, fitted: Distribution, draws: Iterable[Distribution], weight: Floats
    ) -> Floats:
        risks = np.array([_mean_risk(draw, times, weight) for draw in draws])
        return self._invert(fitted, weight, self.points - (risks - risks.mean(axis=0)))

    def _invert(self, distribution: Distribution, weight: Floats, taus: Floats) -> Floats:
        """Quantiles of the mean curve at many levels, read off a grid."""
        ends = np.clip([taus.min(), taus.max()], 1e-4, 1 - 1e-4)
        low, high = self._bracket(distribution, ends)
        times = np.geomspace(max(low[0], high[1] * 1e-6), high[1], _CURVE_POINTS)
        return np.interp(taus, _mean_risk(distribution, times, weight), times)

    def _bracket(self, distribution: Distribution, taus: Floats) -> tuple[Floats, Floats]:
        """The mean curve's quantile lies among the patients' own."""
        quantiles = np.minimum(distribution.quantiles(taus), self.horizon)
        return quantiles.min(axis=0) * (1 - 1e-9), quantiles.max(axis=0)


def _mean(values: np.ndarray, weight: Floats) -> Floats:
    return np.asarray(weight @ values / weight.sum())


def _mean_risk(distribution: Distribution, times: Floats, weight: Floats) -> Floats:
    return 1 - mean_survival(distribution, times, weight)
