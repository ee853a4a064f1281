"""For a model with no draws: how many training events back its hazard, which sizes its error."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pysurvq._utils.arrays import Floats
from pysurvq._utils.thinning import even_positions
from pysurvq._utils.wrappers import comes_from, fitted_model
from pysurvq.data.outcomes import Kind, as_outcome, surv
from pysurvq.distributions import Curves, Distribution, ProportionalHazards
from pysurvq.estimator import SurvivalEstimator
from pysurvq.estimator.training_summary import CURVE_POINTS

_MAX_BINS = 20
_MIN_EVENTS_PER_BIN = 10
_ROWS_PER_CURVE = 200


@dataclass(frozen=True)
class Evidence:
    """The number of training `events` in each stretch of follow-up between `edges`."""

    edges: Floats
    events: Floats

    @classmethod
    def of(cls, times: Floats, events: Floats) -> Self:
        """From the number of events at each of some times."""
        n_bins = int(np.clip(round(events.sum(), 6) // _MIN_EVENTS_PER_BIN, 1, _MAX_BINS))
        times, events = times[events > 0], events[events > 0]
        shares = np.arange(1, n_bins) / n_bins
        cuts = np.quantile(times, shares, weights=events, method="inverted_cdf")
        edges = np.unique(cuts[cuts < times.max()])
        return cls(edges, np.bincount(np.searchsorted(edges, times), events).astype(np.float64))


EXACT = Evidence(np.empty(0), np.array([np.inf]))


def find_evidence(
    name: str, model: Any, predicted: Distribution, training: Any, cause: Any, notes: list[str]
) -> Evidence:
    """From `training` if it speaks of this model, else from whatever the model has kept."""
    source = training.get(name) if isinstance(training, Mapping) else training
    if source is not None and not hasattr(source, "fit"):
        return _from_outcome(source, cause)
    model = fitted_model(model if source is None else source)
    if isinstance(model, SurvivalEstimator):
        return _from_distinct_times(model, predicted)
    if comes_from(model, "lifelines"):
        return _from_outcome(surv(model.durations, model.event_observed), None)
    steps = np.empty(0) if isinstance(model, Distribution) else _steps(predicted)
    basis = (
        "counts one training event per step of its curves, so ties make it too wide"
        if len(steps)
        else "takes its curves as exact, so it is too narrow for a fitted model"
    )
    notes.append(f"The interval for {name!r} {basis}. Pass `training` to size it properly.")
    return Evidence.of(steps, np.ones(len(steps))) if len(steps) else EXACT


def _from_outcome(y: Any, cause: Any) -> Evidence:
    outcome = as_outcome(y, takes=tuple(Kind))
    if outcome.cause is not None:
        outcome = outcome.of_cause(cause)
    if not outcome.event.any():
        raise ValueError("`training` has no events. Pass the outcomes used to fit the models.")
    return Evidence.of(outcome.time, outcome.count * outcome.event)


def _from_distinct_times(model: SurvivalEstimator, predicted: Distribution) -> Evidence:
    """Events that share a time are spread as the model's curve falls, thinned for censoring."""
    times = model.unique_times_[model.unique_times_ <= predicted.max_time]
    events = np.ones(len(times))
    if len(predicted) and len(times) < min(model.n_events_ / 2, CURVE_POINTS):
        some = predicted[even_positions(len(predicted), _ROWS_PER_CURVE)]
        falls = -np.diff(some.survival(times).mean(axis=0), prepend=1)
        # Staggered entry censors evenly over follow-up, which is the cautious guess.
        events = np.maximum(falls, 1e-12) * (1 - np.append(0, times[:-1]) / times[-1])
    return Evidence.of(times, events * model.n_events_ / events.sum())


def _steps(predicted: Distribution) -> Floats:
    """The times at which a step curve falls."""
    if isinstance(predicted, ProportionalHazards):
        return np.concatenate(
            [each.times[np.diff(each.values, prepend=0) > 0] for each in predicted.baselines]
        )
    if isinstance(predicted, Curves):
        return predicted.times[np.diff(predicted.values.mean(axis=0), prepend=1) < 0]
    return np.empty(0)
