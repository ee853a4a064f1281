"""Everything that a fitted CNQ needs to predict."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch

from pysurvq._utils.arrays import Floats, row_chunks
from pysurvq.cnq.features import Features
from pysurvq.cnq.network import QuantileNetwork
from pysurvq.cnq.settings import Settings
from pysurvq.cnq.start import Start
from pysurvq.distributions import TimeScale


@dataclass(frozen=True, eq=False)
class Predictor:
    settings: Settings
    features: Features
    scale: TimeScale
    start: Start | None
    weights: dict[str, np.ndarray]

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        restored = cls(
            Settings(**state["settings"]),
            Features.restore(state["features"]),
            TimeScale(**state["scale"]),
            state["start"] and Start(**state["start"]),
            state["weights"],
        )
        restored.network  # noqa: B018 - weights that do not fit must fail now, not when predicting
        return restored

    @cached_property
    def network(self) -> QuantileNetwork:
        """On the CPU in double precision, so that a row alone equals that row in a batch."""
        network = QuantileNetwork(self.settings, self.features.size, torch.Generator())
        network.load_state_dict({name: torch.tensor(array) for name, array in self.weights.items()})
        return network.double().eval().requires_grad_(False)

    def quantiles(self, matrix: Floats) -> Floats:
        """(n, levels) quantiles on the time scale."""
        quantiles = np.empty((len(matrix), len(self.settings.levels)))
        if not len(matrix):
            return quantiles
        for rows in row_chunks(len(matrix), self.settings.cells_per_row(self.features.size)):
            inputs = self.features.transform(matrix[rows])
            members = self.network(torch.from_numpy(inputs).expand(self.settings.n_members, -1, -1))
            mean = members.mean(0).numpy()
            placed = self.start.place(mean, inputs) if self.start else mean
            # The last digits depend on a row's place in the batch, and would break ties in risk.
            quantiles[rows] = placed.astype(np.float32)
        return quantiles
