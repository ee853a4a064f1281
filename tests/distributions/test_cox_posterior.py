"""The error of a Cox fit, against survival's own and against repeated samples."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import rbridge
from pysurvq import surv
from pysurvq.data.outcomes import Kind, as_outcome
from pysurvq.distributions import ProportionalHazards
from pysurvq.distributions.cox_posterior import CoxError
from pysurvq.nonparametric.curves import cox_baselines


def in_r(code):
    with rbridge.r_session() as r:
        return rbridge.from_r(r.r(f"library(survival); local({{{code}}})"))


def predictions(outcome, X, beta, new, stratum=None):
    error = CoxError.estimate(outcome, X @ beta, X, stratum)
    baselines = cox_baselines(outcome, X @ beta, stratum, "efron")
    codes = None if stratum is None else stratum[: len(new)]
    return error.attach(ProportionalHazards(baselines, new @ beta, codes), new)


def spread(distribution, times):
    hazards = [np.log(-np.log(draw.survival(times))) for draw in distribution.draws(64)]
    return np.std(hazards, axis=0)


@pytest.mark.parametrize("ties", ["efron", "breslow"])
@pytest.mark.parametrize(
    ("arguments", "sampled", "clustered"),
    [("", False, False), (", weights = w", True, False), (", cluster = id", False, True)],
)
def test_the_covariance_is_that_of_coxph(ties, arguments, sampled, clustered):
    fit = in_r(f"""
        d <- transform(heart, w = 0.5 + id %% 3, stop = stop + 20 - stop %% 20)
        fit <- coxph(Surv(start, stop, event) ~ age + year + strata(surgery), d,
                     ties = "{ties}", x = TRUE {arguments})
        list(d = d, x = fit$x, score = fit$linear.predictors, var = fit$var)""")
    d = fit["d"]
    y = surv(d["stop"], d["event"], entry=d["start"])
    outcome = as_outcome(y, d["w"] if sampled else None, takes=[Kind.ENTRY])
    if clustered:
        outcome = replace(outcome, subject=d["id"].to_numpy(int))
    stratum = d["surgery"].to_numpy(int)
    error = CoxError.estimate(outcome, fit["score"], fit["x"], stratum, ties=ties)
    assert_allclose(error.covariance, fit["var"], rtol=1e-8)


@pytest.fixture(scope="module")
def lung():
    return in_r("""
        fit <- coxph(Surv(time, status) ~ age + sex, lung, x = TRUE)
        curves <- summary(survfit(fit, lung[1:8, ]), c(30, 100, 300, 600, 800))
        list(x = fit$x, y = fit$y, beta = coef(fit), times = curves$time,
             spread = t(curves$std.err / curves$surv / curves$cumhaz))""")


def test_draws_have_the_standard_errors_of_survfit(lung):
    X, outcome = lung["x"], as_outcome(lung["y"])
    predicted = predictions(outcome, X, lung["beta"], X[:8])
    assert_allclose(spread(predicted, lung["times"]), lung["spread"], rtol=0.08)
    moved = X * [1, 1e6] + [2000, 0]
    far = predictions(outcome, moved, lung["beta"] / [1, 1e6], moved[:8])
    assert_allclose(spread(far, lung["times"]), spread(predicted, lung["times"]), rtol=0.03)


def test_copies_of_a_subject_add_no_evidence_and_counts_do(lung):
    X, y, beta, times = lung["x"], lung["y"], lung["beta"], lung["times"][1:4]
    plain = spread(predictions(as_outcome(y), X, beta, X[:8]), times)
    copies = np.tile(np.arange(len(y)), 4)
    clustered = predictions(as_outcome(y[copies], groups=copies), X[copies], beta, X[:8])
    sampled = predictions(as_outcome(y, np.full(len(y), 4), None, "sampling"), X, beta, X[:8])
    counted = predictions(as_outcome(y, np.full(len(y), 4)), X, beta, X[:8])
    assert_allclose(spread(clustered, times), plain, rtol=0.12)
    assert_allclose(spread(sampled, times), spread(clustered, times), rtol=0.02)
    assert_allclose(spread(counted, times), plain / 2, rtol=0.03)


def test_a_case_cohort_sample_has_the_spread_of_repeated_samples():
    def sample(seed):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=4000)
        time = rng.exponential(50 * np.exp(-0.7 * x))
        kept = (time < 2) | (rng.random(4000) < 0.05)
        time, X = time[kept], x[kept, None]
        weight = np.where(time < 2, 1.0, 20.0)
        outcome = as_outcome(surv(np.minimum(time, 2), time < 2), weight, None, "sampling")
        at_risk = (outcome.time >= outcome.time[outcome.event, None]) * weight
        beta = 0.7
        for _ in range(5):
            shares = at_risk * np.exp(beta * X[:, 0])
            shares /= shares.sum(axis=1, keepdims=True)
            mean = shares @ X[:, 0]
            beta += (X[outcome.event, 0] - mean).sum() / (shares @ X[:, 0] ** 2 - mean**2).sum()
        return predictions(outcome, X, np.array([beta]), np.array([[-1.0], [0.5], [2.0]]))

    samples = [sample(seed) for seed in range(400)]
    real = np.std([np.log(-np.log(each.survival(1.9))) for each in samples], axis=0)
    claimed = np.mean([spread(each, 1.9) for each in samples[:20]], axis=0)
    assert_allclose(claimed, real, rtol=0.18)


def test_a_draw_is_the_same_for_any_rows_and_after_saving(lung):
    X, stratum = lung["x"][:, :1], lung["x"][:, 1].astype(int) - 1
    predicted = predictions(as_outcome(lung["y"]), X, np.array([0.02]), X[:20], stratum)
    restored = CoxError.from_state(predicted.posterior.error.state())
    again = pickle.loads(pickle.dumps(restored.attach(predicted.posterior.estimate, X[:20])))
    for whole, part in zip(predicted.draws(3), again[[6, 2]].draws(3), strict=True):
        assert_allclose(part.survival(300), whole.survival(300)[[6, 2]])


def test_no_covariate_a_constant_one_and_a_stratum_without_events(lung):
    outcome = as_outcome(lung["y"])
    stratum = (~outcome.event & (np.arange(len(outcome)) % 2 == 0)).astype(int)
    spreads = []
    for X in (np.empty((len(outcome), 0)), np.full((len(outcome), 1), 0.1)):
        predicted = predictions(outcome, X, np.zeros(X.shape[1]), X[:3], stratum)
        assert all(draw[[2]].survival(300) == 1 for draw in predicted.draws(2))
        spreads.append(spread(predicted[:1], 300).item())
    n_events = (outcome.event & (outcome.time <= 300)).sum()
    assert_allclose(spreads, n_events**-0.5, rtol=0.08)
