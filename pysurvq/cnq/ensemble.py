"""A trained ensemble of networks, ready to predict."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch

from pysurvq._utils.arrays import Floats, row_chunks
from pysurvq.cnq.network import QuantileNetwork
from pysurvq.cnq.settings import Settings


@dataclass(frozen=True, eq=False)
class Ensemble:
    """`weight` is how far predictions move toward the members' mean, from 0 to 1."""

    settings: Settings
    n_inputs: int
    parameters: dict[str, np.ndarray]
    weight: float = 1.0

    @classmethod
    def of(cls, network: QuantileNetwork, settings: Settings, weight: float = 1.0) -> Self:
        parameters = {name: value.cpu().numpy() for name, value in network.state_dict().items()}
        return cls(settings, network.n_inputs, parameters, weight)

    def export(self) -> dict[str, Any]:
        return {"parameters": self.parameters, "weight": self.weight}

    @classmethod
    def restore(cls, state: dict[str, Any], settings: Settings, n_inputs: int) -> Self:
        restored = cls(settings, n_inputs, state["parameters"], state["weight"])
        restored._network  # noqa: B018 - parameters that do not fit must fail now, not when predicting
        return restored

    def __call__(self, inputs: Floats) -> Floats:
        """(members, n, levels) quantiles."""
        n_members = self.settings.n_members
        quantiles = np.empty((n_members, len(inputs), len(self.settings.levels)))
        chunks = row_chunks(len(inputs), self.settings.cells_per_row(self.n_inputs))
        for rows in chunks if len(inputs) else []:
            part = torch.from_numpy(inputs[rows]).expand(n_members, -1, -1)
            quantiles[:, rows] = self._network(part).numpy()
        return quantiles

    @cached_property
    def _network(self) -> QuantileNetwork:
        with torch.device("cpu"):
            network = QuantileNetwork(self.settings, self.n_inputs, torch.Generator())
            return network.loaded(self.parameters)
