import numpy as np
import pytest
from exponential_truth import Exponential, draw
from numpy.testing import assert_allclose
from scipy.stats import uniform
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sksurv.linear_model import CoxPHSurvivalAnalysis

from pysurvq import CNQ, NSOTree, compare_models, tune
from pysurvq.adapters import as_distribution
from pysurvq.evaluation import default_space, paper_space

X, Y = draw(400, 0)


def test_the_search_finds_the_true_slope_and_refits_it():
    weight = np.exp(X[:, 1] / 3)
    shared = {"sample_weight": weight, "groups": np.arange(400) // 2, "random_state": 0}
    search = tune(Exponential(), X, Y, {"slope": [0, 1, 3]}, **shared)
    assert search.best_params_ == {"slope": 1}
    expected = Exponential(1).fit(X, Y, weight).predict_quantiles(X)
    assert_allclose(as_distribution(search, X).quantiles(), expected)
    compared = compare_models({"best": Exponential(1)}, X, Y, **shared).scores.iloc[0]
    assert_allclose(
        search.summary().loc[0, ["pinball", "lower", "upper"]].astype(float),
        compared[["estimate", "lower", "upper"]].astype(float),
    )


def test_distributions_are_sampled_from_the_seed():
    def slopes(seed):
        space = {"slope": uniform(0, 2), "noise": 0}
        search = tune(Exponential(), X, Y, space, n_candidates=4, n_folds=2, random_state=seed)
        return list(search.summary()["slope"])

    assert slopes(0) == slopes(0) != slopes(1)
    assert len(set(slopes(0))) == 4


def test_a_failed_candidate_is_listed_and_never_wins():
    with pytest.warns(UserWarning, match="too steep"):
        search = tune(Exponential(), X, Y, {"slope": [99, 0]}, random_state=0)
    assert search.summary()[["slope", "failed"]].to_numpy().tolist() == [[0, 0], [99, 5]]
    assert "The slope is too steep." in str(search)
    with pytest.raises(ValueError, match=r"Every candidate failed.*too steep"):
        tune(Exponential(), X, Y, {"slope": [99]})


@pytest.mark.parametrize("model", [CNQ(max_steps=5, n_members=2), NSOTree(max_steps=5)])
def test_the_ready_space_fits_and_includes_the_settings_given(model):
    search = tune(model, X, Y, n_candidates=3, n_folds=2, random_state=0)
    table = search.summary().set_index("candidate")
    assert search.failures.empty
    assert len(table) == 3
    assert_allclose(table.loc[1, "depth"], model.depth or np.nan)


def test_candidates_that_cannot_differ_are_said_to():
    with pytest.warns(UserWarning, match="do not differ: the values of `random_state`"):
        tune(Exponential(), X, Y, {"random_state": [1, 2]}, n_folds=2)
    search = tune(Exponential(), X, Y, {"random_state": [1, 2], "slope": [0, 1]}, n_folds=2)
    assert "4 candidates have the same loss as another" in search.notes[-1]


def test_the_default_space_acts_on_the_default_model():
    search = tune(CNQ("regression"), X, Y, n_candidates=3, n_folds=2, random_state=0)
    assert search.summary()["pinball"].nunique() == 3
    assert "shrinkage" in default_space(CNQ())
    assert default_space(CNQ("kan")).keys() == paper_space(CNQ()).keys()


def test_pipelines_and_peers_are_tuned():
    assert "cnq__width" in paper_space(make_pipeline(StandardScaler(), CNQ()))
    search = tune(CoxPHSurvivalAnalysis(), X, Y, {"alpha": [1e5, 1]}, n_folds=2, random_state=0)
    assert search.best_params_ == {"alpha": 1}


@pytest.mark.parametrize(
    ("space", "message"),
    [(None, "no ready `space`"), ({"slop": [1]}, "'slop'"), ({"slope": []}, "no values")],
)
def test_a_bad_space_is_named(space, message):
    with pytest.raises(ValueError, match=message):
        tune(Exponential(), X, Y, space)
