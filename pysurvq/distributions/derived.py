"""What all operations on a distribution share."""

from dataclasses import dataclass, replace
from typing import Any, Self

from numpy.typing import ArrayLike

from pysurvq._utils.arrays import Booleans, Floats
from pysurvq._utils.checks import DEFAULT_TAUS
from pysurvq.distributions.base import Distribution


@dataclass(frozen=True, eq=False)
class Derived(Distribution):
    """An operation on `base`, which is then applied to its rows, draws and causes too."""

    base: Distribution

    def __len__(self) -> int:
        return len(self.base)

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, base=self.base[rows])

    @property
    def follow_up(self) -> float | Floats:
        return self.base.follow_up

    @property
    def start(self) -> float | Floats:
        return self.base.start

    @property
    def causes(self) -> tuple[Any, ...]:
        return self.base.causes

    @property
    def event_free(self) -> Distribution:
        return self._on(self.base.event_free)

    @property
    def default_taus(self) -> tuple[float, ...]:
        return self.base.default_taus

    def of_cause(self, cause: Any) -> Distribution:
        return self._on(self.base.of_cause(cause))

    def crossing(self, taus: ArrayLike = DEFAULT_TAUS) -> Booleans:
        return self.base.crossing(taus)

    @property
    def _breaks(self) -> Floats | None:
        return self.base._breaks

    @property
    def _cells_per_row(self) -> int:
        return self.base._cells_per_row

    def _draw(self, index: int) -> Distribution:
        return self._on(self.base._draw(index))

    def _on(self, base: Distribution) -> Self:
        return self if base is self.base else replace(self, base=base)
