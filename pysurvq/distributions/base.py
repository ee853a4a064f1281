"""The interface of a predicted distribution, with the rules that hold for every model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any, Self, overload

import numpy as np
from numpy.typing import ArrayLike

from pysurvq._utils.arrays import Booleans, Floats, of_rows, row_chunks
from pysurvq._utils.callers import warn_caller
from pysurvq._utils.checks import (
    DEFAULT_TAUS,
    check_count,
    check_duration,
    check_taus,
    check_times,
)
from pysurvq.data.times import just_after
from pysurvq.distributions import areas, intervals
from pysurvq.distributions.intervals import Interval, normal_quantile
from pysurvq.distributions.posterior import N_DRAWS, UNKNOWN_ERROR, Posterior

# About how many temporary arrays a result needs. Chunks sized for them stay in the CPU's cache.
_TEMPORARIES = 8


class Distribution(ABC):
    """The predicted distribution of survival time for each of n subjects.

    Nothing past the follow-up of training is made up: a quantile there is `inf`, and a survival
    probability or restricted mean is NaN. Index it by a slice, a mask or positions to pick rows.

    Attributes
    ----------
    posterior : Posterior
        The error of the fit, from which draws and intervals come.

    Examples
    --------
    >>> import pysurvq as sq
    >>> cohort = sq.simulate.cohort(n=100, random_state=0)
    >>> model = sq.NSOTree(depth=1, random_state=0).fit(cohort.X, cohort.y)
    >>> distribution = model.predict_distribution(cohort.X)
    >>> distribution[:3].given(0.1).quantiles([0.25, 0.5]).shape
    (3, 2)
    """

    posterior: Posterior = UNKNOWN_ERROR

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __getitem__(self, rows: Any) -> Self: ...

    @property
    @abstractmethod
    def follow_up(self) -> float | Floats:
        """The end of follow-up in training: one time, or a column (n, 1) if rows differ."""

    @abstractmethod
    def _quantiles(self, taus: Floats) -> Floats:
        """(n, k) quantiles, which may lie past follow-up, at `taus` of shape (k,) or (n, k)."""

    @abstractmethod
    def _survival(self, times: Floats) -> Floats:
        """(n, m) survival at `times` of shape (1, m) or (n, m)."""

    @property
    def max_time(self) -> float:
        """The last time up to which every row's curve is known."""
        return float(np.min(self.follow_up, initial=np.inf))

    @property
    def start(self) -> float | Floats:
        """The time that subjects are known to outlive: one time, or a column (n, 1)."""
        return 0.0

    @property
    def causes(self) -> tuple[Any, ...]:
        """The labels of the competing causes. There are none with one kind of event."""
        return ()

    @property
    def event_free(self) -> "Distribution":
        """The time to the first event of any kind, which differs only for one cause's incidence."""
        return self

    @property
    def default_taus(self) -> tuple[float, ...]:
        """The levels used when none are asked for. A cause has lower ones."""
        return DEFAULT_TAUS

    @overload
    def quantiles(self, taus: ArrayLike | None = ..., *, confidence: None = ...) -> Floats: ...
    @overload
    def quantiles(self, taus: ArrayLike | None = ..., *, confidence: float) -> Interval: ...
    def quantiles(
        self, taus: ArrayLike | None = None, *, confidence: float | None = None
    ) -> Floats | Interval:
        """Give the times by which a share `taus` of such subjects will have failed.

        Parameters
        ----------
        taus : (k,) array-like, optional
            Levels between 0 and 1, in any order. By default, `default_taus`.
        confidence : float, optional
            A level such as 0.95, to get confidence limits too.

        Returns
        -------
        (n, k) array or Interval
            The quantiles, where `inf` means not reached within follow-up.
        """
        levels = check_taus(self.default_taus if taus is None else taus)
        quantiles = self._by_chunk(lambda part, _: part._quantiles(levels), len(levels))
        quantiles[quantiles > self.follow_up] = np.inf
        if confidence is None:
            return quantiles
        z = normal_quantile(confidence)
        return self._interval(quantiles, lambda part, _: intervals.quantile_limits(part, levels, z))

    @overload
    def survival(self, times: ArrayLike, *, confidence: None = ...) -> Floats: ...
    @overload
    def survival(self, times: ArrayLike, *, confidence: float) -> Interval: ...
    def survival(self, times: ArrayLike, *, confidence: float | None = None) -> Floats | Interval:
        """Give the probabilities of outliving each time.

        Parameters
        ----------
        times : (m,) array-like
            Times of 0 or more, in any order.
        confidence : float, optional
            A level such as 0.95, to get confidence limits too.

        Returns
        -------
        (n, m) array or Interval
            The probabilities, which are NaN past follow-up.
        """
        points = check_times(times)[None, :]
        survival = self._by_chunk(lambda part, _: part._survival(points), points.size)
        survival = self._blank_past_follow_up(survival, points)
        if confidence is None:
            return survival
        z = normal_quantile(confidence)
        return self._interval(survival, lambda part, _: intervals.survival_limits(part, points, z))

    @overload
    def incidence(self, times: ArrayLike, *, confidence: None = ...) -> Floats: ...
    @overload
    def incidence(self, times: ArrayLike, *, confidence: float) -> Interval: ...
    def incidence(self, times: ArrayLike, *, confidence: float | None = None) -> Floats | Interval:
        """Give the probabilities of an event by each time: one minus `survival`.

        Parameters
        ----------
        times : (m,) array-like
            Times of 0 or more, in any order.
        confidence : float, optional
            A level such as 0.95, to get confidence limits too.

        Returns
        -------
        (n, m) array or Interval
            The probabilities, which are NaN past follow-up.
        """
        if confidence is None:
            return 1 - self.survival(times)
        estimate, lower, upper = self.survival(times, confidence=confidence)
        return Interval(1 - estimate, 1 - upper, 1 - lower)

    def survival_at(self, times: ArrayLike) -> Floats:
        """Give the probabilities that each subject outlives times of their own.

        Parameters
        ----------
        times : (n,) or (n, m) array-like
            A time, or a row of times, for each subject.

        Returns
        -------
        array
            The probabilities, in the shape of `times`, which are NaN past follow-up.
        """
        return self._at_own_times(times, lambda part, points: part._survival(points))

    def cumulative_hazard_at(self, times: ArrayLike) -> Floats:
        """Give minus the log of `survival_at`, which stays finite where survival rounds to 0.

        Parameters
        ----------
        times : (n,) or (n, m) array-like
            A time, or a row of times, for each subject.

        Returns
        -------
        array
            The cumulative hazards, in the shape of `times`, which are NaN past follow-up.
        """
        return self._at_own_times(times, lambda part, points: part._cumulative_hazard(points))

    @overload
    def rmst(self, horizon: float, *, confidence: None = ...) -> Floats: ...
    @overload
    def rmst(self, horizon: float, *, confidence: float) -> Interval: ...
    def rmst(self, horizon: float, *, confidence: float | None = None) -> Floats | Interval:
        """Give the restricted mean survival times: the expected time alive up to a horizon.

        Parameters
        ----------
        horizon : float
            The time at which the means are cut off.
        confidence : float, optional
            A level such as 0.95, to get confidence limits too.

        Returns
        -------
        (n,) array or Interval
            The means, which are NaN if the horizon is past follow-up.
        """
        horizon = check_duration(horizon, "horizon", positive=False)
        means = self._blank_past_follow_up(self._rmst(horizon)[:, None], np.array([[horizon]]))
        if confidence is None:
            return means[:, 0]
        z = normal_quantile(confidence)
        columns = self._interval(
            means, lambda part, rows: intervals.rmst_limits(part, means[rows], horizon, z)
        )
        return Interval(*(column[:, 0] for column in columns))

    def risk(self) -> Floats:
        """Give scores that rank the subjects.

        Returns
        -------
        (n,) array
            Higher for riskier. By default, minus the restricted mean over all of follow-up.
        """
        return -self._rmst(self.max_time)

    def given(self, times: ArrayLike) -> "Distribution":
        """Condition on being free of every event at a time. Times stay on their original axis.

        Parameters
        ----------
        times : float or (n,) array-like
            The time that each subject is known to have outlived. One before `start` adds nothing.

        Returns
        -------
        Distribution
            Its survival is 1 up to `times`.
        """
        since = self._check_given(times)
        return self._given(np.maximum(since, self.start)) if since.any() else self

    def remaining(self, times: ArrayLike) -> "Distribution":
        """Give the distribution of the time that remains to subjects who have outlived `times`.

        Parameters
        ----------
        times : float or (n,) array-like
            The time from which each subject's clock starts again.

        Returns
        -------
        Distribution
            `given(times)`, with `times` taken off each row's time axis.
        """
        from pysurvq.distributions.conditional import Remaining  # it derives from this class

        return Remaining(self.given(times), self._check_given(times))

    def of_cause(self, cause: Any) -> "Distribution":
        """Pick one of the competing causes.

        Parameters
        ----------
        cause : label or None
            One of `causes`. With one kind of event it must be None, which changes nothing.

        Returns
        -------
        Distribution
            The time to an event of that cause, which a competing event makes infinite. Its
            survival is one minus the cause's cumulative incidence.
        """
        find_cause(cause, self.causes)
        return self

    def draws(self, n: int = N_DRAWS) -> Iterator["Distribution"]:
        """Predict the same rows from draws of the model that differ by the error of its fit.

        Parameters
        ----------
        n : int, default 64
            How many draws. A multiple of 64 gives the most accurate variance.

        Returns
        -------
        iterator of Distribution
            Each is the same draw of the model at every call and for any rows.

        Raises
        ------
        NoDrawsError
            If the model does not know the error of its fit.
        """
        return chain([self._draw(0)], map(self._draw, range(1, check_count(n, "n"))))

    def crossing(self, taus: ArrayLike = DEFAULT_TAUS) -> Booleans:
        """Flag the rows whose quantiles, as the model gave them, are out of order.

        Parameters
        ----------
        taus : (k,) array-like, optional
            The levels to compare.

        Returns
        -------
        (n,) array of bool
            True where two quantiles cross.
        """
        return out_of_order(self.quantiles(np.sort(check_taus(taus))))

    def estimated(self, taus: ArrayLike = DEFAULT_TAUS) -> Booleans:
        """Flag the levels that the model estimated.

        Parameters
        ----------
        taus : (k,) array-like, optional
            The levels to check.

        Returns
        -------
        (k,) array of bool
            False where the model gave up on a level, so that its quantile is `inf`.
        """
        return np.ones(len(check_taus(taus)), dtype=bool)

    @property
    def _breaks(self) -> Floats | None:
        """Sorted times, in one row or n, between which curves are smooth. None if they all are."""
        return None

    @property
    def _cells_per_row(self) -> int:
        """The size of a row's working arrays, whatever is asked."""
        return 4

    def _cumulative_hazard(self, times: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return -np.log(self._survival(times))

    def _time_of_hazard(self, hazards: Floats) -> Floats:
        """The quantiles at cumulative hazards, for a subclass to give past a level's precision."""
        return self._quantiles(np.minimum(-np.expm1(-hazards), intervals.HIGHEST_LEVEL))

    def _rmst(self, horizon: float) -> Floats:
        def area(part: Distribution, _: slice) -> Floats:
            if (breaks := part._breaks) is None:
                return areas.area_over_levels(part, horizon)[:, None]
            return areas.area_over_time(part, breaks, horizon)[:, None]

        breaks = self[:1]._breaks
        n_nodes = areas.LEVEL_NODES + (0 if breaks is None else 2 * breaks.size)
        return self._by_chunk(area, 1, n_nodes)[:, 0]

    def _given(self, since: Floats) -> "Distribution":
        from pysurvq.distributions.conditional import Conditional  # it derives from this class

        return Conditional(self, since)

    def _draw(self, index: int) -> "Distribution":
        return self.posterior.draw(index)

    def _hazard_draws(self, times: Floats) -> Iterator[Floats]:
        """Each draw's cumulative hazard. A subclass may look up `times` once for all of them."""
        return (draw._cumulative_hazard(times) for draw in self.draws())

    def _centre_of_draws(self, times: Floats) -> float | Floats:
        """The cumulative hazard on which limits are centred, over the estimate's."""
        return 1.0

    def _chunks(self, n_cells: int) -> Iterator[tuple[Self, slice]]:
        for rows in row_chunks(len(self), _TEMPORARIES * n_cells):
            yield self[rows], rows

    def _by_chunk(
        self, compute: Callable[[Self, slice], Floats], n_columns: int, n_cells: int = 0
    ) -> Floats:
        result = np.empty((len(self), n_columns))
        for part, rows in self._chunks(max(n_columns, n_cells, self._cells_per_row)):
            result[rows] = compute(part, rows)
        return result

    def _interval(self, estimate: Floats, limits: Callable[[Self, slice], Floats]) -> Interval:
        lower, upper = np.empty_like(estimate), np.empty_like(estimate)
        # Each draw has a fixed cost for each chunk, so these chunks are larger.
        for part, rows in self._chunks(max(estimate.shape[1] // 4, self._cells_per_row // 4, 8)):
            lower[rows], upper[rows] = limits(part, rows)
        # This carries over NaN, and keeps the order despite rounding.
        return Interval(estimate, np.minimum(lower, estimate), np.maximum(upper, estimate))

    def _at_own_times(self, times: ArrayLike, read: Callable[[Self, Floats], Floats]) -> Floats:
        is_matrix = np.ndim(times) == 2
        points: Floats = check_times(np.ravel(times)).reshape(
            np.shape(times) if is_matrix else (-1, 1)
        )
        if len(points) not in (1, len(self)):
            raise ValueError(f"`times` has {len(points)} rows, but there are {len(self)} subjects.")
        values = self._by_chunk(
            lambda part, rows: read(part, of_rows(points, rows)), points.shape[1]
        )
        values = self._blank_past_follow_up(values, points)
        return values if is_matrix else values[:, 0]

    def _check_given(self, times: ArrayLike) -> Floats:
        since = check_times(times, "given")[:, None]
        if len(since) not in (1, len(self)):
            raise ValueError(
                f"`given` has {len(since)} times, but there are {len(self)} rows. "
                "Give one time, or one for each row."
            )
        asked, end = np.broadcast_arrays(since, self.follow_up)
        if (late := (asked > just_after(end)) | np.isinf(asked)).any():
            raise ValueError(
                f"`given` holds {asked[late][0]:g}, but follow-up in training ends at "
                f"{end[late][0]:g}, so nothing is known of subjects who live that long."
            )
        return since

    def _blank_past_follow_up(self, values: Floats, times: Floats) -> Floats:
        unknown = times > just_after(self.follow_up)
        if unknown.any():
            warn_caller(
                f"Follow-up in training ends at {self.max_time:g}, so the result is NaN for "
                f"later times such as {np.broadcast_to(times, unknown.shape)[unknown][0]:g}."
            )
            np.copyto(values, np.nan, where=unknown)
        return values


def out_of_order(quantiles: Floats, tolerance: float = 0.0) -> Booleans:
    """Flag the rows in which a quantile falls below the one before.

    Parameters
    ----------
    quantiles : (n, k) array
        Quantiles, with the columns in order of level.
    tolerance : float, default 0
        The share of a quantile that counts as rounding.

    Returns
    -------
    (n,) array of bool
        True where two quantiles cross.
    """
    later = quantiles[:, 1:]
    slack = tolerance * np.abs(later) if tolerance else 0.0
    return np.asarray((later + slack < quantiles[:, :-1]).any(axis=1))


def find_cause(cause: Any, causes: tuple[Any, ...]) -> int | None:
    """The position of `cause`, which must be None if, and only if, there are no causes."""
    if not causes:
        if cause is None:
            return None
        raise ValueError(
            f"`cause` is {cause!r}, but the model was fitted to one kind of event. "
            "Leave `cause` out, or fit an outcome with competing risks."
        )
    if np.ndim(cause) == 0 and cause in causes:
        return causes.index(cause)
    problem = "must be given with competing risks" if cause is None else f"is {cause!r}"
    raise ValueError(f"`cause` {problem}. Choose one of {', '.join(map(repr, causes))}.")
