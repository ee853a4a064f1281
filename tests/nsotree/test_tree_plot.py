import re
from itertools import combinations
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest

import pysurvq as sq


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


def text_of(ax):
    return " ".join(label.get_text() for label in ax.texts)


def assert_readable(ax):
    ax.figure.draw_without_rendering()
    boxes = [label.get_window_extent().padded(-1) for label in ax.texts]
    assert min(label.get_size() for label in ax.texts) >= 6.5
    assert all(ax.bbox.contains(*box.min) and ax.bbox.contains(*box.max) for box in boxes)
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))


def test_each_branch_has_its_rule_its_counts_and_its_curve(tree):
    ax, rules = sq.plot.tree(tree, depth=2), tree.rules()
    for node in rules[rules["depth"] < 2].itertuples():
        assert f"{node.split} ?" in text_of(ax)
    for node in rules[rules["depth"] == 2].itertuples():
        assert f"[{node.node}] {node.patients} patients, {node.events} events" in text_of(ax)
    assert "descriptive" in text_of(ax)
    curves = [line.get_ydata()[::2] for line in ax.lines if len(line.get_ydata()) > 5]
    table = tree.branch_curves(depth=2).query("node > 3")
    for drawn, (_, curve) in zip(curves, table.groupby("node"), strict=True):
        assert np.corrcoef(drawn, curve["survival"])[0, 1] == pytest.approx(1)


@pytest.mark.parametrize("own_axes", [False, True])
def test_three_full_levels_of_long_rules_and_odd_names_are_readable(patients, own_axes):
    X, y, _ = patients()
    X.columns = ["cost $^$", "a very long name for the blood pressure at entry", *X.columns[2:]]
    model = sq.NSOTree(penalty=0, max_steps=40, random_state=0).fit(X, y)
    ax = sq.plot.tree(
        model, ax=plt.figure(figsize=(7, 7)).add_axes((0, 0, 1, 1)) if own_axes else None
    )
    assert "[15]" in text_of(ax)
    for rule in model.rules().query("depth < 3")["split"].dropna():
        assert rule in text_of(ax).replace("\\$", "$")
    assert_readable(ax)


def test_a_question_that_recurs_is_written_once(tree):
    text, splits = text_of(sq.plot.tree(tree)), tree.rules()["split"].dropna()
    assert splits.duplicated().any()
    assert {text.count(f"{split} ?") for split in splits} == {1}


def test_a_card_has_the_survival_and_the_numbers_at_risk_of_its_leaf(patients, in_survival):
    X, y, _ = patients(200)
    model = sq.NSOTree(leaves="constant", max_leaves=4).fit(X, y)
    ax = sq.plot.tree(model, time=33)
    for leaf in model.rules().dropna(subset="log_hazard").itertuples():
        held = y[model.apply(X) == leaf.node]
        (survival,) = in_survival("summary(survfit(Surv(time, event) ~ 1), 33)$surv", held)
        assert f"survival at 33: {survival:.0%} log hazard = {leaf.log_hazard}" in text_of(ax)
        at_risk = [(held["time"] >= time).sum() for time in range(0, 120, 20)]
        assert " ".join(map(str, at_risk)) in text_of(ax)
    assert_readable(ax)


def test_a_tree_with_no_split_shows_points_that_add_up_to_its_score(patients):
    X, y, _ = patients(300)
    X = X[["age", "size"]]
    model = sq.NSOTree(depth=0, unpenalized=["age", "size"]).fit(X, y)
    text = text_of(ax := sq.plot.tree(model))
    assert "A tree with no split" in text
    assert "max_leaves" in text
    age, size = (int(re.search(rf"{name} (\d+)", text)[1]) for name in ("age", "size = >20"))
    per_unit, lowest = map(float, re.search(r"points / ([\d.]+) - ([\d.]+\d)", text).groups())
    points = age * (X["age"] - 40) / 49 + size * (X["size"] == ">20")
    assert np.abs(points / per_unit - lowest - model.predict(X)).max() < 0.04
    assert sum(map(int, re.findall(r"(\d+) patients", text))) == 300
    assert_readable(ax)


@pytest.mark.parametrize("name", ["nsotree", "nsotree-strata", "nsotree-soft", "nsotree-wide"])
def test_a_file_of_the_first_format_is_printed_and_drawn(name):
    model = sq.load(Path(__file__).parents[1] / "saved" / "version-1" / f"{name}.pysurvq")
    assert "Survival at time" in str(model)
    assert "patients" in text_of(sq.plot.tree(model))


@pytest.mark.parametrize("n_rows", [0, 1, 200])
def test_new_data_is_drawn_even_if_it_leaves_branches_empty(tree, patients, n_rows):
    ax = sq.plot.tree(tree, *patients(n_rows, seed=1)[:2])
    assert "descriptive" not in text_of(ax)
    assert_readable(ax)


def test_what_cannot_be_drawn_is_refused(tree):
    for depth in (0, 6):
        with pytest.raises(ValueError, match="`depth`"):
            sq.plot.tree(tree, depth=depth)
    with pytest.raises(ValueError, match="`time` is 500"):
        sq.plot.tree(tree, time=500)
    with pytest.raises(TypeError, match="draws a fitted NSOTree"):
        sq.plot.tree(tree.rules())
    assert not plt.get_fignums()
