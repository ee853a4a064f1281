"""Distributions given by step-function survival curves."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.interpolate import CubicSpline

from pysurvq._utils.arrays import Booleans, Floats, Integers, row_chunks
from pysurvq.distributions.base import Distribution
from pysurvq.nonparametric.curves import StepCurve

# A curve that lands on a level exactly, as Kaplan-Meier does, has reached it despite rounding.
_ROUNDING = 1e-12
_LOG_RISK_LIMIT = 200.0
_LOG_RISK_SPACING = 0.02


@dataclass(frozen=True, eq=False)
class Curves(Distribution):
    """A curve per row: `values[i, j]` is survival from `times[j]` until the next time."""

    times: Floats
    values: Floats
    end: float

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, values=np.atleast_2d(self.values[rows]))

    @property
    def follow_up(self) -> float:
        return self.end

    def _quantiles(self, taus: Floats) -> Floats:
        steps = np.empty((len(self), len(taus)), dtype=np.intp)
        for column, tau in enumerate(taus):
            steps[:, column] = (self.values > 1 - tau + _ROUNDING).sum(axis=1)
        return np.append(self.times, np.inf)[steps]

    def _survival(self, times: Floats) -> Floats:
        if not len(self.times):
            return np.ones((len(self), times.shape[1]))
        steps = np.searchsorted(self.times, times, side="right") - 1
        values = np.take_along_axis(self.values, np.maximum(steps, 0), axis=1)
        return np.where((steps < 0) | (times == 0), 1.0, values)

    def _rmst(self, horizon: float) -> Floats:
        widths = _step_widths(self.times, horizon)
        return widths[0] + self.values @ widths[1:]


@dataclass(frozen=True, eq=False)
class ProportionalHazards(Distribution):
    """Curves held compactly: S(t) = exp(-H(t) exp(log_risk)), with one baseline H per stratum.

    A baseline's last time is the end of its stratum's follow-up. `stratum` gives each row's
    position in `baselines`; a single baseline needs none.
    """

    baselines: Sequence[StepCurve]
    log_risk: Floats
    stratum: Integers | None = None

    def __len__(self) -> int:
        return len(self.log_risk)

    def __getitem__(self, rows: Any) -> Self:
        stratum = None if self.stratum is None else np.atleast_1d(self.stratum[rows])
        return replace(self, log_risk=np.atleast_1d(self.log_risk[rows]), stratum=stratum)

    @property
    def follow_up(self) -> float | Floats:
        ends = np.array([baseline.times[-1] for baseline in self.baselines])
        return float(ends[0]) if self.stratum is None else ends[self.stratum, None]

    def risk(self) -> Floats:
        if len(self.baselines) == 1:
            return self.log_risk.copy()
        # Log risks do not compare across strata; restricted means to a shared time do.
        return -self._rmst(min(baseline.times[-1] for baseline in self.baselines))

    def _quantiles(self, taus: Floats) -> Floats:
        needed = -np.log1p(-taus) * (1 - _ROUNDING) / self._risks()[:, None]
        quantiles = np.empty_like(needed)
        for baseline, rows in self._strata():
            steps = np.searchsorted(baseline.values, needed[rows])
            quantiles[rows] = np.append(baseline.times, np.inf)[steps]
        return quantiles

    def _survival(self, times: Floats) -> Floats:
        hazard = np.empty((len(self), times.shape[1]))
        for baseline, rows in self._strata():
            points = times if len(times) == 1 else times[rows]
            hazard[rows] = np.where(points > 0, baseline(points), 0.0)
        return np.exp(-hazard * self._risks()[:, None])

    def _rmst(self, horizon: float) -> Floats:
        means, log_risk = np.empty(len(self)), np.log(self._risks())
        for baseline, rows in self._strata():
            means[rows] = _restricted_means(baseline, log_risk[rows], horizon)
        return means

    def _risks(self) -> Floats:
        return np.exp(np.clip(self.log_risk, -_LOG_RISK_LIMIT, _LOG_RISK_LIMIT))

    def _strata(self) -> Iterator[tuple[StepCurve, slice | Booleans]]:
        if self.stratum is None:
            yield self.baselines[0], slice(None)
        else:
            yield from ((self.baselines[s], self.stratum == s) for s in np.unique(self.stratum))


def _step_widths(times: Floats, horizon: float) -> Floats:
    """The time spent before the first step and on each step, up to the horizon."""
    return np.diff(np.minimum(times, horizon), prepend=0, append=horizon)


def _restricted_means(baseline: StepCurve, log_risk: Floats, horizon: float) -> Floats:
    widths = _step_widths(baseline.times, horizon)
    hazard, widths = np.append(0, baseline.values)[widths > 0], widths[widths > 0]

    def exact(scores: Floats) -> Floats:
        chunks = row_chunks(len(scores), len(hazard))
        return np.concatenate(
            [np.exp(-np.outer(np.exp(scores[rows]), hazard)) @ widths for rows in chunks]
        )

    if not len(log_risk) or not hazard.any():
        return np.full(len(log_risk), horizon)
    # Beyond these scores survival is 1 or 0 to rounding, so one outlier cannot stretch the grid.
    log_risk = np.clip(log_risk, -np.log(hazard[-1]) - 37, -np.log(hazard[hazard > 0][0]) + 4)
    # The mean is a smooth function of one score. With many rows, a spline through a fine grid of
    # scores is within 1e-8 of it and avoids work of rows x distinct times.
    margin = 4 * _LOG_RISK_SPACING
    grid = np.arange(log_risk.min() - margin, log_risk.max() + margin, _LOG_RISK_SPACING)
    if len(log_risk) <= len(grid):
        return exact(log_risk)
    return CubicSpline(grid, exact(grid))(log_risk)
