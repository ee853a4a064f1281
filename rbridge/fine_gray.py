"""Fine and Gray's regression for competing risks. The formulas are in docs/other-models.md."""

import warnings
from typing import Any

import numpy as np
from scipy.optimize import minimize

from pysurvq._utils.arrays import Floats, ratio
from pysurvq.data.outcomes import Kind, Outcome
from pysurvq.distributions import Distribution, ProportionalHazards
from pysurvq.distributions.by_cause import ByCause
from pysurvq.estimator import Cohort, SurvivalEstimator
from pysurvq.nonparametric.censoring import censoring_curve
from pysurvq.nonparametric.curves import StepCurve
from pysurvq.nonparametric.risk_sets import RiskSets


class FineGray(SurvivalEstimator):
    """Fine and Gray's model of each cause's cumulative incidence.

    It gives the estimates of `survival::finegray` and `coxph(ties = "breslow")`. Those repeat a
    row for every later censoring time; this takes time in proportion to the rows, and needs no R.
    The causes' incidences need not add up, so each prediction needs a `cause`.

    Parameters
    ----------
    missing : {"error", "impute"}, default "error"
        Whether missing covariates are refused, or imputed from the other covariates.

    Attributes
    ----------
    cause_models_ : dict
        For each cause, a model whose `coef_` has a log subdistribution hazard ratio for each of
        `encoding_.columns`.

    Examples
    --------
    >>> import numpy as np
    >>> import pysurvq as sq
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 2))
    >>> y = sq.surv(rng.exponential(size=200), rng.choice(["no", "a", "b"], 200), censored="no")
    >>> FineGray().fit(X, y).predict_incidence(X, [0.5, 1], cause="a").shape
    (200, 2)
    """

    _takes = (Kind.CAUSES,)

    def __init__(self, *, missing: str = "error") -> None:
        self.missing = missing

    def _fit(self, cohort: Cohort) -> None:
        raise ValueError("Fine-Gray needs an outcome with competing risks. Without, use coxph.")

    def _fit_cause(self, cohort: Cohort, cause: Any) -> None:
        self.means_, scale = cohort.matrix.mean(axis=0), cohort.matrix.std(axis=0)
        scale *= np.ptp(cohort.matrix, axis=0) > 0
        likelihood = _Likelihood(cohort.outcome, cause, ratio(cohort.matrix - self.means_, scale))
        coefficients = likelihood.maximise()
        self.coef_ = ratio(coefficients, scale)
        steps = likelihood.terms(coefficients)[1]
        self.baseline_ = StepCurve(likelihood.sets.times, np.cumsum(steps), 0.0)

    def _distribution(self, matrix: Floats) -> Distribution:
        return ProportionalHazards([self.baseline_], (matrix - self.means_) @ self.coef_)

    def _predict(self, X: Any) -> Distribution:
        matrix = self.encoding_.transform(X, type(self).__name__)
        parts = (model._distribution(matrix) for model in self.cause_models_.values())
        return ByCause(tuple(self.causes_), tuple(parts))


class _Likelihood:
    """A Cox likelihood in which a row stays at risk after a competing event.

    After one at Y, its weight is G(t-) / G(Y-). That is a product of a time's part and a row's, so
    every sum over a risk set is a cumulative sum.
    """

    def __init__(self, outcome: Outcome, cause: Any, design: Floats) -> None:
        self.sets, self.design, self.weight = RiskSets.of(outcome), design, outcome.weight
        own = outcome.of_cause(cause).event
        self.observed = outcome.weight * own
        self.events = self.sets.leaving(self.observed)
        self.uncensored = censoring_curve(outcome).before(self.sets.times)
        competing = (outcome.event & ~own).astype(np.float64)
        self.carried = ratio(competing, self.uncensored[self.sets.last])

    def maximise(self) -> Floats:
        start = np.zeros(self.design.shape[1])
        if not len(start):
            return start
        options = {"gtol": 1e-7, "maxiter": 100}
        fit = minimize(
            self._loss, start, method="trust-ncg", jac=True, hess=self._curvature, options=options
        )
        if np.abs(fit.jac).max() > 1e-5:
            warnings.warn(
                "Fine-Gray did not converge; a coefficient may be infinite.", stacklevel=2
            )
        return np.asarray(fit.x)

    def terms(self, coefficients: Floats) -> tuple[Floats, Floats, Floats]:
        """Each row's weighted risk, the steps of the baseline, and each row's expected events."""
        risk = self.weight * np.exp(self.design @ coefficients)
        steps = ratio(self.events, self._at_risk(risk[:, None])[:, 0])
        later = self.uncensored * steps
        later = later.sum() - np.cumsum(later)
        hazard = self.sets.while_at_risk(steps) + self.carried * later[self.sets.last]
        return risk, steps, risk * hazard

    def _loss(self, coefficients: Floats) -> tuple[float, Floats]:
        _, steps, expected = self.terms(coefficients)
        jumps = self.events > 0
        value = self.observed @ self.design @ coefficients
        value += self.events[jumps] @ np.log(steps[jumps] / self.events[jumps])
        total = self.events.sum()
        return -value / total, (expected - self.observed) @ self.design / total

    def _curvature(self, coefficients: Floats) -> Floats:
        risk, steps, expected = self.terms(coefficients)
        means = self._at_risk(risk[:, None] * self.design) * ratio(steps, self.events)[:, None]
        squares = (self.design.T * expected) @ self.design
        return (squares - (means.T * self.events) @ means) / self.events.sum()

    def _at_risk(self, values: Floats) -> Floats:
        leaving = self.sets.leaving(values * self.carried[:, None])
        earlier = np.cumsum(leaving, axis=0) - leaving
        return self.sets.at_risk(values) + self.uncensored[:, None] * earlier
