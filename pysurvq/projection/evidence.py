"""How many training events back a model's hazard, which sizes the error of its projection."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pysurvq._utils.arrays import Floats
from pysurvq._utils.wrappers import innermost
from pysurvq.adapters.common import comes_from
from pysurvq.data.outcomes import as_outcome, surv
from pysurvq.distributions import Curves, Distribution, ProportionalHazards
from pysurvq.estimator import SurvivalEstimator

_MAX_BINS = 20
_MIN_EVENTS_PER_BIN = 10


@dataclass(frozen=True)
class Evidence:
    """The number of training `events` in each stretch of follow-up between `edges`."""

    edges: Floats
    events: Floats

    @classmethod
    def of(cls, event_times: Floats, n_events: int) -> Self:
        """From all the event times, or from fewer that are spread as they were."""
        n_bins = np.clip(n_events // _MIN_EVENTS_PER_BIN, 1, _MAX_BINS)
        cuts = np.quantile(event_times, np.arange(1, n_bins) / n_bins, method="lower")
        edges = np.unique(cuts[cuts < event_times.max()])
        counts = np.bincount(np.searchsorted(edges, event_times))
        return cls(edges, counts * n_events / len(event_times))


EXACT = Evidence(np.empty(0), np.array([np.inf]))


def find_evidence(
    name: str, model: Any, predicted: Distribution, training: Any, notes: list[str]
) -> Evidence:
    """From `training` if it speaks of this model, else from whatever the model has kept."""
    source = training.get(name) if isinstance(training, Mapping) else training
    if source is not None and not hasattr(source, "fit"):
        return _from_outcome(source)
    model = model if source is None else source
    model, _ = innermost(getattr(model, "best_estimator_", model))
    if isinstance(model, SurvivalEstimator):
        return Evidence.of(model.unique_times_, model.n_events_)
    if comes_from(model, "lifelines"):
        return _from_outcome(surv(model.durations, model.event_observed))
    steps = np.empty(0) if isinstance(model, Distribution) else _steps(predicted)
    basis = (
        "counts one training event per step of its curves, so ties make it too wide"
        if len(steps)
        else "takes its curves as exact, so it is too narrow for a fitted model"
    )
    notes.append(f"The interval for {name!r} {basis}. Pass `training` to size it properly.")
    return Evidence.of(steps, len(steps)) if len(steps) else EXACT


def _from_outcome(y: Any) -> Evidence:
    outcome = as_outcome(y)
    if not outcome.event.any():
        raise ValueError("`training` has no events. Pass the outcomes used to fit the models.")
    return Evidence.of(outcome.time[outcome.event], int(outcome.event.sum()))


def _steps(predicted: Distribution) -> Floats:
    """The times at which a step curve falls."""
    if isinstance(predicted, ProportionalHazards):
        return np.concatenate(
            [each.times[np.diff(each.values, prepend=0) > 0] for each in predicted.baselines]
        )
    if isinstance(predicted, Curves):
        return predicted.times[np.diff(predicted.values.mean(axis=0), prepend=1) < 0]
    return np.empty(0)
