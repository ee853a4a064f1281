"""R's survival models with the predict methods of pysurvq's own."""

from typing import Any

import numpy as np

from pysurvq._utils.arrays import Floats
from pysurvq._utils.checks import check_choice, check_number
from pysurvq.adapters.common import same_outcomes
from pysurvq.data.frames import as_frame
from pysurvq.data.outcomes import Kind, Outcome
from pysurvq.distributions import Distribution, LinearQuantiles, ProportionalHazards, ResponseAxis
from pysurvq.distributions.cox_posterior import CoxError
from pysurvq.estimator import Cohort, SurvivalEstimator
from pysurvq.nonparametric.curves import baseline_hazard
from rbridge.crq_process import solve_crq
from rbridge.embedded import call_baselines, call_in_r
from rbridge.readings import read_model


class CoxPH(SurvivalEstimator):
    """`survival::coxph`, fitted through rpy2. Predicting needs no R.

    It takes delayed entry and (start, stop] rows. With competing risks it is the cause-specific
    Cox model. Its intervals are robust if weights are sampling weights or subjects repeat.

    Parameters
    ----------
    ties : {"efron", "breslow"}, default "efron"
        How tied events enter the likelihood and the baseline.
    missing : {"error", "impute"}, default "error"
        Whether missing covariates are refused, or imputed from the other covariates.
    weight_type : {"frequency", "sampling"}, optional
        What the weights are, which matters to intervals. By default whole numbers are counts.

    Attributes
    ----------
    coef_ : (p,) array
        A log hazard ratio for each of `encoding_.columns`; 0 for a constant or collinear column.
    cause_models_ : dict
        With competing risks, the model of each cause, which has its own `coef_`.

    Examples
    --------
    >>> from sksurv.datasets import load_whas500
    >>> X, y = load_whas500()
    >>> CoxPH().fit(X[["age", "hr"]], y).coef_.round(3).tolist()
    [0.065, 0.012]
    """

    _takes = (Kind.ENTRY, Kind.CAUSES)

    def __init__(
        self, *, ties: str = "efron", missing: str = "error", weight_type: str | None = None
    ) -> None:
        self.ties = ties
        self.missing = missing
        self.weight_type = weight_type

    def _fit(self, cohort: Cohort) -> None:
        check_choice(self.ties, "ties", ("efron", "breslow"))
        matrix, outcome = cohort.matrix, cohort.outcome
        fit = call_baselines("fit_coxph", matrix, outcome.to_surv(), outcome.weight, self.ties)
        self.coef_: Floats = fit["coefficients"]
        self.means_: Floats = fit["means"]
        log_risk = (matrix - self.means_) @ self.coef_
        self.baseline_ = baseline_hazard(outcome, log_risk, ties=self.ties)
        self.error_ = CoxError.estimate(outcome, log_risk, matrix, ties=self.ties)

    def _distribution(self, matrix: Floats) -> Distribution:
        estimate = ProportionalHazards([self.baseline_], (matrix - self.means_) @ self.coef_)
        return self.error_.attach(estimate, matrix)


class CRQ(SurvivalEstimator):
    """`quantreg::crq`, censored linear quantile regression. Predicting needs no R.

    Every fit runs in a child R process: if that crashes, or runs too long, `fit` raises `RError`.
    It takes neither delayed entry nor competing risks, and gives no intervals.

    Parameters
    ----------
    method : {"Portnoy", "PengHuang"}, default "Portnoy"
        The estimator.
    scale : {"log", "time"}, default "log"
        The scale on which quantiles are linear in the covariates.
    timeout : float, default 600
        The seconds after which a fit is stopped.
    r_libs : str, optional
        The child's `R_LIBS`, for a quantreg outside R's usual libraries.
    missing : {"error", "impute"}, default "error"
        Whether missing covariates are refused, or imputed from the other covariates.

    Attributes
    ----------
    levels_ : (k,) array
        The levels that crq solved for.
    coef_ : (1 + p, k) array
        At each level, the intercept and a coefficient for each of `encoding_.columns`; 0 for a
        constant or collinear column.

    Examples
    --------
    >>> from sksurv.datasets import load_whas500
    >>> X, y = load_whas500()
    >>> X = X[["age", "hr"]]
    >>> CRQ().fit(X, y).predict_quantiles(X, [0.1, 0.25]).shape
    (500, 2)
    """

    def __init__(
        self,
        *,
        method: str = "Portnoy",
        scale: str = "log",
        timeout: float = 600.0,
        r_libs: str | None = None,
        missing: str = "error",
    ) -> None:
        self.method = method
        self.scale = scale
        self.timeout = timeout
        self.r_libs = r_libs
        self.missing = missing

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


class FittedInR:
    """A `coxph`, `crq` or `survreg` fit made through rpy2, for scores and analyses.

    The fit is read once, here, so its training data need not stay in R afterwards.

    Parameters
    ----------
    r_fit : rpy2 object
        The fit, with any splines, strata and weights.

    Attributes
    ----------
    feature_names_in_ : array of str
        The variables on the right side of its formula.

    Examples
    --------
    >>> from rbridge import r_session
    >>> with r_session() as r:
    ...     fit = r.r("survival::coxph(survival::Surv(time, status) ~ age, survival::lung)")
    >>> FittedInR(fit).predict_distribution({"age": [60, 70]}).quantiles(0.5).ravel().tolist()
    [337.0, 288.0]
    """

    def __init__(self, r_fit: Any) -> None:
        self.r_fit = r_fit
        self._read = call_in_r("read_fit", r_fit)
        described = call_baselines("describe_read", self._read)
        self._model = read_model(described["model"])
        self.feature_names_in_ = described["variables"]

    def predict_distribution(self, X: Any) -> Distribution:
        """Predict for new rows.

        Parameters
        ----------
        X : data frame
            It has the variables of the fit's formula.

        Returns
        -------
        Distribution
            Each row's distribution. Those of `coxph` and `survreg` give intervals.
        """
        return self._model.distribution(call_baselines("read_rows", self._read, as_frame(X)))

    def is_training_data(self, outcome: Outcome) -> bool:
        """Tell whether the fit was made from these very outcomes.

        Parameters
        ----------
        outcome : Outcome
            The rows on which it is to be scored.

        Returns
        -------
        bool
            Whether their times and events are those of training, in any order.
        """
        return same_outcomes(self._model.outcome.time, self._model.outcome.event, outcome)
