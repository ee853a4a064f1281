"""pycox's DeepSurv and CoxCC, with the network and training of pycox's own examples."""

import math
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from sklearn.preprocessing import StandardScaler

from pysurvq._utils.arrays import Floats
from pysurvq.data.splits import assign_folds
from pysurvq.distributions import Distribution, ProportionalHazards
from pysurvq.estimator import Cohort, SurvivalEstimator
from pysurvq.nonparametric.curves import baseline_hazard


class CoxNetwork(SurvivalEstimator):
    """Two layers of 32 units, stopped early on a fifth of the rows. `model` is pycox's class."""

    def __init__(self, model: str, random_state: int | None = None) -> None:
        self.model = model
        self.random_state = random_state

    def _fit(self, cohort: Cohort) -> None:
        import torchtuples
        from pycox import models

        torch.manual_seed(self.random_state)
        np.random.seed(self.random_state)  # noqa: NPY002  (CoxCC draws its controls from it)
        outcome, rng = cohort.outcome, np.random.default_rng(self.random_state)
        self.scaler_ = StandardScaler().fit(cohort.matrix)
        x = self.scaler_.transform(cohort.matrix).astype(np.float32)
        held_out = assign_folds(outcome.event, cohort.outcome.subject, 5, rng) == 0

        def part(rows: Any) -> Any:
            target = outcome.time[rows].astype(np.float32), outcome.event[rows].astype(np.float32)
            return torchtuples.tuplefy(x[rows], target)

        network = torchtuples.practical.MLPVanilla(
            x.shape[1], [32, 32], 1, batch_norm=True, dropout=0.1, output_bias=False
        )
        self.network_ = getattr(models, self.model)(network, torchtuples.optim.Adam(0.01))
        # CoxCC's batches hold events only, and its validation loss is random, so is averaged.
        samples_controls = self.model == "CoxCC"
        n_rows = (~held_out & (outcome.event | (not samples_controls))).sum()
        with TemporaryDirectory() as folder:
            stop = torchtuples.callbacks.EarlyStopping(file_path=Path(folder, "best.pt"))
            self.network_.fit(
                *part(~held_out),
                batch_size=math.ceil(n_rows / math.ceil(n_rows / 256)),  # no last batch of one row
                epochs=512,
                callbacks=[stop],
                verbose=False,
                val_data=part(held_out).repeat(10 if samples_controls else 1).cat(),
            )
        self.baseline_ = baseline_hazard(outcome, self._log_risk(cohort.matrix), ties="breslow")

    def _distribution(self, matrix: Floats) -> Distribution:
        return ProportionalHazards([self.baseline_], self._log_risk(matrix))

    def _log_risk(self, matrix: Floats) -> Floats:
        x = self.scaler_.transform(matrix).astype(np.float32)
        return self.network_.predict(x)[:, 0].astype(np.float64)
