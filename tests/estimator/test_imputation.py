"""Both models with `missing="impute"`, against a known truth."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pysurvq as sq
from pysurvq.distributions.average import mean_survival_interval


def cohort(n, seed):
    """The hazard rises with a, which is missing at random given b, and with c."""
    rng = np.random.default_rng(seed)
    b, c, rest = rng.normal(size=(3, n))
    a = 0.6 * b + 0.8 * rest
    time, censoring = rng.exponential(np.exp(-a - 0.5 * c) / 0.15), rng.uniform(2, 8, n)
    X = pd.DataFrame({"a": np.where(rng.random(n) < 0.35 + 0.25 * np.tanh(b), np.nan, a)})
    return X.assign(b=b, c=c), sq.surv(np.minimum(time, censoring), time <= censoring)


def true_survival(X, time):
    nodes, weights = np.polynomial.hermite_e.hermegauss(30)
    a, b, c = X.to_numpy().T[..., None]
    a = np.where(np.isnan(a), 0.6 * b + 0.8 * nodes, a)
    return np.exp(-0.15 * time * np.exp(a + 0.5 * c)) @ weights / weights.sum()


@pytest.fixture(scope="module")
def model(kind):
    return kind(missing="impute", random_state=0).fit(*cohort(4000, 0))


def test_predictions_approach_the_truth_given_what_is_known(kind, model):
    X, _ = cohort(500, 1)
    small = kind(missing="impute", random_state=0).fit(*cohort(200, 0))
    errors = [np.abs(m.predict_survival(X, 3)[:, 0] - true_survival(X, 3)) for m in (small, model)]
    for rows in X["a"].isna(), X["a"].notna():
        assert errors[1][rows].mean() < min(0.03, errors[0][rows].mean())


def test_less_knowledge_widens_the_distribution_and_the_interval(model):
    X = pd.DataFrame({"a": [0.6, np.nan], "b": 1.0, "c": 1.0})
    early, late = model.predict_quantiles(X, [0.1, 0.7]).T
    assert late[1] / early[1] > 1.15 * late[0] / early[0]
    _, lower, upper = model.predict_survival(X, 2, confidence=0.95)
    assert upper[1] - lower[1] > 3 * (upper[0] - lower[0])


def test_what_is_missing_averages_out_of_the_limits_of_a_mean_curve(model):
    curves = model.predict_distribution(cohort(400, 1)[0])
    mean, lower, upper = mean_survival_interval(curves, np.array([3.0]), np.ones(400), 0.95)
    # It is about as sure as a proportion of the 4000 training rows.
    assert_allclose(upper - lower, 2 * 1.96 * np.sqrt(mean * (1 - mean) / 4000), rtol=0.25)


def test_a_patient_with_nothing_known_gets_the_curve_of_everyone(model):
    with pytest.warns(UserWarning, match=r"'b' \(1\), 'c' \(1\) had no missing value"):
        survival = model.predict_survival(dict.fromkeys("abc"), 3)
    assert_allclose(survival, true_survival(cohort(20_000, 2)[0], 3).mean(), atol=0.04)


def test_the_imputation_is_saved_with_the_model(model, answers, tmp_path):
    X, _ = cohort(30, 1)
    model.save(tmp_path / "model")
    assert_array_equal(answers(sq.load(tmp_path / "model"), X), answers(model, X))
    assert_allclose(answers(model, X[7:9]), answers(model, X)[7:9], rtol=1e-5)


def test_without_gaps_imputing_changes_nothing(quick, fitted, data, answers):
    assert_array_equal(
        answers(quick(missing="impute").fit(*data), data[0]), answers(fitted, data[0])
    )


def test_analyses_and_comparisons_keep_incomplete_rows(kind, model):
    X, y = cohort(300, 1)
    importance = sq.quantile_importance(model, X, y, taus=[0.25], random_state=0).table
    assert set(importance.nlargest(2, "importance")["variable"]) == {"a", "c"}
    result = sq.compare_models({"ours": kind(missing="impute")}, X, y, n_folds=2, random_state=0)
    assert result.failures.empty
    assert result.summary().set_index("model").loc["ours", "concordance"] > 0.68
