"""The CNQ estimator."""

from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pysurvq._utils.arrays import Floats
from pysurvq._utils.checks import as_generator
from pysurvq.cnq.fitting import fit_predictor
from pysurvq.cnq.predictor import Predictor
from pysurvq.cnq.settings import resolve
from pysurvq.distributions import QuantileGrid
from pysurvq.estimator import Cohort
from pysurvq.estimator.saving import SavableEstimator
from pysurvq.estimator.training import check_device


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
        settings = resolve(self.get_params(), *cohort.matrix.shape)
        device, rng = check_device(self.device), as_generator(self.random_state)
        predictor, history = fit_predictor(cohort, settings, device, rng)
        self._adopt(predictor, history.n_steps, history.best_step)

    def _distribution(self, matrix: Floats) -> QuantileGrid:
        quantiles = self.predictor_.quantiles(matrix)
        return QuantileGrid(self.levels_, quantiles, self.max_time_, self.predictor_.scale)

    def _export(self) -> dict[str, Any]:
        return {**asdict(self.predictor_), "n_steps": self.n_steps_, "best_step": self.best_step_}

    def _restore(self, state: dict[str, Any]) -> None:
        self._adopt(Predictor.restore(state), state["n_steps"], state["best_step"])

    def _adopt(self, predictor: Predictor, n_steps: int, best_step: int) -> None:
        self.predictor_, self.n_steps_, self.best_step_ = predictor, n_steps, best_step
        self.settings_, self.levels_ = predictor.settings, np.array(predictor.settings.levels)
