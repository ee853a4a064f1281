import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from pysurvq.data.covariates import Encoding


def patients(n, seed=0, sites=40):
    rng = np.random.default_rng(seed)
    flags = rng.random((n, 6)) < [0.5, 0.3, 0.1, 0.05, 0.03, 0.03]
    return (
        pd.DataFrame(flags)
        .add_prefix("flag")
        .assign(
            age=rng.normal(size=n),
            stage=rng.choice(["I", "II", "III"], n),
            site=rng.choice([f"s{k:02}" for k in range(sites)], n),
            arm=rng.choice(["a", "b"], n),
        )
    )


def learn(X, **arguments):
    return Encoding.learn(X, every_level=True, **arguments)


@pytest.mark.parametrize("drop_first", [True, False])
def test_dummies_give_the_matrix_of_their_category(drop_first):
    X = patients(600).drop(columns="arm")
    dummies = pd.get_dummies(X, drop_first=drop_first)
    assert learn(dummies).terms == learn(X).terms
    assert_array_equal(learn(dummies).transform(dummies), learn(X).transform(X))
    matrix = dummies.to_numpy(float)
    assert_array_equal(learn(matrix).transform(matrix), learn(X).transform(X))


@pytest.mark.parametrize("seed", range(5))
def test_dummies_are_found_in_any_order_among_other_flags(seed):
    X = pd.get_dummies(patients(600, seed), drop_first=True).sample(frac=1, axis=1, random_state=1)
    levels = learn(X).levels
    assert sorted(levels) == ["site", "stage"]
    assert sorted(levels["stage"]) == ["(other)", "stage_II", "stage_III"]
    assert len(levels["site"]) == 40


@pytest.mark.parametrize("shape", [(50, 20), (300, 400), (5000, 50)])
def test_rare_flags_that_never_meet_by_chance_are_no_category(shape):
    assert learn(np.random.default_rng(0).random(shape) < 0.02).dummies == ()


def test_dummies_keep_their_names_and_take_any_new_value():
    X = pd.get_dummies(patients(200)[["stage", "age", "arm"]], dtype=int).drop(columns="stage_I")
    encoding = Encoding.restore(learn(X).export())
    assert encoding.columns == ["age", "stage=(other)", "stage_II", "stage_III", "arm_a", "arm_b"]
    assert encoding.columns_of("stage").tolist() == encoding.columns_of("stage_II").tolist()
    assert encoding.columns_of("stage").tolist() == [1, 2, 3]
    assert_array_equal(encoding.transform([[0, 1, 1, 0, 1]]), [[0, -1, 1, 1, 0, 1]])


def test_strata_and_the_coding_for_other_libraries_are_left_alone():
    X = pd.get_dummies(patients(200)[["stage"]], drop_first=True)
    for encoding in Encoding.learn(X), learn(X, strata=["stage_II"]), learn(X, strata=[1]):
        assert encoding.columns == ["stage_II", "stage_III"]
