"""Someone else's predictions: risks at a few times, and nothing between them."""

from dataclasses import dataclass, replace
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike

from pysurvq._utils.arrays import Floats
from pysurvq._utils.checks import check_times
from pysurvq.data.outcome_checks import as_numbers
from pysurvq.distributions.base import Distribution


class NotPredicted(ValueError):
    """A measure needs something that the model does not predict. The message says what."""


@dataclass(frozen=True, eq=False)
class PredictedRisks(Distribution):
    """Risks that are known only at some times. Build it with `predicted_risks`.

    Survival at any other time, quantiles and restricted means raise `NotPredicted`.

    Attributes
    ----------
    times : (m,) array
        The times, in increasing order.
    risks : (n, m) array
        Each row's probability of the event by each time.
    """

    times: Floats
    risks: Floats

    def __len__(self) -> int:
        return len(self.risks)

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, risks=np.atleast_2d(self.risks[rows]))

    @property
    def follow_up(self) -> float:
        """The last of the times."""
        return float(self.times[-1])

    def risk(self) -> Floats:
        """Rank the rows.

        Returns
        -------
        (n,) array
            The risks at the last time.
        """
        return self.risks[:, -1].copy()

    def of_cause(self, cause: Any) -> Self:
        """Take the risks to be those of the cause that is scored.

        Parameters
        ----------
        cause : label or None
            Any cause.

        Returns
        -------
        PredictedRisks
            These same risks.
        """
        return self

    def _survival(self, times: Floats) -> Floats:
        known = np.append(0, self.times)
        nearest = np.searchsorted((known[1:] + known[:-1]) / 2, times)
        if not np.allclose(known[nearest], times, rtol=1e-6, atol=0):
            self._refuse()
        risks = np.take_along_axis(self.risks, np.maximum(nearest - 1, 0), axis=1)
        return np.where(nearest > 0, 1 - risks, 1.0)

    def _quantiles(self, taus: Floats) -> Floats:
        self._refuse()

    def _rmst(self, horizon: float) -> Floats:
        self._refuse()

    def _refuse(self) -> NoReturn:
        listed = ", ".join(f"{time:g}" for time in self.times[:6]) + ", ..." * (len(self.times) > 6)
        raise NotPredicted(f"Its risks were given only at time {listed}.")


def predicted_risks(risks: ArrayLike, times: ArrayLike) -> PredictedRisks:
    """Turn risks from any source, such as a published equation, into a model to validate.

    The measures at one of `times` are computed as for any model. Those that need a whole curve are
    missing, with the reason.

    Parameters
    ----------
    risks : (n,) or (n, m) array-like
        The probability of the event by each time, with a row for each row of the data to be
        scored. With competing risks, it is the cumulative incidence of the cause that is scored.
    times : float or (m,) array-like
        The time of each column, in the unit of the outcome. Timedeltas become days.

    Returns
    -------
    PredictedRisks
        A distribution to pass to `validate_models` in place of a model.

    Examples
    --------
    >>> published = predicted_risks([[0.1, 0.25], [0.2, 0.5]], times=[2, 5])
    >>> published.survival(5).ravel().tolist()
    [0.75, 0.5]
    """
    points = check_times(times)
    if not len(points) or not points.all() or len(np.unique(points)) < len(points):
        raise ValueError("`times` must be one or more positive times, with none repeated.")
    table = np.asarray(risks)
    if table.ndim == 1 and len(points) == 1:
        table = table[:, None]
    if table.ndim != 2 or table.shape[1] != len(points):
        raise ValueError(
            f"`risks` must have a row per subject and a column for each of the {len(points)} "
            f"time(s), but has shape {table.shape}."
        )
    order = np.argsort(points)
    values = as_numbers(table.ravel(), "risks").reshape(table.shape)[:, order]
    _check_risks(values)
    return PredictedRisks(points[order], values)


def _check_risks(risks: Floats) -> None:
    if missing := int(np.isnan(risks).any(axis=1).sum()):
        raise ValueError(f"`risks` is missing in {missing} row(s). Drop those rows.")
    if len(outside := risks[(risks < 0) | (risks > 1)]):
        raise ValueError(
            f"`risks` must be probabilities from 0 to 1, but has values such as {outside[0]:g}. "
            "Divide percentages by 100; a score must first be turned into a risk."
        )
    # Equations fitted time by time may cross for a few patients, but not on the whole.
    if (np.diff(risks.sum(axis=0)) < -1e-9).any():
        raise ValueError("`risks` fall with time. If they are survival, pass 1 minus them.")
