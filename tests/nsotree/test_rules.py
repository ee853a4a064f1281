import re

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError

import pysurvq as sq
from pysurvq.nsotree.network import ObliqueNetwork, connections, with_constant
from pysurvq.nsotree.pruning import Unfolding
from pysurvq.nsotree.scaling import Scaling


def by_hand(text, X):
    """Evaluate a printed rule on the user's own columns."""

    def look_up(match):
        name, _, level = map(str.strip, match[1].partition("="))
        return f"(X[{name!r}] == {level!r})" if level else f"X[{name!r}]"

    names = {"X": X, "min": np.minimum, "max": np.maximum, **X}
    return np.broadcast_to(eval(re.sub(r"\[(.+?)\]", look_up, text), names), len(X))


def members(rules, X):
    """The rows of each node, from the printed conditions alone."""
    rows = {1: np.ones(len(X), dtype=bool)}
    for node in rules[1:].itertuples():
        text = node.condition
        if text.removeprefix("not ").startswith("size"):
            text = f"[{text.removeprefix('not ')}] == {not text.startswith('not ')}"
        rows[node.node] = rows[node.parent] & by_hand(text, X)
    return rows


@pytest.mark.parametrize("settings", [{}, {"leaves": "constant"}, {"depth": 2, "units": 3}])
def test_following_the_printed_rules_reproduces_the_model(patients, settings):
    model = sq.NSOTree(penalty=0.5, max_steps=80, random_state=0, **settings).fit(*patients()[:2])
    X = patients(seed=1)[0]
    X.loc[:9, "marker"], X.loc[10:19, "blood pressure"] = 1.0, -500.0
    rules = model.rules()
    rows, leaves = members(rules, X), rules[rules["log_hazard"].notna()]
    assert len(leaves) == model.n_leaves_ > 3
    for leaf in leaves.itertuples():
        assert_array_equal(model.apply(X) == leaf.node, rows[leaf.node])
        held = X[rows[leaf.node]]
        assert_allclose(by_hand(leaf.log_hazard, held), model.predict(held), atol=1e-12)


def test_the_table_of_coefficients_reproduces_the_model(tree, patients):
    X = patients(30, seed=1)[0]
    columns = pd.get_dummies(X, prefix_sep="=", dtype=float).assign(**{"(constant)": 1.0})
    table, rules = tree.coefficients(), tree.rules()
    for (_, row), leaf, score in zip(
        columns.iterrows(), tree.apply(X), tree.predict(X), strict=True
    ):
        node = 1
        while True:
            terms = table[table["node"] == node]
            capped = np.clip(row[terms["term"]].to_numpy(), terms["low"], terms["high"])
            value = terms["coefficient"] @ capped
            if terms["role"].iloc[0] == "leaf":
                break
            node = rules["node"][rules["parent"] == node].iloc[int(value >= 0)]
        assert (node, value) == (leaf, pytest.approx(score))


@pytest.mark.parametrize("leaves", ["linear", "constant"])
@pytest.mark.parametrize("seed", range(3))
def test_the_tree_is_the_network_that_was_trained(leaves, seed):
    rng = np.random.default_rng(seed)
    matrix = rng.uniform(-1, 1, (400, 3)) * [1, 50, 1e-3] + [0, 2000, 0]
    scaling = Scaling.learn(matrix, np.ones(len(matrix)), stops=np.arange(1, 4))
    mask = connections(3, 5, 1, leaves)
    weights = rng.uniform(0.3, 1, mask.shape) * rng.choice([-1, 1], mask.shape) * mask
    unfolded = Unfolding(scaling, leaves, min_leaf=1).tree(weights, matrix, np.ones(400), 1e12)
    network = ObliqueNetwork(torch.tensor(weights[None]), units=1, leaves=leaves)
    scores = network(torch.tensor(with_constant(scaling(matrix))), 0.0)[0].detach().numpy()
    # Rounding moves a cut a little, and with it a few rows.
    assert np.quantile(np.abs(unfolded.follow(matrix)[1] - scores), 0.97) < 0.01


@pytest.mark.parametrize("new", [False, True])
@pytest.mark.parametrize("model", ["tree", "stratified"])
def test_counts_medians_and_tests_equal_survivals(request, patients, in_survival, model, new):
    term = "+ strata(site)" if model == "stratified" else ""
    model, (X, y, _) = request.getfixturevalue(model), patients(seed=int(new))
    rules = model.rules(X, y) if new else model.rules()
    rows = members(rules, X)
    assert set(rules["data"]) == {"new" if new else "training (descriptive)"}
    for node in rules[:9].itertuples():
        held = rows[node.node]
        assert (node.patients, node.events) == (held.sum(), y["event"][held].sum())
        curve = "fit <- survfit(Surv(time, event) ~ 1); c(fit$time[fit$surv <= 0.5 + 1e-9], Inf)"
        assert node.median == in_survival(curve, y[held])[0]
        if node.leaves > 1:
            side = rows[rules["node"][rules["parent"] == node.node].iloc[0]][held]
            test = f"unlist(survdiff(Surv(time, event) ~ side {term})[c('chisq', 'pvalue')])"
            expected = in_survival(test, y[held], side=side, site=X["site"][held])
            assert_allclose([node.logrank, node.p_value], expected, rtol=1e-8)


def test_branch_curves_are_kaplan_meiers(tree, patients, in_survival):
    X, y, _ = patients(seed=1)
    weight = np.random.default_rng(0).uniform(0.5, 2, len(y))
    rows, curves = members(tree.rules(), X), tree.branch_curves(X, y, weight, depth=1)
    assert set(curves["node"]) == {1, 2, 3}
    for node, curve in curves.groupby("node"):
        code = "summary(survfit(Surv(time, event) ~ 1, weights = w), at, extend = TRUE)$surv"
        expected = in_survival(code, y[rows[node]], w=weight[rows[node]], at=curve["time"])
        assert_allclose(curve["survival"], expected, atol=1e-12)


def test_weights_in_new_data_count_only_against_each_other(tree, patients):
    X, y, _ = patients(300, seed=1)
    kept = np.arange(len(y)) % 3 > 0
    pd.testing.assert_frame_equal(tree.rules(X, y, 7.0 * kept), tree.rules(X[kept], y[kept]))


@pytest.mark.parametrize("n_rows", [0, 1, 20])
def test_new_data_without_events_is_described_with_no_test(tree, patients, n_rows):
    X, y, _ = patients(n_rows)
    y["event"] = False
    rules = tree.rules(X, y)
    assert rules["patients"][0] == n_rows
    assert rules["logrank"].isna().all()
    assert_array_equal(rules["median"], np.where(rules["patients"] > 0, np.inf, np.nan))


def test_new_data_must_be_whole(tree, patients):
    X, y, _ = patients(20)
    with pytest.raises(ValueError, match="both `X` and `y`"):
        tree.rules(X)
    with pytest.raises(ValueError, match="19 rows but `y` has 20"):
        tree.rules(X[1:], y)
    with pytest.raises(NotFittedError):
        sq.NSOTree().rules()


def test_print_shows_the_top_levels_and_labels_the_tests(tree):
    text, rules = " ".join(str(tree).replace("|", " ").split()), tree.rules()
    for node in rules[rules["depth"] <= 3].itertuples():
        assert f"[{node.node}] {node.condition} {node.patients} patients" in text
    assert "descriptive" in text
    assert "[4]" not in tree.to_text(depth=1)
    assert tree.to_text(depth=99).count("log hazard =") == tree.n_leaves_
    assert str(sq.NSOTree(depth=2)) == "NSOTree(depth=2)"


def test_a_level_that_begins_with_a_sign_is_not_read_as_an_inequality(tree):
    assert tree.rules()["log_hazard"].str.contains("[size = >20]", regex=False).any()


def test_a_saved_tree_keeps_its_rules_and_curves(stratified, tmp_path):
    stratified.save(tmp_path / "tree")
    loaded = sq.load(tmp_path / "tree")
    pd.testing.assert_frame_equal(loaded.rules(), stratified.rules())
    pd.testing.assert_frame_equal(loaded.branch_curves(), stratified.branch_curves())
    assert str(loaded) == str(stratified)
