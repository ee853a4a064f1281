"""Censoring that depends on the covariates."""

import numpy as np
import pandas as pd
import pytest
from exponential_truth import draw, draw_uneven, exponential
from lifelines import CoxPHFitter
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sksurv.linear_model import CoxPHSurvivalAnalysis

from pysurvq import compare_models, surv, tune, validate_models

X, Y, LOG_RATE = draw_uneven(2000, 0)
COX = CoxPHSurvivalAnalysis()


@pytest.mark.parametrize("seed", range(3))
def test_the_true_distribution_ranks_first(seed):
    X, y, log_rate = draw_uneven(2000, seed)
    models = {"truth": exponential(log_rate), "untreated": exponential(np.log(0.25) + X[:, 0] / 2)}
    result = validate_models(models, None, y)
    assert result.summary()["model"][0] == "truth"
    assert (result.gaps()["lower"] > 0).all()
    assert (result.gaps("ibs")["estimate"] > 0).all()
    assert "strata" in result.weights
    assert result.time < 2.5
    plain = validate_models(models, None, y, censoring="kaplan-meier")
    assert plain.summary()["model"][0] != "truth"
    assert "as asked" in str(plain)


def test_the_truth_ranks_first_when_the_date_of_entry_decides_follow_up():
    rng = np.random.default_rng(0)
    year, x = rng.uniform(0, 6, 3000), rng.normal(size=3000)
    log_rate = -1 + 0.5 * x - 0.3 * year
    failure, end = rng.exponential(np.exp(-log_rate)), 6.2 - year
    y = surv(np.minimum(failure, end), failure <= end)
    models = {"truth": exponential(log_rate), "no trend": exponential(-1.6 + 0.5 * x)}
    result = validate_models(models, None, y)
    assert result.summary()["model"][0] == "truth"
    assert (result.gaps()["lower"] > 0).all()
    levels = result.levels.query("model == 'truth'")
    assert_allclose(levels["observed"], levels["expected"], atol=0.025)


def test_a_comparison_and_a_search_choose_the_right_model():
    models, settings = {"right": COX, "without": COX}, {"n_folds": 3, "random_state": 0}
    result = compare_models(models, X, Y, covariates={"without": [0]}, **settings)
    assert result.summary()["model"][0] == "right"
    assert tune(COX, X, Y, {"alpha": [400, 0]}, **settings).best_params_ == {"alpha": 0}


def test_the_measures_at_a_time_are_those_without_censoring():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(15_000, 2))
    failure = rng.exponential(np.exp(1 - X @ [0.7, 0.7]))
    censoring = rng.exponential(np.exp(1.2 - 0.8 * X[:, 1].clip(max=1)))
    model, settings = (
        exponential(X[:, 0] * 0.7 - 0.8),
        {"time": 1.2, "horizon": 1.2, "n_bootstrap": 0},
    )
    y, names = (
        surv(np.minimum(failure, censoring), failure <= censoring),
        ["observed_expected", "brier", "auc", "uno", "pinball"],
    )
    full, weighted, plain = (
        validate_models(model, None, each, censoring=choice, **settings).summary().loc[0, names]
        for each, choice in [(surv(failure, failure > 0), X), (y, X), (y, "kaplan-meier")]
    )
    assert_allclose(weighted.astype(float), full.astype(float), rtol=0.015)
    assert abs(plain["observed_expected"] / full["observed_expected"] - 1) > 0.03


def test_independent_censoring_gets_kaplan_meier_weights():
    for seed in range(5):
        X, y = draw(400, seed, tied=seed % 2)
        model, table = (
            exponential(X[:, 0]),
            np.c_[X, np.random.default_rng(seed).normal(size=(400, 300))],
        )
        results = [
            validate_models(model, None, y, censoring=each, n_bootstrap=0)
            for each in (table, "kaplan-meier")
        ]
        assert_frame_equal(results[0].scores, results[1].scores)


def test_the_order_of_rows_and_the_kind_of_column_do_not_matter():
    table = pd.DataFrame({"x": X[:, 0], "arm": np.where(X[:, 1], "new", "old"), "gaps": np.nan})
    order = np.random.default_rng(0).permutation(len(Y))
    coded = validate_models(exponential(LOG_RATE), None, Y, censoring=X)
    named = validate_models(
        exponential(LOG_RATE[order]), None, Y[order], censoring=table.iloc[order]
    )
    assert_frame_equal(coded.scores, named.scores, atol=1e-6)


def test_a_time_that_one_group_never_reaches_is_said_to_describe_the_other():
    with pytest.warns(UserWarning, match="The measures at that time describe the others"):
        result = validate_models(exponential(LOG_RATE), None, Y, time=4, censoring=X)
    old = X[:, 1] == 0
    alone = validate_models(exponential(LOG_RATE[old]), None, Y[old], time=4)
    names = ["auc", "brier", "observed_expected"]
    assert_allclose(*(each.summary().loc[0, names].astype(float) for each in (result, alone)))


def test_outcome_columns_in_the_frame_never_reach_the_censoring_model():
    X, y = draw(400, 0)
    data = pd.DataFrame({"x": X[:, 0], "time": y["time"], "event": y["event"]})
    cox = CoxPHFitter().fit(data[:200], "time", "event")
    assert "not found to depend" in validate_models(cox, data[200:], y[200:]).weights


@pytest.mark.parametrize(
    ("censoring", "message"), [("cox", "must be one of"), (X[:5], "has 5 rows")]
)
def test_a_wrong_choice_is_named(censoring, message):
    with pytest.raises(ValueError, match=f"`censoring` {message}"):
        validate_models(exponential(LOG_RATE), None, Y, censoring=censoring)
