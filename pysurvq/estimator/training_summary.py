"""What a model keeps of its training outcomes. It holds no row."""

import zlib
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pysurvq._utils.arrays import Floats
from pysurvq._utils.thinning import even_positions
from pysurvq.data.outcomes import Outcome
from pysurvq.distributions import Steps, cause_levels

CURVE_POINTS = 1000


@dataclass(frozen=True, eq=False)
class TrainingSummary:
    n_rows: int
    n_events: int
    unique_times: Floats
    start_time: float
    checksum: int | None
    causes: dict[Any, int]  # the number of events of each
    steps: Steps | None

    @classmethod
    def of(cls, outcome: Outcome, start_time: float) -> Self:
        times = outcome.time[outcome.event & (outcome.time > start_time)]
        causes = {cause: int(outcome.of_cause(cause).event.sum()) for cause in outcome.causes}
        return cls(
            len(outcome),
            int(outcome.event.sum()),
            thinned_times(np.append(times, outcome.time.max())),
            start_time,
            checksum(outcome),
            causes,
            Steps.of(outcome, start_time) if causes else None,
        )

    @property
    def cause_taus(self) -> dict[Any, tuple[float, ...]]:
        totals = [] if self.steps is None else self.steps.incidence.sum(axis=1)
        return dict(zip(self.causes, map(cause_levels, totals), strict=True))

    def export(self) -> dict[str, Any]:
        state = {
            "n_rows": self.n_rows,
            "n_events": self.n_events,
            "unique_times": self.unique_times,
            "start_time": self.start_time,
            "checksum": self.checksum,
        }
        if self.steps is not None:
            state["causes"] = list(self.causes.items())
            state["steps"] = {
                "ends": self.steps.ends,
                "incidence": self.steps.incidence,
                "ties": self.steps.ties,
            }
        return state

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        steps = state.get("steps")
        return cls(
            state["n_rows"],
            state["n_events"],
            state["unique_times"],
            state.get("start_time", 0.0),
            state.get("checksum"),
            dict(state.get("causes", ())),
            steps and Steps(steps["ends"], steps["incidence"], steps["ties"]),
        )


def thinned_times(times: Floats) -> Floats:
    """The distinct times in order or, if there are too many for a curve, an even choice of them."""
    distinct = np.unique(times)
    return distinct[even_positions(len(distinct), CURVE_POINTS)]


def checksum(outcome: Outcome) -> int:
    """A number that other outcomes are unlikely to share, and too short to tell what they are."""
    signed = np.where(outcome.event, outcome.time, -outcome.time)[outcome.weight > 0]
    return zlib.crc32(np.sort(signed).astype("<f4").tobytes())
