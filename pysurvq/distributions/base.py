"""The interface of a predicted distribution, with the rules that hold for every model."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from pysurvq._utils.arrays import Booleans, Floats, row_chunks
from pysurvq._utils.checks import DEFAULT_TAUS, check_number, check_taus, check_times, in_days

_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(32)


class Distribution(ABC):
    """The predicted distribution of survival time for each of n subjects.

    Nothing past the follow-up of training is made up: a quantile there is `inf`, and a survival
    probability or restricted mean is NaN.
    """

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __getitem__(self, rows: Any) -> Self:
        """The distributions of the rows picked by a slice, a mask or an array of positions."""

    @property
    @abstractmethod
    def follow_up(self) -> float | Floats:
        """The end of follow-up in training: one time, or a column (n, 1) if strata differ."""

    @abstractmethod
    def _quantiles(self, taus: Floats) -> Floats:
        """(n, k) quantiles, which may lie past follow-up."""

    @abstractmethod
    def _survival(self, times: Floats) -> Floats:
        """(n, m) survival at `times` of shape (1, m) or (n, m)."""

    def _rmst(self, horizon: float) -> Floats:
        """(n,) restricted means, in bounded memory. By default `_quantiles` gets (n, k) levels."""
        # Integrating quantiles over levels, not survival over time, resolves a narrow
        # distribution as well as a wide one.
        means = np.empty(len(self))
        for rows in row_chunks(len(self), 8 * len(_NODES)):
            part = self[rows]
            failed = 1 - part._survival(np.array([[horizon]]))
            time_lost = np.maximum(horizon - part._quantiles(failed * (_NODES + 1) / 2), 0)
            means[rows] = horizon - failed[:, 0] * (time_lost @ _NODE_WEIGHTS) / 2
        return means

    @property
    def max_time(self) -> float:
        """The last time up to which every row's curve is known."""
        return float(np.min(self.follow_up, initial=np.inf))

    def quantiles(self, taus: ArrayLike = DEFAULT_TAUS) -> Floats:
        """(n, k) times by which a share `taus` will have failed; `inf` means not reached."""
        levels = check_taus(taus)
        quantiles = self._by_chunk(lambda rows: self[rows]._quantiles(levels), len(levels))
        quantiles[quantiles > self.follow_up] = np.inf
        return quantiles

    def survival(self, times: ArrayLike) -> Floats:
        """(n, m) probabilities of outliving each time, in the order asked."""
        points = check_times(times)[None, :]
        survival = self._by_chunk(lambda rows: self[rows]._survival(points), points.size)
        return self._blank_past_follow_up(survival, points)

    def survival_at(self, times: ArrayLike) -> Floats:
        """(n,) or (n, m) probabilities that each subject outlives their own row of `times`."""
        is_matrix = np.ndim(times) == 2
        points: Floats = check_times(np.ravel(times)).reshape(
            np.shape(times) if is_matrix else (-1, 1)
        )
        if len(points) not in (1, len(self)):
            raise ValueError(f"`times` has {len(points)} rows, but there are {len(self)} subjects.")
        points = np.broadcast_to(points, (len(self), points.shape[1]))
        survival = self._by_chunk(lambda rows: self[rows]._survival(points[rows]), points.shape[1])
        survival = self._blank_past_follow_up(survival, points)
        return survival if is_matrix else survival[:, 0]

    def rmst(self, horizon: float) -> Floats:
        """(n,) expected time alive up to `horizon`."""
        horizon = check_number(in_days(horizon, "horizon"), "horizon")
        means = self._rmst(horizon)[:, None]
        return self._blank_past_follow_up(means, np.array([[horizon]]))[:, 0]

    def risk(self) -> Floats:
        """(n,) scores, higher for riskier: minus the restricted mean over all of follow-up."""
        return -self._rmst(self.max_time)

    def crossing(self, taus: ArrayLike = DEFAULT_TAUS) -> Booleans:
        """(n,) flags for the rows whose quantiles, as the model gave them, are out of order."""
        quantiles = self.quantiles(np.sort(check_taus(taus)))
        return np.asarray((quantiles[:, 1:] < quantiles[:, :-1]).any(axis=1))

    def estimated(self, taus: ArrayLike = DEFAULT_TAUS) -> Booleans:
        """(k,) flags: false where the model gave up on a level, so that its quantile is `inf`."""
        return np.ones(len(check_taus(taus)), dtype=bool)

    def _by_chunk(self, compute: Callable[[slice], Floats], n_columns: int) -> Floats:
        result = np.empty((len(self), n_columns))
        for rows in row_chunks(len(self), max(n_columns, 16)):
            result[rows] = compute(rows)
        return result

    def _blank_past_follow_up(self, values: Floats, times: Floats) -> Floats:
        unknown = times > self.follow_up
        if unknown.any():
            warnings.warn(
                f"Follow-up in training ends at {self.max_time:g}, so the result is NaN for "
                f"later times such as {np.broadcast_to(times, unknown.shape)[unknown][0]:g}.",
                stacklevel=4,
            )
            np.copyto(values, np.nan, where=unknown)
        return values
