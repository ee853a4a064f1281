"""The peers that run in R, through the functions of peers.R."""

from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from pysurvq._utils.arrays import Floats
from pysurvq.distributions import Curves, Distribution, ProportionalHazards
from pysurvq.estimator import Cohort, SurvivalEstimator
from pysurvq.nonparametric.curves import baseline_hazard
from rbridge import FittedInR, from_r, r_session, to_r


class Survreg(SurvivalEstimator):
    """`survival::survreg` with its default, a Weibull."""

    def _fit(self, cohort: Cohort) -> None:
        outcome = cohort.outcome
        fit = call_r("fit_survreg", _named(cohort.matrix), outcome.time, outcome.event)
        self.fit_ = FittedInR(fit)

    def _distribution(self, matrix: Floats) -> Distribution:
        return self.fit_.predict_distribution(_named(matrix))


class PenalisedCox(SurvivalEstimator):
    """A Cox model of "glmnet", with its `alpha`, or mgcv's "gam"."""

    def __init__(
        self, package: str, alpha: float | None = None, random_state: int | None = None
    ) -> None:
        self.package = package
        self.alpha = alpha
        self.random_state = random_state

    def _fit(self, cohort: Cohort) -> None:
        data = cohort.matrix, cohort.outcome.time, cohort.outcome.event
        settings = [] if self.alpha is None else [self.alpha]
        self.fit_ = call_r(f"fit_{self.package}", *data, self.random_state, *settings)
        self.baseline_ = baseline_hazard(cohort.outcome, self._log_risk(cohort.matrix))

    def _distribution(self, matrix: Floats) -> Distribution:
        return ProportionalHazards([self.baseline_], self._log_risk(matrix))

    def _log_risk(self, matrix: Floats) -> Floats:
        return from_r(call_r(f"score_{self.package}", self.fit_, matrix))


class RForest(SurvivalEstimator):
    """The survival forest of "grf" or "rfsrc", on one thread."""

    def __init__(self, package: str, random_state: int | None = None) -> None:
        self.package = package
        self.random_state = random_state

    def _fit(self, cohort: Cohort) -> None:
        data = cohort.matrix, cohort.outcome.time, cohort.outcome.event
        self.fit_ = call_r(f"fit_{self.package}", *data, self.random_state, 1)

    def _distribution(self, matrix: Floats) -> Distribution:
        curves = from_r(call_r(f"predict_{self.package}", self.fit_, matrix, 1))
        return Curves(curves["times"], curves["survival"], self.max_time_)


def call_r(function: str, *arguments: Any) -> Any:
    with r_session():
        return _functions()[function](*map(to_r, arguments))


@cache
def _functions() -> Any:
    with r_session() as r:
        functions = r.baseenv["new.env"]()
        r.baseenv["sys.source"](str(Path(__file__).with_name("peers.R")), functions)
        return functions


def _named(matrix: Floats) -> pd.DataFrame:
    return pd.DataFrame(matrix).add_prefix("x")
