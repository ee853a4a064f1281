"""A model's cumulative hazards, mapped to those that a cohort shows (see docs/predictions.md)."""

from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from pysurvq._utils.arrays import Floats, ratio
from pysurvq._utils.checks import TIME_TOLERANCE
from pysurvq._utils.interpolation import interpolate
from pysurvq._utils.thinning import even_positions
from pysurvq.data.outcomes import Outcome
from pysurvq.data.times import just_after
from pysurvq.distributions.base import Distribution
from pysurvq.distributions.competing import CompetingRisks
from pysurvq.distributions.derived import Derived
from pysurvq.distributions.intervals import MOST_RATIO
from pysurvq.distributions.mixture import Mixture
from pysurvq.distributions.posterior import N_DRAWS, STREAM, NoDrawsError, standard_normals
from pysurvq.nonparametric.censoring import AMPLE, censoring_curve

# More pieces follow the cohort more closely, and its noise too.
_MAX_PIECES, _EVENTS_PER_PIECE = 20, 20
_LEAST_HAZARD, _MOST_HAZARD = 1e-12, 50.0
_LEAST_RATE = 1e-6
# The level of each draw is taken over this many rows. More would only take longer.
_LEVEL_ROWS = 2000
_MAX_ITERATIONS, _TOLERANCE = 500, 1e-6


@dataclass(frozen=True, eq=False)
class HazardMap:
    """From each of `knots` on, the new cumulative hazard rises `rates` times as fast as the old.

    `root` is a square root of the covariance of the log rates. `levels` holds how much higher each
    of the old model's draws ran in the cohort, which is an error that recalibration removes.
    """

    knots: Floats
    rates: Floats
    root: Floats
    levels: Floats

    def __call__(self, hazards: Floats) -> Floats:
        return interpolate(hazards, *self._line())

    def inverse(self, hazards: Floats) -> Floats:
        return interpolate(hazards, *self._line()[::-1])

    def draw(self, index: int) -> Self:
        # Half a stream on, the numbers are independent of those behind the old model's draw.
        noise = np.exp(self.root @ standard_normals(index + STREAM // 2, len(self.rates)))
        level = self.levels[index % N_DRAWS]
        return replace(self, knots=self.knots * level, rates=self.rates * noise / level)

    def _line(self) -> tuple[Floats, Floats]:
        old = np.append(self.knots, self.knots[-1] + 1)
        return old, np.append(0, np.cumsum(self.rates * np.diff(old)))


@dataclass(frozen=True, eq=False)
class MappedHazards(Derived):
    mapping: HazardMap
    end: float

    @property
    def follow_up(self) -> float | Floats:
        return np.minimum(self.base.follow_up, self.end)

    def risk(self) -> Floats:
        return self.base.risk()

    def _draw(self, index: int) -> Distribution:
        base = self.base._draw(index - index % STREAM + index % N_DRAWS)
        return replace(self, base=base, mapping=self.mapping.draw(index))

    def _quantiles(self, taus: Floats) -> Floats:
        return self._time_of_hazard(-np.log1p(-taus))

    def _time_of_hazard(self, hazards: Floats) -> Floats:
        return self.base._time_of_hazard(self.mapping.inverse(hazards))

    def _survival(self, times: Floats) -> Floats:
        return np.exp(-self._cumulative_hazard(times))

    def _cumulative_hazard(self, times: Floats) -> Floats:
        return self.mapping(self.base._cumulative_hazard(times))


@dataclass(frozen=True, eq=False)
class Recalibration:
    """A map for each cause's hazard, or one for the only kind of event, known up to `end`."""

    maps: tuple[HazardMap, ...]
    end: float

    @classmethod
    def estimate(cls, distribution: Distribution, outcome: Outcome) -> Self:
        """From rows of positive weight, which outlive the start of their predictions."""
        parts, levels = _hazards(distribution), _draw_levels(distribution, outcome)
        maps = (
            _estimate_map(part, outcome, cause, level)
            for part, cause, level in zip(parts, distribution.causes or [None], levels, strict=True)
        )
        return cls(tuple(maps), min(float(outcome.time.max()), np.max(distribution.follow_up)))

    def __call__(self, distribution: Distribution) -> Distribution:
        if not distribution.causes:
            return MappedHazards(distribution, self.maps[0], self.end)
        if isinstance(distribution, Mixture):
            return replace(distribution, base=self(distribution.base))
        pairs = zip(_hazards(distribution), self.maps, strict=True)
        parts = tuple(MappedHazards(*pair, self.end) for pair in pairs)
        return replace(cast(CompetingRisks, distribution), parts=parts)

    def export(self) -> dict[str, Any]:
        keys = ("knots", "rates", "root", "levels")
        return {
            "maps": [{k: getattr(each, k) for k in keys} for each in self.maps],
            "end": self.end,
        }

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        return cls(tuple(HazardMap(**each) for each in state["maps"]), state["end"])


def _hazards(distribution: Distribution) -> tuple[Distribution, ...]:
    """The distribution behind each cause's hazard."""
    if not distribution.causes:
        return (distribution,)
    if isinstance(distribution, CompetingRisks):
        return distribution.parts
    if isinstance(distribution, Mixture):
        return tuple(replace(distribution, base=part) for part in _hazards(distribution.base))
    raise ValueError(
        "With competing risks, only a model of each cause's hazard can be recalibrated, such as "
        "CNQ, NSOTree or cause-specific Cox."
    )


def _follow_up(distribution: Distribution, outcome: Outcome) -> Floats:
    """(n, 2) times of entry and exit, the latter cut at the end of the model's follow-up."""
    entry = np.zeros(len(outcome)) if outcome.entry is None else outcome.entry
    return np.minimum(np.column_stack([entry, outcome.time]), distribution.follow_up)


def _draw_levels(distribution: Distribution, outcome: Outcome) -> Floats:
    """(causes, draws) ratios of the events that each draw expects to those that the model does."""
    rows = np.argsort(outcome.time, kind="stable")[even_positions(len(outcome), _LEVEL_ROWS)]
    distribution, outcome = distribution[rows], outcome[rows]
    times = _follow_up(distribution, outcome)

    def expected(each: Distribution) -> list[Floats]:
        hazards = (part.cumulative_hazard_at(times) for part in _hazards(each))
        return [outcome.weight @ np.diff(np.minimum(h, _MOST_HAZARD))[:, 0] for h in hazards]

    own = np.array(expected(distribution))[:, None]
    try:
        levels = ratio(np.array([expected(draw) for draw in distribution.draws()]).T, own)
    except NoDrawsError:
        return np.ones((len(own), N_DRAWS))
    return np.clip(levels, 1 / MOST_RATIO, MOST_RATIO)


def _estimate_map(part: Distribution, outcome: Outcome, cause: Any, levels: Floats) -> HazardMap:
    times = _follow_up(part, outcome)
    entered, left = np.minimum(part.cumulative_hazard_at(times), _MOST_HAZARD).T
    event = (outcome if cause is None else outcome.of_cause(cause)).event
    event = event & (outcome.time <= just_after(times[:, 1]))
    if not event.any():
        raise ValueError(
            f"No event{'' if cause is None else f' of cause {cause!r}'} falls within the model's "
            f"follow-up, which ends at {part.max_time:g}. Check the unit of time."
        )
    low, left[event] = _event_ranges(part[event], outcome[event], outcome)
    knots = _knots(left[event], outcome[event])
    ends = np.append(knots[1:], np.inf)

    def overlap(start: Floats, stop: Floats) -> Floats:
        return np.maximum(np.minimum(stop[:, None], ends) - np.maximum(start[:, None], knots), 0)

    middles = (knots + np.minimum(ends, left.max())) / 2
    uncensored = censoring_curve(outcome).before(part._time_of_hazard(middles))
    weight = outcome.weight[:, None] / np.maximum(uncensored, AMPLE)
    exposure, ranges = weight * overlap(entered, left), overlap(low, left[event])
    weight, total, rates = weight[event], exposure.sum(axis=0), np.ones(len(knots))
    for _ in range(_MAX_ITERATIONS):
        # EM, for events that are only known to fall somewhere within their range.
        chance = -np.expm1(-ranges @ rates)[:, None]
        events, previous = ranges * rates / chance, rates
        rates = np.maximum(ratio((weight * events).sum(axis=0), total), _LEAST_RATE)
        if np.abs(rates - previous).max() < _TOLERANCE:
            break
    residuals = -rates * exposure
    residuals[event] += weight * events
    scaled = pd.DataFrame(residuals / np.sqrt(outcome.count[:, None]))
    by_subject = scaled.groupby(outcome.subject).sum().to_numpy()
    information = (weight * events * (1 - chance)).T @ events
    variances, directions = np.linalg.eigh(by_subject.T @ by_subject)
    # A piece that the cohort says nothing about keeps a finite variance.
    ridge = np.diag(rates * total) * 1e-3 + np.eye(len(knots)) * _LEAST_RATE
    root = np.linalg.solve(information + ridge, directions * np.sqrt(np.maximum(variances, 0)))
    return HazardMap(knots, rates, root, levels)


def _event_ranges(part: Distribution, events: Outcome, cohort: Outcome) -> tuple[Floats, Floats]:
    """The cumulative hazards between which each event fell.

    Tied events fell at any time since the event before. Where the model's curve is flat, an event
    belongs to its next step.
    """
    distinct, position = np.unique(cohort.time[cohort.event], return_inverse=True)
    tied = np.bincount(position, cohort.count[cohort.event]) > 1
    earliest = np.where(tied, np.append(0, distinct[:-1]), distinct * (1 - 100 * TIME_TOLERANCE))
    times = _follow_up(part, events)
    times[:, 0] = np.maximum(times[:, 0], earliest[np.searchsorted(distinct, events.time)])
    low, high = np.minimum(part._cumulative_hazard(times), _MOST_HAZARD).T
    next_step = part._time_of_hazard(high[:, None] * (1 + 1e-9) + _LEAST_HAZARD)
    stepped = part._cumulative_hazard(np.minimum(next_step, part.follow_up))[:, 0]
    high = np.clip(np.where(high > low, high, stepped), _LEAST_HAZARD, _MOST_HAZARD)
    return np.minimum(low, high * (1 - 1e-9)), high


def _knots(hazards: Floats, events: Outcome) -> Floats:
    """Where the pieces start, such that each holds about as many events."""
    n_pieces = int(np.clip(events.count.sum() // _EVENTS_PER_PIECE, 1, _MAX_PIECES))
    shares = np.arange(1, n_pieces) / n_pieces
    cuts = np.quantile(hazards, shares, weights=events.weight, method="inverted_cdf")
    return np.append(0, np.unique(cuts[cuts < hazards.max()]))
