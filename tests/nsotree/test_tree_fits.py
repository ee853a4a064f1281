import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import special_ortho_group

import pysurvq as sq


def correlation(first, second):
    return np.corrcoef(first, second)[0, 1]


def simulate(log_hazard, n, n_columns=10, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (n, n_columns))
    time = rng.exponential(size=n) / np.exp(log_hazard(X))
    end = np.quantile(time, 0.8)
    return X, sq.surv(np.minimum(time, end), time < end)


def linear(X):
    return X[:, 0] + 2 * X[:, 1]


def bump(X):
    return np.log(10) * np.exp(-2 * (X[:, 0] ** 2 + X[:, 1] ** 2))


def test_a_linear_truth_gives_no_split_and_only_its_own_covariates():
    model = sq.NSOTree(random_state=0).fit(*simulate(linear, 4000))
    table = model.coefficients()
    assert model.n_leaves_ == 1
    assert list(table["term"]) == ["x0", "x1", "(constant)"]
    assert_allclose(table["coefficient"][:2], [1, 2], atol=0.12)


@pytest.mark.parametrize(("rotated", "least"), [(False, 0.95), (True, 0.9)])
def test_a_bump_is_found_in_any_direction(rotated, least):
    (X, y), X_new = simulate(bump, 4000), simulate(bump, 1000, seed=1)[0]
    turn = special_ortho_group.rvs(10, random_state=0) if rotated else np.eye(10)
    model = sq.NSOTree(random_state=0).fit(X @ turn, y)
    assert correlation(model.predict(X_new @ turn), bump(X_new)) > least


def test_bends_in_single_covariates_give_a_small_sparse_tree(tree, patients):
    X, _, truth = patients(seed=1)
    splits = tree.coefficients().query("role == 'split' and term != '(constant)'")
    assert correlation(tree.predict(X), truth) > 0.97
    assert tree.n_leaves_ <= 16
    assert splits.groupby("node").size().mean() < 3
    assert tree.rules()["patients"].min() >= tree.min_leaf


@pytest.mark.parametrize("seed", range(3))
def test_one_split_goes_to_the_one_bend(seed):
    X, y = simulate(lambda X: X[:, 0] + 2 * np.maximum(X[:, 7] - 0.3, 0), 2000, seed=seed)
    X[:, 7] = 60 + 20 * X[:, 7]
    model = sq.NSOTree(depth=1, random_state=seed).fit(X, y)
    assert np.mean((model.apply(X) == 3) == (X[:, 7] > 66)) > 0.85


@pytest.mark.parametrize(("n_rows", "n_columns"), [(1000, 10), (150, 1000)])
def test_noise_gives_no_split_and_hardly_any_score(n_rows, n_columns):
    X, y = simulate(lambda X: 0, n_rows, n_columns)
    model = sq.NSOTree(random_state=0).fit(X, y)
    assert model.n_leaves_ == 1
    assert model.predict(X).std() < 0.25


@pytest.mark.parametrize(
    ("settings", "least"),
    [
        ({"batch_size": 200}, 0.95),
        ({"early_stopping": True}, 0.95),
        ({"leaves": "constant"}, 0.75),
        ({"routing": "soft"}, 0.95),
        ({"routing": "soft", "leaves": "constant"}, 0.93),
    ],
    ids=str,
)
def test_other_ways_to_train_learn_the_truth_too(patients, settings, least):
    model = sq.NSOTree(random_state=0, **settings).fit(*patients()[:2])
    X, _, truth = patients(seed=1)
    assert correlation(model.predict(X), truth) > least


def test_constant_leaves_hold_one_value_each_and_keep_their_zeros(patients):
    X, y, _ = patients()
    model = sq.NSOTree(depth=4, leaves="constant", penalty=1, random_state=0).fit(X, y)
    assert len(set(zip(model.apply(X), model.predict(X), strict=True))) == model.n_leaves_ > 2
    assert model.sparsity_ > 0.3


def test_a_soft_fit_reports_how_far_its_tree_agrees(patients, tree):
    X, y, _ = patients()
    paper = {"routing": "soft", "leaves": "constant", "penalty": 0, "threshold": 1e-4}
    model = sq.NSOTree(depth=4, batch_size=1024, random_state=0, **paper).fit(X, y)
    constants = model.coefficients().query("role == 'leaf'").set_index("node")["coefficient"]
    soft, hard = model.predict(X), constants[model.apply(X)]
    assert len(set(soft)) == len(X)
    assert model.agreement_["correlation"] == pytest.approx(correlation(soft, hard))
    assert "only approximates" in " ".join(str(model).split())
    assert tree.agreement_ is None


@pytest.mark.parametrize(
    ("setting", "values"), [("penalty", (0, 0.3, 3)), ("threshold", (0, 0.02, 0.06))]
)
def test_stronger_shrinkage_leaves_more_real_zeros(patients, setting, values):
    common = {"depth": 4, "penalty": 0, "max_steps": 60, "random_state": 0}
    models = [sq.NSOTree(**common | {setting: value}).fit(*patients(500)[:2]) for value in values]
    none, some, most = (model.sparsity_ for model in models)
    assert 0 == none < some < most


@pytest.mark.parametrize(
    "change",
    [
        {"depth": 2},
        {"units": 2},
        {"min_leaf": 120},
        {"ties": "breslow"},
        {"learning_rate": 0.01},
        {"batch_size": 100},
        {"max_steps": 30},
        {"early_stopping": True},
        {"strata": 4},
        {"random_state": 1},
    ],
    ids=str,
)
def test_every_setting_changes_the_fit(patients, change):
    X, y, _ = patients(400)
    common = {"depth": 4, "penalty": 0.2, "max_steps": 20, "random_state": 0}
    usual, again, changed = (
        sq.NSOTree(**common | extra).fit(X, y).predict_log_hazard(X) for extra in ({}, {}, change)
    )
    assert_array_equal(again, usual)
    assert not np.allclose(changed, usual)


@pytest.mark.parametrize(
    "wrong",
    [
        {"depth": -1},
        {"depth": 200, "units": 2},
        {"routing": "firm"},
        {"leaves": "flat"},
        {"penalty": "cv"},
        {"penalty": -1},
        {"ties": "exact"},
        {"batch_size": 1},
        {"early_stopping": "yes"},
        {"strata": "ward"},
        {"strata": "marker"},
        {"device": "abacus"},
    ],
    ids=str,
)
def test_a_wrong_setting_is_named(patients, wrong):
    with pytest.raises(ValueError, match=f"`{next(iter(wrong))}`"):
        sq.NSOTree(**wrong).fit(*patients(50)[:2])


@pytest.mark.parametrize("settings", [{"batch_size": 8}, {"early_stopping": True}], ids=str)
def test_batches_and_strata_without_events_give_finite_predictions(patients, settings):
    X, y, _ = patients(200)
    y["event"] = False
    y["event"][np.flatnonzero(X["site"] == 1)[:3]] = True
    model = sq.NSOTree(strata="site", max_steps=30, random_state=0, **settings).fit(X, y)
    survival = model.predict_survival(X, [20, 50])
    assert np.isfinite(survival).all()
    assert_array_equal(survival[X["site"] != 1], 1)


@pytest.mark.parametrize("batch_size", [None, 300])
def test_a_stratum_takes_up_what_would_confound_the_score(batch_size):
    X, y = simulate(lambda X: X[:, 0] + 2 * (X[:, 1] > 0), 1500, n_columns=2)
    X = np.column_stack([X, X[:, 1] > 0])
    model = sq.NSOTree(strata=2, batch_size=batch_size, max_steps=60, random_state=0).fit(X, y)
    assert correlation(model.predict_log_hazard(X), X[:, 0]) > 0.98
    assert correlation(model.predict(X), X[:, 0] + 2 * X[:, 2]) > 0.9


def test_an_unseen_stratum_has_a_score_but_no_curve(stratified, patients):
    X, y, _ = patients(50)
    elsewhere = X.assign(site=9)
    assert_array_equal(stratified.predict_log_hazard(elsewhere), stratified.predict_log_hazard(X))
    assert stratified.rules(elsewhere, y)["logrank"][0] >= 0
    with pytest.raises(ValueError, match="'site' has the stratum 9"):
        stratified.predict_survival(elsewhere, 10)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize(
    "settings", [{}, {"routing": "soft", "leaves": "constant"}, {"strata": "site"}], ids=str
)
def test_a_gpu_fit_is_as_good_and_repeats(patients, settings):
    X, y, _ = patients(3000)
    cpu, gpu, again = (
        sq.NSOTree(device=device, random_state=0, **settings).fit(X, y)
        for device in ("cpu", "cuda", "cuda")
    )
    assert gpu.score(X, y) == pytest.approx(cpu.score(X, y), abs=0.02)
    assert_allclose(gpu.predict(X), again.predict(X), rtol=1e-3, atol=1e-3)
