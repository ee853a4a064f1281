"""The one horizon up to which an analysis scores all its models."""

from collections.abc import Mapping, Sequence

import numpy as np

from pysurvq._utils.checks import check_duration
from pysurvq.analysis.results import report
from pysurvq.distributions import Distribution
from pysurvq.metrics.observed import Observed

THE_DATA = "the scored data"
# A training fold often ends just before the default horizon, which is not worth a note.
_NOTABLE_CUT = 0.9
_FEW_AT_RISK = 20
_LARGE_SHARE = 0.1


def check_time(time: float | None, name: str) -> float | None:
    return None if time is None else check_duration(time, name)


def follow_up_ends(
    observed: Observed, predicted: Mapping[str, Sequence[Distribution]]
) -> dict[str, float]:
    """The last time that can be scored, for the data and for each model."""
    models = {f"model {name!r}": observed.limit(each) for name, each in predicted.items()}
    return {THE_DATA: observed.last_time, **models}


def settle_horizon(
    horizon: float | None,
    observed: Observed,
    predicted: Mapping[str, Sequence[Distribution]],
    notes: list[str],
) -> float:
    """Check a horizon or choose the default, and keep it within all follow-up."""
    asked, ends = check_time(horizon, "horizon"), follow_up_ends(observed, predicted)
    shortest = min(ends, key=ends.__getitem__)
    wanted = asked or observed.default_horizon()
    horizon = min(wanted, ends[shortest])
    cut = f"The horizon is {horizon:g}, not {wanted:g}: follow-up of {shortest} ends there."
    if asked is not None and horizon < wanted:
        report(notes, cut)
    elif horizon < _NOTABLE_CUT * wanted:
        notes.append(cut)
    own, weight = observed.horizons(horizon), observed.outcome.weight
    if share := weight @ (own < _NOTABLE_CUT * horizon) / weight.sum():
        notes.append(
            f"For {max(share, 0.01):.0%} of the cohort, follow-up of similar rows, here or in "
            "training, thins out well before the horizon. Their losses stop at a horizon of "
            f"their own, the earliest at {own[weight > 0].min():.4g}."
        )
    notes += thin_follow_up(observed, float(own.max()))
    return horizon


def thin_follow_up(observed: Observed, time: float) -> list[str]:
    """A note if, at a late time, the censoring weights let a few rows speak for many."""
    outcome, default = observed.outcome, observed.default_horizon()
    followed = (outcome.time >= time) & (outcome.weight > 0)
    if time <= default or not 0 < outcome.count @ followed < _FEW_AT_RISK:
        return []
    share = observed.weights(time) @ followed / outcome.weight.sum()
    note = (
        f"Only {np.sum(followed)} row(s) are followed to time {time:g}. They stand for {share:.0%} "
        f"of the cohort, so scores there are unreliable. Follow-up is ample up to {default:g}."
    )
    return [note] if share > _LARGE_SHARE else []
