"""Cumulative incidences from one hazard per cause. The formulas are in docs/predictions.md."""

from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Any, Self

import numpy as np
from scipy.special import exprel

from pysurvq._utils.arrays import Floats, Integers, of_rows, ratio
from pysurvq._utils.checks import DEFAULT_TAUS
from pysurvq._utils.interpolation import find_segment, pick
from pysurvq.distributions.base import Distribution, find_cause
from pysurvq.distributions.conditional import one_or_column
from pysurvq.distributions.posterior import STREAM
from pysurvq.distributions.search import ROUNDING, first_time
from pysurvq.distributions.steps import Steps

# No step takes everyone, so that there is a curve to condition on after it.
_LEAST_STAYING = 1e-12
_MOST_HAZARD = 1e100
_LEAST_INCIDENCE = 1e-6


@dataclass(frozen=True, eq=False)
class CompetingRisks(Distribution):
    """The time to the first event of any kind, from which `of_cause` gives each incidence.

    Parameters
    ----------
    labels : tuple
        The causes, in the order of `Outcome.causes`.
    parts : tuple of Distribution
        For each cause, the prediction of a model in which the other causes censor.
    steps : Steps
        The grid on which the hazards are combined.
    since : (1, 1) or (n, 1) array, optional
        The time at which subjects are known to be free of every event.
    """

    labels: tuple[Any, ...]
    parts: tuple[Distribution, ...]
    steps: Steps
    since: Floats = field(default_factory=lambda: np.zeros((1, 1)))

    def __len__(self) -> int:
        return len(self.parts[0])

    def __getitem__(self, rows: Any) -> Self:
        parts = tuple(part[rows] for part in self.parts)
        return replace(self, parts=parts, since=of_rows(self.since, rows))

    @property
    def follow_up(self) -> float | Floats:
        return reduce(np.minimum, (part.follow_up for part in self.parts))

    @property
    def start(self) -> float | Floats:
        return one_or_column(self.since)

    @property
    def causes(self) -> tuple[Any, ...]:
        return self.labels

    def of_cause(self, cause: Any) -> Distribution:
        """Pick one of the causes.

        Parameters
        ----------
        cause : label
            One of `causes`.

        Returns
        -------
        Distribution
            Its survival is one minus that cause's cumulative incidence.
        """
        return Incidence(self, find_cause(cause, self.labels) or 0)

    @property
    def _breaks(self) -> Floats:
        return self.steps.ends[None]

    @property
    def _cells_per_row(self) -> int:
        return len(self.steps.ends)

    @cached_property
    def _table(self) -> "_Table":
        return _Table(self.parts, self.steps)

    def _given(self, since: Floats) -> Self:
        return replace(self, since=since)

    def _draw(self, index: int) -> Self:
        parts = tuple(part._draw(index + k * STREAM) for k, part in enumerate(self.parts))
        return replace(self, parts=parts, steps=self.steps._coarse)

    def _survival(self, times: Floats) -> Floats:
        free = self._table.free
        survival = np.minimum(ratio(free(times), free(self.since)), 1)
        return np.where(times > self.since, survival, 1.0)

    def _quantiles(self, taus: Floats) -> Floats:
        table = self._table
        left = table.free(self.since) * (1 - taus) * (1 + ROUNDING)
        step = find_segment(-left, -table.staying)
        low, high = table.edges[step], table.edges[step + 1]
        quantiles = first_time(lambda times: table.free(times, step) <= left, low, high)
        return np.where(table.staying[:, -1:] <= left, np.maximum(quantiles, self.since), np.inf)


@dataclass(frozen=True, eq=False)
class Incidence(Distribution):
    """The time to an event of the cause at `position`, which a competing event makes infinite."""

    whole: CompetingRisks
    position: int

    def __len__(self) -> int:
        return len(self.whole)

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, whole=self.whole[rows])

    @property
    def follow_up(self) -> float | Floats:
        return self.whole.follow_up

    @property
    def start(self) -> float | Floats:
        return self.whole.start

    @property
    def event_free(self) -> Distribution:
        return self.whole

    @property
    def default_taus(self) -> tuple[float, ...]:
        return cause_levels(self.whole.steps.incidence[self.position].sum())

    @property
    def _breaks(self) -> Floats:
        return self.whole._breaks

    @property
    def _cells_per_row(self) -> int:
        return self.whole._cells_per_row

    def _given(self, since: Floats) -> Self:
        return replace(self, whole=self.whole._given(since))

    def _draw(self, index: int) -> Self:
        return replace(self, whole=self.whole._draw(index))

    def _survival(self, times: Floats) -> Floats:
        table, since = self.whole._table, self.whole.since
        gained = table.to_come(self.position, since) - table.to_come(self.position, times)
        return 1 - np.clip(ratio(gained, table.free(since)), 0, 1)

    def _quantiles(self, taus: Floats) -> Floats:
        table, since = self.whole._table, self.whole.since
        left = table.to_come(self.position, since) - taus * table.free(since) * (1 - ROUNDING)
        quantiles = np.maximum(table.time_at(self.position, left), since)
        return np.where(left >= 0, quantiles, np.inf)


class _Table:
    """Some rows' probabilities at the edges of the steps, and the curves between those.

    It sums the probability of events still to come, not of those that are past, so that a ratio
    of two such sums stays accurate for a subject who was unlikely to live so long.
    """

    def __init__(self, parts: tuple[Distribution, ...], steps: Steps) -> None:
        self.parts, self.edges = parts, np.append(0, steps.ends)
        self.hazards = np.array([self._hazard(k, self.edges[None]) for k in range(len(parts))])
        self.rises = np.maximum(np.diff(self.hazards), 0)
        self.total = self.rises.sum(axis=0)
        chances = self.rises * exprel(-self.total)
        staying = np.exp(-self.total)
        if steps.ties.any():
            at_once = -np.expm1(-self.rises)
            at_once /= np.maximum(at_once.sum(axis=0), 1)
            chances += steps._tied_share * (at_once - chances)
            staying += steps._tied_share * (1 - at_once.sum(axis=0) - staying)
        self.staying = np.ones(self.hazards.shape[1:])
        np.cumprod(np.maximum(staying, _LEAST_STAYING), axis=1, out=self.staying[:, 1:])
        self.gains = chances * self.staying[:, :-1]
        self.later = np.zeros(self.hazards.shape)
        np.cumsum(self.gains[..., ::-1], axis=-1, out=self.later[..., -2::-1])

    def free(self, times: Floats, step: Integers | None = None) -> Floats:
        """The probability of no event by each time."""
        step = find_segment(times, self.edges) if step is None else step
        return self.staying[:, -1:] + sum(
            self.to_come(k, times, step) for k in range(len(self.parts))
        )

    def to_come(self, k: int, times: Floats, step: Integers | None = None) -> Floats:
        """The probability of an event of cause k after each time and within follow-up."""
        step = find_segment(times, self.edges) if step is None else step
        risen = self._hazard(k, times) - pick(self.hazards[k], step)
        passed = np.clip(ratio(risen, pick(self.rises[k], step)), 0, 1)
        total = pick(self.total, step)
        ahead = np.exp(-total * passed) * ratio(-np.expm1(-total * (1 - passed)), -np.expm1(-total))
        return pick(self.later[k], step + 1) + ahead * pick(self.gains[k], step)

    def time_at(self, k: int, left: Floats) -> Floats:
        """The first time at which `to_come` is no more than `left`."""
        step = find_segment(-left, -self.later[k])
        ahead = ratio(left - pick(self.later[k], step + 1), pick(self.gains[k], step))
        total = pick(self.total, step)
        with np.errstate(divide="ignore"):
            gathered = -np.log(np.exp(-total) - np.clip(ahead, 0, 1) * np.expm1(-total))
        passed = np.clip(ratio(gathered, total), 0, 1)
        hazards = pick(self.hazards[k], step) + passed * pick(self.rises[k], step)
        times = self.parts[k]._time_of_hazard(hazards)
        return np.clip(times, self.edges[step], self.edges[step + 1])

    def _hazard(self, k: int, times: Floats) -> Floats:
        return np.minimum(self.parts[k]._cumulative_hazard(times), _MOST_HAZARD)


def cause_levels(incidence: float) -> tuple[float, ...]:
    """Give the default quantile levels for a cause, which only reaches low ones.

    Parameters
    ----------
    incidence : float
        The cause's cumulative incidence in the whole cohort by the end of follow-up.

    Returns
    -------
    tuple of float
        The usual levels as shares of that incidence, to two significant digits.
    """
    return tuple(float(f"{tau * max(incidence, _LEAST_INCIDENCE):.2g}") for tau in DEFAULT_TAUS)
