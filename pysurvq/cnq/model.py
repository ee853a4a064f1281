"""The CNQ estimator."""

from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike

from pysurvq.checks import Floats, as_generator
from pysurvq.cnq.features import Features
from pysurvq.cnq.fitting import fit_network
from pysurvq.cnq.network import QuantileNetwork
from pysurvq.cnq.settings import Settings, resolve
from pysurvq.cnq.start import Start
from pysurvq.distributions import QuantileGrid, TimeScale, row_chunks
from pysurvq.estimator import Cohort
from pysurvq.saving import SavableEstimator
from pysurvq.training import check_device


class CNQ(SavableEstimator):
    """Predicts survival-time quantiles that cannot cross, from right-censored data."""

    def __init__(
        self,
        backbone: str = "auto",
        *,
        loss: str = "portnoy",
        levels: ArrayLike | None = None,
        n_members: int | None = None,
        width: int | None = None,
        depth: int | None = None,
        n_heads: int = 2,
        grid_size: int = 5,
        dropout: float = 0.0,
        learning_rate: float | None = None,
        weight_decay: float | None = None,
        batch_size: int | None = None,
        max_steps: int | None = None,
        patience: int | None = None,
        validation_fraction: float = 0.125,
        weight_truncation: float | None = None,
        device: str = "cpu",
        random_state: Any = None,
    ) -> None:
        self.backbone = backbone
        self.loss = loss
        self.levels = levels
        self.n_members = n_members
        self.width = width
        self.depth = depth
        self.n_heads = n_heads
        self.grid_size = grid_size
        self.dropout = dropout
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.batch_size = batch_size
        self.max_steps = max_steps
        self.patience = patience
        self.validation_fraction = validation_fraction
        self.weight_truncation = weight_truncation
        self.device = device
        self.random_state = random_state

    def _fit(self, cohort: Cohort) -> None:
        self.settings_ = resolve(self.get_params(), *cohort.matrix.shape)
        device, rng = check_device(self.device), as_generator(self.random_state)
        self.features_ = Features.learn(cohort.matrix, curves=self.backbone == "auto")
        network, self.scale_, history, self.start_ = fit_network(
            cohort, self.features_, self.settings_, device, rng
        )
        self.n_steps_, self.best_step_ = history.n_steps, history.best_step
        self._adopt(_weights_of(network))

    def _distribution(self, matrix: Floats) -> QuantileGrid:
        settings = self.settings_
        quantiles = np.empty((len(matrix), len(self.levels_)))
        cells = settings.n_members * max(settings.width, self.features_.size)
        with torch.no_grad():
            for rows in row_chunks(len(matrix), cells) if len(matrix) else []:
                inputs = torch.from_numpy(self.features_.transform(matrix[rows]))
                members = self.network_(inputs.expand(settings.n_members, -1, -1))
                quantiles[rows] = members.mean(0).numpy()
                if self.start_:
                    location, spread = self.start_.locate(inputs.numpy())
                    quantiles[rows] = location[:, None] + spread[:, None] * (quantiles[rows] - self.start_.pivot)
        return QuantileGrid(self.levels_, quantiles, self.max_time_, self.scale_)

    def _export(self) -> dict[str, Any]:
        return {
            "settings": asdict(self.settings_),
            "features": asdict(self.features_),
            "scale": asdict(self.scale_),
            "weights": _weights_of(self.network_),
            "start": self.start_ and asdict(self.start_),
            "n_steps": self.n_steps_,
            "best_step": self.best_step_,
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self.settings_ = Settings(**state["settings"])
        self.features_ = Features(**state["features"])
        self.scale_ = TimeScale(**state["scale"])
        self.start_ = state["start"] and Start(**state["start"])
        self.n_steps_, self.best_step_ = state["n_steps"], state["best_step"]
        self._adopt(state["weights"])

    def _adopt(self, weights: dict[str, Any]) -> None:
        """Predict on the CPU in double precision, so that a row alone equals it in a batch."""
        network = QuantileNetwork(self.settings_, self.features_.size, torch.Generator())
        network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
        self.network_ = network.double().eval().requires_grad_(False)
        self.levels_ = np.array(self.settings_.levels)


def _weights_of(network: QuantileNetwork) -> dict[str, Any]:
    return {name: value.float().cpu().numpy() for name, value in network.state_dict().items()}
