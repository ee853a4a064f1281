"""Distributions given by step-function survival curves."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from scipy.interpolate import CubicSpline

from pysurvq._utils.arrays import Booleans, Floats, Integers, as_rows, of_rows, row_chunks
from pysurvq._utils.interpolation import find_segment
from pysurvq._utils.thinning import even_positions
from pysurvq.data.times import just_after
from pysurvq.distributions.base import Distribution
from pysurvq.distributions.posterior import UNKNOWN_ERROR, Posterior
from pysurvq.distributions.search import ROUNDING
from pysurvq.nonparametric.curves import StepCurve

_LOG_RISK_LIMIT = 200.0
_LOG_RISK_SPACING = 0.02
# Means given a time of each row's own are exact up to this many steps, and take time in proportion.
_MAX_BREAKS = 256


@dataclass(frozen=True, eq=False)
class Curves(Distribution):
    """A distribution given by a step curve for each row.

    Parameters
    ----------
    times : (m,) array
        The times of the steps, in increasing order.
    values : (n, m) array
        Each row's survival from each time until the next.
    end : float
        The end of follow-up.
    posterior : Posterior, optional
        The error of the fit.
    """

    times: Floats
    values: Floats
    end: float
    posterior: Posterior = field(default=UNKNOWN_ERROR, kw_only=True)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> Self:
        rows = as_rows(rows)
        return replace(self, values=self.values[rows], posterior=self.posterior[rows])

    @property
    def follow_up(self) -> float:
        return self.end

    @property
    def _breaks(self) -> Floats:
        return _thinned(self.times)

    @property
    def _cells_per_row(self) -> int:
        return len(self.times) // 8

    def _quantiles(self, taus: Floats) -> Floats:
        failed = np.pad(1 - self.values, ((0, 0), (1, 1)))
        steps = find_segment(np.atleast_2d(taus) - ROUNDING, failed)
        return np.append(self.times, np.inf)[steps]

    def _survival(self, times: Floats) -> Floats:
        if not len(self.times):
            return np.ones((len(self), times.shape[1]))
        steps = np.searchsorted(self.times, just_after(times), side="right") - 1
        values = np.take_along_axis(self.values, np.maximum(steps, 0), axis=1)
        return np.where((steps < 0) | (times == 0), 1.0, values)

    def _rmst(self, horizon: float) -> Floats:
        widths = _step_widths(self.times, horizon)
        return widths[0] + self.values @ widths[1:]


@dataclass(frozen=True, eq=False)
class ProportionalHazards(Distribution):
    """Curves held compactly: S(t) = exp(-H(t) exp(log_risk)), with one baseline H per stratum.

    Parameters
    ----------
    baselines : sequence of StepCurve
        Each stratum's cumulative hazard, whose last time is the end of that stratum's follow-up.
    log_risk : (n,) array
        Each row's log hazard ratio against its baseline.
    stratum : (n,) array of int, optional
        Each row's position in `baselines`. A single baseline needs none.
    posterior : Posterior, optional
        The error of the fit.
    """

    baselines: Sequence[StepCurve]
    log_risk: Floats
    stratum: Integers | None = None
    posterior: Posterior = field(default=UNKNOWN_ERROR, kw_only=True)

    def __len__(self) -> int:
        return len(self.log_risk)

    def __getitem__(self, rows: Any) -> Self:
        rows = as_rows(rows)
        stratum = None if self.stratum is None else self.stratum[rows]
        return replace(
            self, log_risk=self.log_risk[rows], stratum=stratum, posterior=self.posterior[rows]
        )

    @property
    def follow_up(self) -> float | Floats:
        ends = np.array([baseline.times[-1] for baseline in self.baselines])
        return float(ends[0]) if self.stratum is None else ends[self.stratum, None]

    def risk(self) -> Floats:
        """Give scores that rank the subjects.

        Returns
        -------
        (n,) array
            The log risks or, with strata, minus the restricted means to a time that all reach.
        """
        if len(self.baselines) == 1:
            return self.log_risk.copy()
        # Log risks do not compare across strata; restricted means to a shared time do.
        return -self._rmst(min(baseline.times[-1] for baseline in self.baselines))

    @property
    def _breaks(self) -> Floats:
        return _thinned(np.unique(np.concatenate([each.times for each in self.baselines])))

    def _quantiles(self, taus: Floats) -> Floats:
        return self._time_of_hazard(-np.log1p(-taus))

    def _time_of_hazard(self, hazards: Floats) -> Floats:
        needed = hazards * (1 - ROUNDING) / self._risks()[:, None]
        quantiles = np.empty_like(needed)
        for baseline, rows in self._strata():
            steps = np.searchsorted(baseline.values, needed[rows])
            quantiles[rows] = np.append(baseline.times, np.inf)[steps]
        return quantiles

    def _survival(self, times: Floats) -> Floats:
        return np.exp(-self._cumulative_hazard(times))

    def _cumulative_hazard(self, times: Floats) -> Floats:
        return self._hazard_after(self._steps_passed(times), times.shape[1])

    def _hazard_draws(self, times: Floats) -> Iterator[Floats]:
        passed = self._steps_passed(times)
        for draw in self.draws():
            if isinstance(draw, ProportionalHazards) and all(
                theirs.times is ours.times
                for theirs, ours in zip(draw.baselines, self.baselines, strict=True)
            ):
                yield draw._hazard_after(passed, times.shape[1])
            else:
                yield draw._cumulative_hazard(times)

    def _steps_passed(self, times: Floats) -> list[Integers]:
        passed = []
        for baseline, rows in self._strata():
            points = just_after(of_rows(times, rows))
            passed.append(np.searchsorted(baseline.times, points, side="right") * (points > 0))
        return passed

    def _hazard_after(self, passed: list[Integers], n_times: int) -> Floats:
        hazard = np.empty((len(self), n_times))
        for (baseline, rows), steps in zip(self._strata(), passed, strict=True):
            hazard[rows] = np.append(0, baseline.values).take(steps)
        hazard *= self._risks()[:, None]
        return hazard

    def _from_time(self, since: float) -> Self:
        """The same curves with no hazard up to `since`."""
        baselines = [
            replace(each, values=np.maximum(each.values - each(since), 0))
            for each in self.baselines
        ]
        return replace(self, baselines=baselines)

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


def _thinned(times: Floats) -> Floats:
    if len(times) > _MAX_BREAKS:
        # Half go by rank, to where the events are, and half by time, to a sparse tail.
        by_rank = even_positions(len(times), _MAX_BREAKS // 2)
        by_time = np.searchsorted(times[:-1], np.linspace(times[0], times[-1], _MAX_BREAKS // 2))
        times = times[np.union1d(by_rank, by_time)]
    return times[None]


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
