"""The default backbone of format 1, which today's model cannot express. It only predicts.

There, gated networks gave the quantiles of a regression's residual. The state is kept as it was
read, so that the model can be saved again.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from pysurvq._utils.arrays import Floats, row_chunks
from pysurvq.cnq.backbones import stack
from pysurvq.cnq.layers import Linear, Members
from pysurvq.cnq.network import QuantileNetwork
from pysurvq.cnq.settings import Settings
from pysurvq.distributions import QuantileGrid, TimeScale
from pysurvq.regression.link import from_log_hazard
from pysurvq.regression.normal_scores import NormalScores


class Version1Grid(QuantileGrid):
    """Its restricted means are integrated over levels, as they were when the file was written."""

    _breaks = None


@dataclass(frozen=True, eq=False)
class Version1Predictor:
    settings: Settings
    state: dict[str, Any]
    regression = None  # its own has no posterior, and no terms that can be named

    def __post_init__(self) -> None:
        self._network  # noqa: B018 - parameters that do not fit must fail now, not when predicting

    @property
    def levels(self) -> Floats:
        return np.array(self.settings.levels)

    @property
    def axis(self) -> TimeScale:
        return TimeScale(**self.state["scale"])

    def export(self) -> dict[str, Any]:
        return {"version_1": self.state}

    def quantiles(self, matrix: Floats) -> Floats:
        quantiles = np.empty((len(matrix), len(self.levels)))
        for rows in row_chunks(len(matrix), 1000) if len(matrix) else []:
            inputs = self._inputs(matrix[rows])
            members = self._network(
                torch.from_numpy(inputs).expand(self.settings.n_members, -1, -1)
            )
            mean = members.mean(0).numpy()
            placed = self._through_regression(mean, inputs) if self.state["start"] else mean
            quantiles[rows] = placed.astype(np.float32)
        return quantiles

    def _inputs(self, matrix: Floats) -> Floats:
        features = self.state["features"]
        if not matrix.shape[1]:
            return np.zeros((len(matrix), 1))
        if wide := features["reduction"]:
            components = NormalScores(**wide["scores"]).transform(matrix) @ wide["loadings"]
            matrix = np.hstack([matrix[:, wide["kept"]], components])
        scores = NormalScores(**features["scores"]).transform(matrix)
        skews = NormalScores(**features["skews"]).transform(matrix[:, features["curved"]])
        order = np.arange(2, 6)
        phase = (np.clip(scores[:, features["curved"]], -3.5, 3.5) + 3.5) * (np.pi / 7)
        waves = np.cos(phase[:, :, None] * order) * (2 / order) ** 2
        return np.hstack([scores, skews, waves.reshape(len(scores), -1)])

    def _through_regression(self, log_hazards: Floats, inputs: Floats) -> Floats:
        fit = self.state["start"]
        bounded = 2 * np.tanh(inputs[:, fit["leading"]] / 2)
        first, second = np.triu_indices(bounded.shape[1], 1)
        pairs = bounded[:, first] * bounded[:, second]
        location = np.hstack([np.ones((len(inputs), 1)), inputs, pairs])
        variance = ((location @ fit["covariance"]) * location).sum(axis=1)
        width = np.exp(bounded @ fit["spread"]) * np.sqrt(1 + 6 / np.pi**2 * variance)
        deviation = from_log_hazard(log_hazards, fit["log_frailty"]) - fit["pivot"]
        return (location @ fit["location"])[:, None] + width[:, None] * deviation

    @cached_property
    def _network(self) -> QuantileNetwork:
        features, settings = self.state["features"], self.settings
        n_inputs = max(1, len(features["scores"]["knots"]) + 5 * len(features["curved"]))
        with torch.device("cpu"):
            network = QuantileNetwork(settings, n_inputs, torch.Generator())
            members = Members(settings.n_members, torch.Generator())
            network.backbone = stack(_GatedLayer, members, n_inputs, settings)
            return network.loaded(self.state["weights"])


class _GatedLayer(nn.Module):
    def __init__(self, members: Members, n_in: int, settings: Settings) -> None:
        super().__init__()
        self.both = Linear(members, n_in, 2 * settings.width)

    def forward(self, x: Tensor) -> Tensor:
        gate, value = self.both(x).chunk(2, -1)
        return nn.functional.silu(gate) * value
