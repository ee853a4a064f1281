"""Models that give each cause's cumulative incidence directly, as Fine and Gray's does."""

from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NoReturn, Self

import numpy as np

from pysurvq._utils.arrays import Floats
from pysurvq.distributions.base import Distribution, find_cause
from pysurvq.distributions.predicted_risks import NotPredicted


@dataclass(frozen=True, eq=False)
class ByCause(Distribution):
    """Incidences that need not add up, so that they answer only through `of_cause`.

    Parameters
    ----------
    labels : tuple
        The causes that the model predicts.
    parts : tuple of Distribution
        For each, a distribution whose survival is one minus that cause's incidence.
    """

    labels: tuple[Any, ...]
    parts: tuple[Distribution, ...]

    def __len__(self) -> int:
        return len(self.parts[0])

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, parts=tuple(part[rows] for part in self.parts))

    @property
    def follow_up(self) -> float | Floats:
        """The end of follow-up in training."""
        return reduce(np.minimum, (part.follow_up for part in self.parts))

    @property
    def causes(self) -> tuple[Any, ...]:
        """The labels of the causes."""
        return self.labels

    def of_cause(self, cause: Any) -> Distribution:
        """Pick one cause.

        Parameters
        ----------
        cause : label
            One of `causes`.

        Returns
        -------
        Distribution
            Its survival is one minus the cause's cumulative incidence.
        """
        return _DirectIncidence(self, find_cause(cause, self.labels) or 0)

    def _survival(self, times: Floats) -> Floats:
        _refuse()

    def _quantiles(self, taus: Floats) -> Floats:
        _refuse()

    def _given(self, since: Floats) -> Distribution:
        _refuse()


@dataclass(frozen=True, eq=False)
class _DirectIncidence(Distribution):
    """One part of `whole`. Conditioning it as a survival curve would count competing events in."""

    whole: ByCause
    position: int

    def __len__(self) -> int:
        return len(self.whole)

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, whole=self.whole[rows])

    @property
    def follow_up(self) -> float | Floats:
        return self._part.follow_up

    @property
    def event_free(self) -> Distribution:
        return self.whole

    def risk(self) -> Floats:
        return self._part.risk()

    @property
    def _part(self) -> Distribution:
        return self.whole.parts[self.position]

    @property
    def _breaks(self) -> Floats | None:
        return self._part._breaks

    def _survival(self, times: Floats) -> Floats:
        return self._part._survival(times)

    def _quantiles(self, taus: Floats) -> Floats:
        return self._part._quantiles(taus)

    def _rmst(self, horizon: float) -> Floats:
        return self._part._rmst(horizon)

    def _given(self, since: Floats) -> Distribution:
        _refuse()


def _refuse() -> NoReturn:
    raise NotPredicted(
        "This model predicts the incidence of one `cause` at a time, counted from time 0. It gives "
        "no survival free of all causes, and so nothing for subjects who enter later."
    )
