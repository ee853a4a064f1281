"""R's survival models with the predict methods of pysurvq's own."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pysurvq._utils.arrays import Floats
from pysurvq._utils.checks import check_choice, check_number
from pysurvq.data.covariates import as_frame
from pysurvq.distributions import Distribution, LinearQuantiles, ProportionalHazards, ResponseAxis
from pysurvq.estimator import Cohort, SurvivalEstimator
from rbridge.crq_process import solve_crq
from rbridge.embedded import call_baselines
from rbridge.readings import cox_baselines, read_distribution


class CoxPH(SurvivalEstimator):
    """`survival::coxph`, fitted through rpy2. Predicting needs no R.

    `ties` is "efron" or "breslow". After fitting, `coef_` has a log hazard ratio for each of
    `encoding_.columns`; that of a constant or collinear column is 0.
    """

    def __init__(self, *, ties: str = "efron") -> None:
        self.ties = ties

    def _fit(self, cohort: Cohort) -> None:
        check_choice(self.ties, "ties", ("efron", "breslow"))
        outcome = cohort.outcome
        fit = call_baselines(
            "fit_coxph", cohort.matrix, outcome.time, outcome.event, outcome.weight, self.ties
        )
        self.coef_: Floats = fit["coefficients"]
        self.means_: Floats = fit["means"]
        (self.baseline_,) = cox_baselines(fit["training"])

    def _distribution(self, matrix: Floats) -> Distribution:
        return ProportionalHazards([self.baseline_], (matrix - self.means_) @ self.coef_)


class CRQ(SurvivalEstimator):
    """`quantreg::crq`, censored linear quantile regression. Predicting needs no R.

    `method` is "Portnoy" or "PengHuang", and `scale` is "log" or "time". Every fit runs in a
    child R process: if that crashes, or runs past `timeout` seconds, `fit` raises `RError`.
    `r_libs` sets the child's `R_LIBS`, for a quantreg outside R's usual libraries.

    After fitting, column k of `coef_` has the intercept and then a coefficient for each of
    `encoding_.columns` at `levels_[k]`; that of a constant or collinear column is 0.
    """

    def __init__(
        self,
        *,
        method: str = "Portnoy",
        scale: str = "log",
        timeout: float = 600.0,
        r_libs: str | None = None,
    ) -> None:
        self.method = method
        self.scale = scale
        self.timeout = timeout
        self.r_libs = r_libs

    def _fit(self, cohort: Cohort) -> None:
        check_choice(self.method, "method", ("Portnoy", "PengHuang"))
        check_choice(self.scale, "scale", ("log", "time"))
        timeout = check_number(self.timeout, "timeout", positive=True)
        outcome = cohort.outcome
        self.axis_ = ResponseAxis.of(outcome.time, logged=self.scale == "log")
        response = self.axis_.from_time(outcome.time)
        table = np.column_stack([response, outcome.event, outcome.weight, cohort.matrix])
        self.levels_, self.coef_ = solve_crq(table, self.method, timeout, self.r_libs)

    def _distribution(self, matrix: Floats) -> Distribution:
        design = np.column_stack([np.ones(len(matrix)), matrix])
        return LinearQuantiles(design, self.levels_, self.coef_, self.axis_)


@dataclass(frozen=True)
class FittedInR:
    """A `coxph`, `crq` or `survreg` fit made through rpy2, for scores and analyses."""

    r_fit: Any

    def __post_init__(self) -> None:
        call_baselines("check_fit", self.r_fit)

    def predict_distribution(self, X: Any) -> Distribution:
        """Predict for a data frame that has the variables of the fit's formula."""
        return read_distribution(call_baselines("read_fit", self.r_fit, as_frame(X)))
