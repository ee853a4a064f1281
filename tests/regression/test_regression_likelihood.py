"""The likelihood and Newton's method, against flexsurv, finite differences and real refits."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from rpy2 import robjects
from scipy.optimize import approx_fprime

import pysurvq as sq
from pysurvq.data.outcomes import as_outcome
from pysurvq.regression.likelihood import Likelihood
from pysurvq.regression.link import USUAL_FRAILTY, from_log_hazard
from pysurvq.regression.newton import maximise, without_each_fold
from pysurvq.regression.normal_scores import NormalScores
from pysurvq.regression.spline import TimeSpline
from pysurvq.regression.terms import Terms, bounded
from pysurvq.regression.time_axis import Intervals

NO_SKEWS = NormalScores(np.zeros((2, 2)), np.zeros((2, 2)))
FRAILTY = 1.5


class FixedPrior:
    def __init__(self, variances):
        self.variances = variances

    def update(self, information, target):
        pass


def draw(n, *, coarse=False, entry=False):
    """Burr times, which the model holds exactly when its axis is log time."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n, 2))
    z = from_log_hazard(np.log(rng.exponential(size=n)), np.log(FRAILTY))
    failure = (0.3 + x @ [0.5, -0.4] + z * np.exp(0.2 * bounded(x[:, 0]))) / 1.5
    end = np.round(2 * rng.normal(1, 0.8, n)) / 2
    entered = np.round(2 * rng.normal(-2, 1, n)) / 2 if entry else np.full(n, -np.inf)
    lower, upper = failure, failure
    if coarse:
        lower = np.floor(2 * failure) / 2
        upper = lower + 0.5
    event, seen = failure <= end, np.minimum(failure, end) > entered
    intervals = Intervals(
        np.where(event, lower, end), np.where(event, upper, np.inf), entered if entry else None
    )
    return x[seen], intervals[seen]


def likelihood_of(x, intervals, *, knots=(), varying=(), weight=1.0):
    terms = Terms(TimeSpline(0.0, np.array(knots)), NO_SKEWS, False, np.arange(2))
    terms = terms.adding(spread=np.arange(1), varying=np.array(varying, dtype=np.intp))
    outcome = as_outcome(sq.surv(np.ones(len(x)), np.isfinite(intervals.upper)))
    outcome = replace(outcome, weight=outcome.weight * weight)
    return Likelihood(terms, terms.regressors(x, np.zeros(len(x))), intervals, outcome)


def fitted(likelihood, variance=1e12):
    size = likelihood.terms.size
    prior = FixedPrior(np.full(size, variance))
    return maximise(
        likelihood.expand, prior, np.zeros(size), dispersion=1, max_steps=60, tolerance=1e-12
    )


# The model's equations as a distribution of flexsurv's, which finds its maximum numerically.
FLEXSURV = """function(x1, x2, b, lower, upper, entry) {
  z <- function(t, slope, mu, sigma) (slope * log(t) - mu) / sigma
  p <- function(q, slope, mu, sigma, theta) {
    1 - (1 + theta * exp(z(q, slope, mu, sigma)))^(-1 / theta)
  }
  d <- function(x, slope, mu, sigma, theta, log = FALSE) {
    odds <- exp(z(x, slope, mu, sigma))
    density <- odds * slope / (sigma * x) * (1 + theta * odds)^(-1 / theta - 1)
    if (log) base::log(density) else density
  }
  burr <- list(
    name = "burr", pars = c("slope", "mu", "sigma", "theta"), location = "mu",
    transforms = c(log, identity, log, log), inv.transforms = c(exp, identity, exp, exp)
  )
  y <- if (any(entry > 0)) {
    survival::Surv(entry, lower, is.finite(upper))
  } else {
    survival::Surv(lower, ifelse(is.finite(upper), upper, NA), type = "interval2")
  }
  fit <- suppressMessages(flexsurv::flexsurvreg(
    y ~ x1 + x2, data = data.frame(x1, x2, b), anc = list(sigma = ~b), dist = burr,
    dfns = list(d = d, p = p), inits = c(1, 0, 1, 1), fixedpars = 3,
    control = list(reltol = 1e-14, maxit = 1000)
  ))
  order <- c(1, 2, 5, 6, 7, 4)
  list(fit$res.t[order, "est"], fit$res.t[order, "se"], fit$loglik)
}"""


@pytest.mark.parametrize("form", [{}, {"coarse": True}, {"entry": True}], ids=str)
def test_with_nothing_shrunk_the_fit_is_flexsurvs(form):
    x, intervals = draw(1500, **form)
    entry = np.full(len(x), -np.inf) if intervals.entry is None else intervals.entry
    columns = (*x.T, bounded(x[:, 0]), *np.exp([intervals.lower, intervals.upper, entry]))
    answer = robjects.r(FLEXSURV)(*map(robjects.FloatVector, columns))
    estimates, errors, value = map(np.array, answer)

    coefficients, at_mode = fitted(likelihood_of(x, intervals))
    coefficients[-1] += np.log(USUAL_FRAILTY)
    assert_allclose(coefficients, estimates, atol=2e-3)
    # A density of time is that of log time over the time.
    exact = intervals.lower[intervals.lower == intervals.upper]
    assert at_mode.value - exact.sum() == pytest.approx(value[0], abs=1e-3)
    assert_allclose(np.sqrt(np.diag(np.linalg.inv(at_mode.information))), errors, rtol=0.12)


@pytest.mark.parametrize("coarse", [False, True])
@pytest.mark.parametrize("entry", [False, True])
def test_the_score_is_the_gradient_of_the_likelihood(coarse, entry):
    x, intervals = draw(80, coarse=coarse, entry=entry)
    weight = np.random.default_rng(1).uniform(0.5, 2, len(x))
    likelihood = likelihood_of(x, intervals, knots=[-0.7, 0.4], varying=[0, 1], weight=weight)
    at = np.random.default_rng(2).normal(0, 0.2, likelihood.terms.size)
    numerical = approx_fprime(at, lambda b: likelihood.expand(b).value, 1e-7)
    assert_allclose(likelihood.expand(at).score, numerical, atol=1e-3)


@pytest.mark.parametrize("form", [{}, {"coarse": True}, {"entry": True}], ids=str)
def test_the_information_is_the_curvature_at_the_truth(form):
    likelihood = likelihood_of(*draw(40_000, **form))
    truth = np.array([np.log(1.5), 0.3, 0.5, -0.4, 0.2, np.log(FRAILTY / USUAL_FRAILTY)])
    curvature = -approx_fprime(truth, lambda b: likelihood.expand(b).score, 1e-6)
    # For wide intervals the formula is an approximation, which errs toward less information.
    rtol = 0.07 if "coarse" in form else 0
    assert_allclose(likelihood.expand(truth).information, curvature, rtol, atol=0.02 * 40_000)


def test_one_newton_step_stands_in_for_a_refit_without_each_fold():
    x, intervals = draw(2000)
    form = {"knots": [-0.7, 0.4]}
    likelihood = likelihood_of(x, intervals, **form)
    coefficients, at_mode = fitted(likelihood, variance=0.25)
    scores = np.array([likelihood.scores(coefficients)[:, k::8].sum(axis=1) for k in range(8)])
    penalty = np.full(len(coefficients), 4.0)
    stepped = without_each_fold(coefficients, scores, at_mode.information, penalty)
    kept = (np.arange(len(x)) % 8 != fold for fold in range(8))
    refits = np.array([fitted(likelihood_of(x[k], intervals[k], **form), 0.25)[0] for k in kept])
    assert np.linalg.norm(stepped - refits) < 0.2 * np.linalg.norm(coefficients - refits)


def test_the_link_inverts_the_cumulative_hazard():
    z = np.linspace(-20, 20, 9)
    log_hazard = np.log(np.log1p(0.3 * np.exp(z)) / 0.3)
    assert_allclose(from_log_hazard(log_hazard, np.log(0.3)), z, atol=1e-9)
