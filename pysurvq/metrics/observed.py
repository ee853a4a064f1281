"""What predictions are scored against: any outcome, reduced to one right-censored event."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from pysurvq._utils.arrays import Booleans, Floats, Integers
from pysurvq._utils.checks import DEFAULT_TAUS, check_taus
from pysurvq.data.outcomes import Outcome
from pysurvq.data.times import tie_rounding_errors
from pysurvq.distributions import Distribution, PredictedRisks, cause_levels
from pysurvq.metrics.since_entry import SinceEntry
from pysurvq.nonparametric.censoring import Censoring, default_horizon
from pysurvq.nonparametric.curves import StepCurve, aalen_johansen

# A stratum is scored at one time only while G is above this. Below it, a handful of rows would
# carry weights of 20 and more; a higher floor would leave out more of the cohort.
_CLEAR_OF_ZERO = 0.05


@dataclass(frozen=True, eq=False)
class Estimate:
    """A score, and on request each row's influence: its weight times the score's derivative."""

    value: float
    influence: Callable[[], Floats]


@dataclass(frozen=True, eq=False)
class Observed:
    """The outcomes of the scored rows, with their censoring model.

    Attributes
    ----------
    outcome : Outcome
        With no entry or cause: `time` counts from `origin`, and `event` is of any cause.
    case : (n,) array of bool
        Whether a row ended in the event that is scored. Other events are competing ones.
    censoring : Censoring
        Fitted to `outcome`.
    cause : optional
        The label of the cause that is scored.
    origin : (n,) array or None
        With delayed entry, the time from which each row is scored.
    end : float
        With delayed entry, the time at which the models' follow-up ends, on the original axis.
    """

    outcome: Outcome
    case: Booleans
    censoring: Censoring
    cause: Any = None
    origin: Floats | None = None
    end: float = np.inf

    @classmethod
    def of(cls, outcome: Outcome, cause: Any = None, predictions: Iterable[Any] = ()) -> Self:
        """With Kaplan-Meier weights. Rows at risk only outside the models' times get weight 0."""
        case = scored_events(outcome, cause)
        curves = [each for each in predictions if has_curves(each)]
        start = max((float(np.max(each.start, initial=0)) for each in curves), default=0.0)
        plain = replace(outcome, entry=None, cause=None)
        if outcome.entry is None and not start:
            return cls(plain, case, Censoring.fit(plain), cause)
        end = min((each.max_time for each in curves), default=np.inf)
        origin = np.maximum(
            np.zeros(len(outcome)) if outcome.entry is None else outcome.entry, start
        )
        inside = (origin < np.minimum(outcome.time, end)) & (outcome.weight > 0)
        if not inside.any():
            raise ValueError(
                f"No row is at risk between the times {start:g} and {end:g}, for which the models "
                "predict. Check that the times are on the axis of training."
            )
        time = outcome.time - origin
        time = tie_rounding_errors(np.where(inside, time, time[inside].min()))
        plain = replace(plain, time=time, event=plain.event & inside, weight=plain.weight * inside)
        origin = np.where(inside, origin, origin[inside].min())
        return cls(plain, case & inside, Censoring.fit(plain), cause, origin, end)

    def __len__(self) -> int:
        return len(self.outcome)

    def __getitem__(self, rows: Any) -> Self:
        """These rows, still weighted by the censoring curves of all."""
        return replace(
            self,
            outcome=self.outcome[rows],
            case=self.case[rows],
            censoring=self.censoring[rows],
            origin=None if self.origin is None else self.origin[rows],
        )

    def refitted(self, stratum: Integers | None = None) -> Self:
        """With censoring curves fitted to these rows, in `stratum` or else the present strata."""
        stratum = self.censoring.stratum if stratum is None else stratum
        return replace(self, censoring=Censoring.fit(self.outcome, stratum))

    def view(self, distribution: Distribution) -> Distribution:
        """A model's prediction of what is scored: the time from `origin` to the cause."""
        if self.cause is not None and distribution.causes:
            distribution = distribution.of_cause(self.cause)
        if self.origin is None or not has_curves(distribution):
            return distribution
        span = min(self.end - float(self.origin.min()), self.last_time)
        return SinceEntry(distribution.remaining(self.origin), span)

    @cached_property
    def failure_time(self) -> Floats:
        """The exit times, but `inf` after a competing event: that row never has the cause."""
        return np.where(self.outcome.event & ~self.case, np.inf, self.outcome.time)

    def never_failing(self) -> Outcome:
        """The outcome in which a row with a competing event outlives every other."""
        return replace(self.outcome, time=self.failure_time, event=self.case)

    @cached_property
    def last_time(self) -> float:
        return float(self.outcome.time[self.outcome.weight > 0].max(initial=0))

    def limit(self, predictions: Iterable[Any] = ()) -> float:
        """The last time covered by the data and by the models' own `predictions`."""
        if self.origin is not None:
            return min(self.last_time, self.end - float(self.origin.min()))
        return min([self.last_time, *(each.max_time for each in predictions if has_curves(each))])

    def default_horizon(self) -> float:
        """Where the cohort's follow-up thins out, or that of every stratum if it is earlier."""
        return min(default_horizon(self.outcome), float(self.horizons(np.inf).max()))

    def default_taus(self, horizon: float) -> Floats:
        """The usual levels or, for one cause, low ones that it reaches by the horizon."""
        if self.cause is None:
            return check_taus(DEFAULT_TAUS)
        return check_taus(cause_levels(float(self.incidence(horizon))))

    @cached_property
    def incidence(self) -> StepCurve:
        """The Aalen-Johansen curve of the scored event: 1 - Kaplan-Meier, if nothing competes."""
        if not self.case.any():
            return StepCurve(np.array([self.last_time]), np.zeros(1), 0.0)
        return aalen_johansen(replace(self.outcome, cause=self.case), True)

    def horizons(self, horizon: float) -> Floats:
        """(n,) each row's own horizon. It depends on covariates and entry, never on the outcome."""
        own = np.minimum(horizon, self.reach)
        if self.censoring.is_conditional:
            own = np.minimum(own, self.censoring.ample_until()[self.censoring.stratum])
        return own

    @cached_property
    def reach(self) -> Floats:
        """(n,) how long after its origin the models predict for each row."""
        return np.full(len(self), np.inf) if self.origin is None else self.end - self.origin

    def scorable_at(self, time: float) -> Booleans:
        """The rows whose risk by `time` is predicted, and can be observed in rows like them."""
        scorable = (self.reach >= time) & (self.outcome.weight > 0)
        if self.censoring.is_conditional:
            scorable &= self.censoring.before(time) >= _CLEAR_OF_ZERO
        return scorable

    def among(self, rows: Booleans) -> Self:
        """With no weight on the other rows, which still inform the censoring curves."""
        return replace(self, outcome=replace(self.outcome, weight=self.outcome.weight * rows))

    def weights(self, horizon: float | Floats) -> Floats:
        """(n,) weights that undo censoring, up to one horizon or each row's own."""
        return self.censoring.weights(horizon) * (self.outcome.weight > 0)

    def failed_by(self, times: float | Floats) -> Booleans:
        """Who had the scored event by one time, or by their own row of (n,) or (n, m) times."""
        if np.ndim(times) == 2:
            return self.case[:, None] & (self.outcome.time[:, None] <= times)
        return self.case & (self.outcome.time <= times)

    def mean(self, values: Any, horizon: float | Floats) -> Estimate:
        """The mean of (n,) `values` that are known once a row fails or reaches its horizon."""
        share = _shares(self.weights(horizon))
        value = float(share @ values)

        def influence() -> Floats:
            terms = share * (values - value)
            return terms + self.censoring.influence(terms, np.minimum(self.outcome.time, horizon))

        return Estimate(value, influence)

    def average(self, values: Any) -> Estimate:
        """The mean of (n,) `values` that censoring does not hide, such as predictions."""
        share = _shares(self.outcome.weight)
        value = float(share @ values)
        return Estimate(value, lambda: share * (values - value))

    def risk(self, time: float) -> Estimate:
        """The share with the event by `time`. With one stratum it is Aalen and Johansen's."""
        return self.mean(self.failed_by(time), time)


def scored_events(outcome: Outcome, cause: Any) -> Booleans:
    """The rows that ended in `cause`, which must be named if and only if causes compete."""
    if cause is None and outcome.causes:
        raise ValueError(
            "The outcome has competing risks, so name the `cause` to score: one of "
            f"{', '.join(map(repr, outcome.causes))}."
        )
    return outcome.event if cause is None else outcome.of_cause(cause).event


def has_curves(prediction: Any) -> bool:
    """Whether a prediction covers all times up to its follow-up, and not just a few."""
    return isinstance(prediction, Distribution) and not isinstance(prediction, PredictedRisks)


def quotient(top: Estimate, bottom: Estimate) -> Estimate:
    """NaN unless `bottom` is above 0."""
    scale = bottom.value if bottom.value > 0 else np.nan
    value = top.value / scale
    return Estimate(value, lambda: (top.influence() - value * bottom.influence()) / scale)


def _shares(weight: Floats) -> Floats:
    return weight / (weight.sum() or np.nan)
