"""XGBoost's Cox model, the fastest flexible peer."""

import numpy as np
import torch

from pysurvq._utils.arrays import Floats
from pysurvq.data.splits import assign_folds
from pysurvq.distributions import Distribution, ProportionalHazards
from pysurvq.estimator import Cohort, SurvivalEstimator
from pysurvq.nonparametric.curves import baseline_hazard


class BoostedCox(SurvivalEstimator):
    """Trees of depth 3 at a rate of 0.1, stopped early on a fifth of the rows."""

    def __init__(self, random_state: int | None = None) -> None:
        self.random_state = random_state

    def _fit(self, cohort: Cohort) -> None:
        from xgboost import XGBRegressor

        outcome, rng = cohort.outcome, np.random.default_rng(self.random_state)
        held_out = assign_folds(outcome.event, outcome.subject, 5, rng) == 0
        x, label = cohort.matrix, np.where(outcome.event, outcome.time, -outcome.time)
        self.model_ = XGBRegressor(
            objective="survival:cox",
            n_estimators=2000,
            max_depth=3,
            learning_rate=0.1,
            early_stopping_rounds=20,
            n_jobs=torch.get_num_threads(),
        )
        validation = [(x[held_out], label[held_out])]
        self.model_.fit(x[~held_out], label[~held_out], eval_set=validation, verbose=False)
        self.baseline_ = baseline_hazard(outcome, self._log_risk(x))

    def _distribution(self, matrix: Floats) -> Distribution:
        return ProportionalHazards([self.baseline_], self._log_risk(matrix))

    def _log_risk(self, matrix: Floats) -> Floats:
        return self.model_.predict(matrix, output_margin=True).astype(np.float64)
