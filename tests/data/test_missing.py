import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pysurvq as sq
from pysurvq.data.covariates import Encoding, imputes
from pysurvq.data.outcomes import as_outcome


def patients(n=600, seed=0):
    """Covariates of every kind that share one cause, and a copy with a fifth of each missing."""
    rng = np.random.default_rng(seed)
    z = 0.8 * rng.normal(size=(n, 1)) + 0.6 * rng.normal(size=(n, 5))
    X = pd.DataFrame(
        {
            "age": 60 + 10 * z[:, 0],
            "marker": np.exp(z[:, 1]),
            "ascites": 1.0 * (z[:, 2] > 1),
            "stage": np.array(["I", "II", "III"])[np.digitize(z[:, 3], [-0.3, 0.8])],
            "sex": np.where(z[:, 4] > 0.2, "male", "female"),
        }
    )
    return X, X.mask(rng.random(X.shape) < 0.2)


def learn(X, **arguments):
    return Encoding.learn(X, every_level=True, impute=True, **arguments)


def completed(encoding, X):
    return pd.DataFrame(encoding.completions(X)[0], columns=encoding.columns)


def test_normal_covariates_get_their_conditional_mean_and_spread_when_missing_at_random():
    rng = np.random.default_rng(0)
    a = rng.normal(size=20_000)
    b = 0.8 * a + 0.6 * rng.normal(size=len(a))
    b[rng.random(len(a)) < np.where(a > 0, 0.6, 0.1)] = np.nan
    encoding = learn({"a": a, "b": b})
    new = {"a": [-1, 0, 1.5], "b": [np.nan] * 3}
    assert_allclose(encoding.transform(new)[:, 1], [-0.8, 0, 1.2], atol=0.06)
    values = completed(encoding, new)["b"].to_numpy().reshape(3, 16)
    assert_allclose(values.mean(axis=1), [-0.8, 0, 1.2], atol=0.08)
    # The gaps skew the observed values of b, which the copula takes for its whole distribution.
    assert_allclose(values.std(axis=1), 0.6, rtol=0.12)


def test_two_missing_values_keep_their_conditional_covariance():
    covariance = np.array([[1, 0.5, 0.5], [0.5, 1, 0.8], [0.5, 0.8, 1]])
    X = np.random.default_rng(0).multivariate_normal(np.zeros(3), covariance, 10_000)
    X[0, 1:] = np.nan
    values = learn(X).completions([[0, np.nan, np.nan]])[0][:, 1:]
    assert_allclose(np.cov(values.T, bias=True), covariance[1:, 1:] - 0.25, atol=0.05)


def test_every_kind_of_covariate_is_predicted_from_the_others():
    truth, X = patients(3000)
    encoding = learn(X)
    filled, true = encoding.transform(X)[:, :7], encoding.transform(truth)[:, :7]
    is_gap = X.isna().to_numpy()[:, [0, 1, 2, 3, 3, 3, 4]]
    assert_array_equal(filled[~is_gap], true[~is_gap])
    assert_allclose(filled[:, 3:6].sum(axis=1), 1)
    assert encoding.two_valued.tolist() == [False, False] + [True] * 10
    error, spread = (
        np.sum(is_gap * (true - guess) ** 2, axis=0) for guess in (filled, true.mean(0))
    )
    assert (error / spread < [0.6, 0.85, 0.8, 0.75, 1, 0.75, 0.75]).all()


def test_completions_are_values_of_training_in_their_right_shares():
    truth, X = patients(3000)
    encoding = learn(X)
    matrix, patient = encoding.completions(X)
    assert_array_equal(np.bincount(patient), np.where(X.isna().any(axis=1), 16, 1))
    assert np.isin(matrix[:, 2:], (0, 1)).all()
    assert_array_equal(matrix[:, 3:6].sum(axis=1), 1)
    assert np.isin(matrix[:, 1], X["marker"]).all()
    unknown = X.isna().sum(axis=1).to_numpy()[patient] > 0
    expected = encoding.transform(truth)[patient]
    assert_allclose(
        matrix[unknown, 2:7].mean(axis=0), expected[unknown, 2:7].mean(axis=0), atol=0.02
    )


def test_a_row_is_completed_alike_alone_and_in_a_batch():
    _, X = patients()
    encoding = learn(X)
    alone = np.vstack([encoding.completions(X[row : row + 1])[0] for row in range(20)])
    assert_allclose(alone, encoding.completions(X)[0][: len(alone)])
    assert encoding.completions(X[:0])[0].shape == encoding.transform(X[:0]).shape == (0, 12)


@pytest.mark.parametrize("n_extra", [0, 200])
@pytest.mark.parametrize("seed", range(2))
def test_imputation_depends_on_no_order_and_no_unit(seed, n_extra):
    rng = np.random.default_rng(seed)
    extra = pd.DataFrame(rng.normal(size=(300, n_extra))).add_prefix("gene")
    X = patients(300, seed)[1].join(extra.mask(rng.random(extra.shape) < 0.01))
    other = X.iloc[:, rng.permutation(X.shape[1])].assign(age=X["age"] * 365.25 - 40)
    other = other.astype({"stage": pd.CategoricalDtype(["II", "III", "I"])})
    other = other.astype({"sex": pd.CategoricalDtype(["male", "female"])})
    expected = completed(learn(X), X)
    found = completed(learn(other.sample(frac=1, random_state=seed)), other)
    found = found.assign(age=(found["age"] + 40) / 365.25, **{"sex=male": 1 - found["sex=female"]})
    assert_allclose(found[expected.columns], expected)


def test_a_count_equals_copies():
    _, X = patients(100)
    count = np.arange(100) % 4 + 1
    outcome = as_outcome(sq.surv(np.ones(100), np.ones(100)), count)
    assert_allclose(
        learn(X, outcome=outcome).transform(X), learn(X.loc[X.index.repeat(count)]).transform(X)
    )


def test_a_column_among_hundreds_is_imputed_from_its_correlates():
    rng = np.random.default_rng(0)
    truth = np.repeat(rng.normal(size=(200, 100)), 5, axis=1) + 0.5 * rng.normal(size=(200, 500))
    X = truth.copy()
    X[:50, 7] = np.nan
    encoding = learn(X)
    assert np.corrcoef(encoding.transform(X)[:50, 7], truth[:50, 7])[0, 1] > 0.75
    assert sum(block.precision.size for block in encoding.imputation.blocks) <= 50**2
    with pytest.warns(UserWarning, match="'x400'"):
        values = encoding.completions(np.where(np.arange(500) == 400, np.nan, truth[:1]))[0]
    assert values[:, 400].std() == pytest.approx(truth[:, 400].std(), rel=0.2)


def test_variables_with_the_same_gaps_share_an_indicator_and_a_few_gaps_get_none():
    X, _ = patients()
    X.loc[:99, ["marker", "stage"]] = X.loc[:2, "age"] = np.nan
    X["ticked"] = np.where(X.index % 2, "yes", None)
    encoding = learn(X)
    assert encoding.imputed == ("age", "marker", "stage", "ticked")
    assert encoding.columns[-3:] == ["sex=male", "missing(marker, stage)", "missing(ticked)"]
    assert encoding.terms["missing(marker, stage)"] == [7]
    new = X.loc[[50, 51, 200]].assign(stage=[None, "I", "I"])
    assert_array_equal(encoding.transform(new)[:, 7:], [[1, 1], [0.5, 0], [0, 1]])


def test_a_gap_in_a_column_that_was_complete_warns():
    X, _ = patients()
    row = {"age": 80, "marker": 7, "ascites": 1, "stage": pd.NA, "sex": "male"}
    with pytest.warns(UserWarning, match=r"'stage' \(1\) had no missing value in training"):
        assert learn(X).transform(row)[0, 3:6].argmax() == 2


@pytest.mark.parametrize("empty", [np.nan, None, pd.Categorical([None] * 600, ["a", "b"])])
def test_a_column_that_is_missing_throughout_is_named(empty):
    with pytest.raises(ValueError, match=r"'note'.*missing in every row"):
        learn(patients()[1].assign(note=empty))


@pytest.mark.parametrize("unit", [1, 365.25])
def test_a_column_that_is_the_time_wherever_it_is_known_is_refused(unit):
    time, event = np.random.default_rng(0).exponential(size=600), np.arange(600) % 3 == 0
    X = patients()[1].assign(days_to_death=np.where(event, time * unit, np.nan))
    with pytest.raises(ValueError, match=r"'days_to_death'.*follow-up time"):
        learn(X, outcome=as_outcome(sq.surv(time, event)))


def test_the_default_points_to_the_setting_and_infinity_is_never_imputed():
    _, X = patients()
    with pytest.raises(ValueError, match=r"'age' \(\d+\).*missing=\"impute\""):
        Encoding.learn(X).transform(X)
    with pytest.raises(ValueError, match=r"infinite.*'age'"):
        learn(X.fillna({"age": np.inf}))
    with pytest.raises(ValueError, match="`missing` must be one of"):
        imputes("mean")
