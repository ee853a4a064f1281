import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.inspection import permutation_importance
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_validate
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import estimator_checks_generator

import pysurvq as sq

NOT_APPLICABLE = {
    "check_array_api_input": "inputs are NumPy arrays or data frames",
    "check_estimators_empty_data_messages": "no covariates is a valid model, as `~ 1` is in R",
    "check_sample_weight_equivalence_on_dense_data": "repeated rows are drawn into other batches",
}


@pytest.fixture
def takes_plain_targets(kind, monkeypatch):
    """scikit-learn's checks pass a number per row as `y`; these become times of events."""
    fit, score = kind.fit, kind.score

    def as_survival(y):
        if y is None:
            return None
        time = np.abs(np.asarray(y)).astype(float) + 1.5
        return sq.surv(time, np.ones(len(time)))

    def plain_fit(self, X, y, sample_weight=None):
        return fit(self, X, as_survival(y), sample_weight)

    monkeypatch.setattr(kind, "fit", plain_fit)
    monkeypatch.setattr(kind, "score", lambda self, X, y: score(self, X, as_survival(y)))


@pytest.mark.usefixtures("takes_plain_targets")
def test_the_estimator_checks_pass(quick, subtests):
    checks = list(estimator_checks_generator(quick(max_steps=3)))
    assert len(checks) > 30
    for model, check in checks:
        if check.func.__name__ not in NOT_APPLICABLE:
            with subtests.test(check.func.__name__):
                check(model)


def test_a_clone_is_unfitted_and_refits_to_the_same_model(fitted, data, answers):
    copy = clone(fitted)
    with pytest.raises(NotFittedError):
        copy.predict(data[0])
    assert_array_equal(answers(copy.fit(*data), data[0]), answers(fitted, data[0]))
    assert copy.get_params() == fitted.get_params()


def test_a_pickled_model_predicts_the_same(fitted, data, answers):
    copy = pickle.loads(pickle.dumps(fitted))
    assert_array_equal(answers(copy, data[0]), answers(fitted, data[0]))


def test_a_refit_on_an_array_forgets_the_names(quick, data):
    X, y = data
    model = quick().fit(X, y).fit(X[["age"]].to_numpy(), y)
    assert model.n_features_in_ == 1
    assert not hasattr(model, "feature_names_in_")


def test_a_pipeline_is_searched_with_our_scorers(quick, data):
    X, y = data
    X.loc[::10, "marker"] = np.nan
    prepare = make_column_transformer((OneHotEncoder(), ["stage"]), remainder=SimpleImputer())
    search = GridSearchCV(
        Pipeline([("prepare", prepare), ("model", quick())]),
        {"model__depth": [1, 2]},
        scoring={name: sq.metrics.scorer(name) for name in ("pinball", "concordance", "ibs")},
        refit="pinball",
        cv=2,
        error_score="raise",
    ).fit(X, y, model__sample_weight=np.linspace(1, 2, len(y)))
    assert (search.cv_results_["mean_test_concordance"] > 0.65).all()
    assert (search.cv_results_["mean_test_ibs"] > -0.25).all()
    assert -0.5 < search.best_score_ < 0
    assert search.predict(X).shape == (len(X),)


def test_cross_validation_scores_by_concordance(quick, data):
    X, y = data
    risk = cross_val_predict(quick(), X, y, cv=2)
    expected = [sq.metrics.concordance(y[test], risk[test]) for _, test in KFold(2).split(X)]
    assert cross_validate(quick(), X, y, cv=2)["test_score"] == pytest.approx(expected)


def test_permutation_importance_finds_age(fitted, data):
    importance = permutation_importance(fitted, *data, n_repeats=2, random_state=0)
    assert data[0].columns[importance.importances_mean.argmax()] == "age"
