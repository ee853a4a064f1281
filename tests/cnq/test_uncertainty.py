"""Intervals against known truth and R's survival, and the summary that reports them."""

import numpy as np
import pandas as pd
import pytest
from hazards import censored, draw
from numpy.testing import assert_allclose
from rpy2 import robjects

import pysurvq as sq


@pytest.mark.parametrize("design", ["weibull", "gamma", "linear_hazard"])
def test_intervals_cover_the_true_quantiles(design):
    covered = []
    for seed in range(8):
        drawn = sq.simulate.cohort(design, 500, random_state=seed)
        model, test = sq.CNQ(random_state=0).fit(drawn.X[:400], drawn.y[:400]), drawn[400:]
        _, lower, upper = model.predict_quantiles(test.X, [0.1, 0.5], confidence=0.95)
        true = test.truth.quantiles([0.1, 0.5])
        covered.append(np.where(true < model.max_time_, (lower <= true) & (true <= upper), np.nan))
    assert 0.92 < np.nanmean(covered) < 0.995
    assert np.nanmean(covered, axis=(0, 1)).min() > 0.85


def test_where_a_cox_model_is_right_intervals_are_little_wider_than_its_own():
    cox_width = robjects.r(
        """function(x, time, event) {
          data <- data.frame(matrix(x, ncol = 5))
          fit <- survival::coxph(survival::Surv(time, event) ~ ., data)
          at <- summary(survival::survfit(fit, data[1:100, ], conf.type = "log-log"), times = 3)
          mean(at$upper - at$lower)
        }"""
    )
    ratios = []
    for seed in range(4):
        X, y, _ = draw(lambda x: -2 + 0.6 * x[0] - 0.4 * x[1], 1000, 5, seed)
        _, lower, upper = sq.CNQ().fit(X, y).predict_survival(X[:100], 3, confidence=0.95)
        columns = map(robjects.FloatVector, (X.T.ravel(), y["time"], y["event"]))
        ratios.append((upper - lower).mean() / cox_width(*columns)[0])
    assert 0.8 < np.mean(ratios) < 1.3


def test_rows_of_one_subject_do_not_narrow_the_intervals():
    X, y, _ = draw(lambda x: -2 + 0.6 * x[0], 300, 2)
    rows = np.repeat(np.arange(300), 4)
    jittered = X[rows] + np.random.default_rng(0).normal(0, 0.01, (1200, 2))
    widths = [
        np.diff(model.predict_survival(X, 3, confidence=0.95)[1:], axis=0).mean()
        for model in (sq.CNQ().fit(X, y), sq.CNQ().fit(jittered, y[rows], groups=rows))
    ]
    assert widths[1] == pytest.approx(widths[0], rel=0.15)


def test_the_summary_gives_hazard_ratios_in_the_users_names():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"age (years)": rng.uniform(40, 80, 4000), "stage": rng.choice(["I", "II", "III"], 4000)}
    )
    log_hazard = 0.03 * (X["age (years)"] - 60) + X["stage"].map({"I": -2, "II": -1.7, "III": -1})
    summary = sq.CNQ().fit(X, censored(rng.exponential(np.exp(-log_hazard)), rng)).summary()
    effects, true = summary.effects, np.exp([0.6, 0.3, 1])
    assert effects["variable"].tolist() == ["age (years)", "stage", "stage"]
    assert effects[["value", "reference"]][1:].to_numpy().tolist() == [["II", "I"], ["III", "I"]]
    assert_allclose(effects["ratio"], true, rtol=0.12)
    assert ((effects["lower"] < true) & (true < effects["upper"])).all()
    assert "first: stage, age (years)" in " ".join(str(summary).split())


def test_the_summary_refuses_what_it_cannot_give():
    X, y, _ = draw(lambda x: -2 + x[0], 100, 1)
    with pytest.raises(ValueError, match="`time` is 99"):
        sq.CNQ().fit(X, y).summary(time=99)
    with pytest.raises(sq.NoDrawsError, match="ipcw"):
        sq.CNQ(loss="ipcw", max_steps=10).fit(X, y).summary()


def test_a_model_with_no_covariates_has_a_summary_with_no_effects():
    _, y, _ = draw(lambda x: -2 + x[0], 100, 1)
    assert sq.CNQ().fit(np.empty((100, 0)), y).summary().effects.empty
