"""What is scored: the levels, times and thresholds, which are the same for every model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from pysurvq._utils.arrays import Floats, Integers
from pysurvq._utils.checks import check_confidence, check_taus
from pysurvq.analysis.censoring import check_censoring
from pysurvq.analysis.horizon import (
    THE_DATA,
    check_time,
    follow_up_ends,
    settle_horizon,
    thin_follow_up,
)
from pysurvq.analysis.levels import sorted_taus
from pysurvq.analysis.results import report
from pysurvq.analysis.rows import as_table, take
from pysurvq.distributions import Distribution, PredictedRisks
from pysurvq.metrics.observed import Observed

DEFAULT_THRESHOLDS = np.arange(1, 100) / 100
# The share of the cohort that the default time may leave without ample follow-up. With none, one
# small stratum would pull the time in for everyone.
_LEFT_OUT = 0.05


@dataclass(frozen=True, eq=False)
class Scope:
    taus: Floats
    horizon: float
    time: float
    thresholds: Floats
    confidence: float


@dataclass(frozen=True, eq=False)
class Request:
    """The caller's settings, checked before any model is fitted. None asks for the default."""

    taus: Floats | None
    horizon: float | None
    time: float | None
    thresholds: Floats
    confidence: float
    cause: Any
    censoring: Any

    @classmethod
    def checked(
        cls,
        *,
        taus: ArrayLike | None = None,
        horizon: float | None = None,
        time: float | None = None,
        thresholds: ArrayLike | None = None,
        confidence: float = 0.95,
        cause: Any = None,
        censoring: Any = "covariates",
    ) -> Self:
        check_censoring(censoring)
        cuts = check_taus(DEFAULT_THRESHOLDS if thresholds is None else thresholds, "thresholds")
        if not len(cuts):
            raise ValueError("`thresholds` is empty. Give at least one risk, such as 0.1.")
        return cls(
            None if taus is None else sorted_taus(taus),
            check_time(horizon, "horizon"),
            check_time(time, "time"),
            np.unique(cuts),
            check_confidence(confidence),
            cause,
            censoring,
        )

    def for_rows(self, rows: Integers, n_rows: int) -> Self:
        """If `censoring` is a table of `n_rows`, the request with only these rows of it."""
        if isinstance(self.censoring, str):
            return self
        return replace(self, censoring=take(as_table(self.censoring, "censoring", n_rows), rows))

    def settle(
        self, observed: Observed, predicted: Mapping[str, Sequence[Distribution]], notes: list[str]
    ) -> Scope:
        """Choose what was left open, and say where follow-up falls short of what was asked."""
        given = [d for each in predicted.values() for d in each]
        listed = [each.times for each in given if isinstance(each, PredictedRisks)]
        time, horizon = self.time, self.horizon
        if listed:
            time = time or _listed_time(listed, observed)
        if len(listed) == len(given) and time and time <= observed.last_time:
            horizon = horizon or time
        horizon = settle_horizon(horizon, observed, predicted, notes)
        time = time or _default_time(observed, horizon)
        ends = follow_up_ends(observed, predicted)
        passed = [whose for whose, end in ends.items() if end < time]
        for whose in passed[:1] if time > ends[THE_DATA] else passed:
            report(
                notes,
                f"`time` is {time:g}, but follow-up of {whose} ends at {ends[whose]:g}, so its "
                "scores at that time are NaN.",
            )
        if time <= ends[THE_DATA]:
            _note_rows_left_out(observed, time, notes)
            if not thin_follow_up(observed, horizon):
                notes += thin_follow_up(observed, time)
        taus = observed.default_taus(horizon) if self.taus is None else self.taus
        return Scope(taus, horizon, time, self.thresholds, self.confidence)


def _default_time(observed: Observed, horizon: float) -> float:
    """The median time to the event, unless follow-up thins out earlier for more than a few."""
    curve = observed.incidence
    median = curve.times.min(where=curve.values >= 0.5 - 1e-12, initial=np.inf)
    return float(min(median, _ample_for_nearly_all(observed, horizon)))


def _ample_for_nearly_all(observed: Observed, horizon: float) -> float:
    own, weight = observed.horizons(horizon), observed.outcome.weight
    return float(np.quantile(own, _LEFT_OUT, weights=weight, method="inverted_cdf"))


def _listed_time(listed: list[Floats], observed: Observed) -> float:
    """Among the times at which risks were given, the last with ample follow-up, else the first."""
    shared = reduce(np.intersect1d, listed)
    times = shared if len(shared) else listed[0]
    ample = _ample_for_nearly_all(observed, observed.default_horizon())
    return float(times.max(where=times <= ample, initial=times[0]))


def _note_rows_left_out(observed: Observed, time: float, notes: list[str]) -> None:
    weight = observed.outcome.weight
    share = weight @ ~observed.scorable_at(time) / weight.sum()
    note = (
        f"For {max(share, 0.01):.0%} of the cohort, hardly any similar row is followed to time "
        f"{time:g}, here or in training. The measures at that time describe the others."
    )
    if share > _LEFT_OUT:
        ample = _ample_for_nearly_all(observed, time)
        report(notes, f"{note} A `time` up to {ample:.4g} covers nearly all.")
    elif share:
        notes.append(note)
