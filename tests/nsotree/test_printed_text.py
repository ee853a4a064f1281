"""A reader who has only the printed page must reach the model's own predictions."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pysurvq as sq

TIMES = [20, 60]


def evaluate(formula, patient, shared=0.0):
    def look_up(match):
        name, _, levels = map(str.strip, match[1].partition("="))
        return f"({patient[name] in levels.split(' or ') if levels else patient[name]})"

    if formula.startswith("size"):
        formula = f"[{formula}]"
    return eval(re.sub(r"\[(.+?)\]", look_up, formula), {"shared": shared, **patient})


def score_from(text, patient):
    """Walk down the indented nodes, into the child whose condition holds."""
    flat = " ".join(text.split("Survival at time")[0].split())
    shared = re.search(r"shared = (.*?) \[1\] all", flat)
    shared = evaluate(shared[1], patient) if shared else 0.0
    depth = 0
    for bars, node in re.findall(r"((?:\| )*)\[\d+\] (.*?)(?= (?:\| )*\[\d+\] |$)", flat):
        node = node.replace("| ", "")
        condition = re.split(r" \d+ patients", node)[0]
        if bars.count("|") == depth and (not depth or evaluate(condition, patient)):
            if "log hazard = " in node:
                return evaluate(node.split("log hazard = ")[1], patient, shared)
            depth += 1
    raise AssertionError("The text leads to no leaf.")


def table_from(text, stratum):
    rows = text.split("Survival at time")[1].split(stratum + "\n", 1)[1].split("\n\n")[0]
    rows = re.split(r"\nsite=", rows)[0].splitlines()
    numbers = [list(map(float, row.split())) for row in rows if "log hazard" not in row]
    return {score: np.array(survival) for score, *survival in numbers}


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"depth": 0},
        {"strata": "site"},
        {"leaves": "constant", "max_leaves": 6, "strata": "site"},
    ],
    ids=str,
)
def test_the_text_alone_leads_to_the_predicted_survival(patients, settings):
    model, X = sq.NSOTree(**settings).fit(*patients()[:2]), patients(60, seed=1)[0]
    text, by_hand = model.to_text(times=TIMES), []
    for patient in X.to_dict("records"):
        score = score_from(text, patient)
        table = table_from(text, f"site={patient['site']}" if model.strata else ":")
        by_hand.append(table[score] if model.leaves == "constant" else table[0] ** np.exp(score))
    assert_allclose(by_hand, model.predict_survival(X, TIMES), atol=1e-3)


def test_terms_that_all_leaves_share_are_printed_once(tree):
    assert tree.n_leaves_ > 2
    assert str(tree).count("[size = >20]") == 1
    assert tree.rules()["log_hazard"].dropna().str.contains("[size = >20]", regex=False).all()


def test_a_fit_with_no_split_points_to_risk_groups(patients):
    text = sq.NSOTree(depth=0).fit(*patients(300)[:2]).to_text()
    assert "no split" in text
    assert "max_leaves" in text


def test_with_late_entry_the_table_is_given_survival_to_the_start():
    drawn = sq.simulate.cohort("linear_hazard", 400, random_state=0)
    rng = np.random.default_rng(0)
    entry = rng.uniform(0.2, 1, 400)
    seen = drawn.y["time"] > entry
    y = sq.surv(drawn.y["time"][seen], drawn.y["event"][seen], entry=entry[seen])
    X = pd.DataFrame(drawn.X)[seen]
    model = sq.NSOTree(leaves="constant", max_leaves=3).fit(X, y)
    table = table_from(model.to_text(times=[2]), ":")
    assert "given survival to" in model.to_text()
    by_hand = [table[score] for score in model.predict_log_hazard(X)]
    assert_allclose(by_hand, model.predict_survival(X, [2]), atol=1e-4)
    with pytest.raises(ValueError, match="`times`"):
        model.to_text(times=[0.1])


def test_competing_causes_get_a_tree_each_and_no_table_of_survival():
    drawn = sq.simulate.cohort("threshold", 600, random_state=0, competing=True, missing=0.2)
    model = sq.NSOTree(leaves="constant", max_leaves=2, missing="impute").fit(drawn.X, drawn.y)
    text, rules = " ".join(str(model).split()), model.rules(drawn.X, drawn.y)
    assert "hazard of cause 1" in text
    assert "hazard of cause 2" in text
    assert "Survival at" not in text
    assert "A missing value is predicted" in text
    events = [(drawn.y["event"] & (drawn.y["cause"] == cause)).sum() for cause in (1, 2)]
    assert list(rules.query("node == 1")["events"]) == events
    ends = [model.branch_curves(depth=0, cause=k)["incidence"].iloc[-1] for k in (1, 2)]
    overall = sq.surv(drawn.y["time"], drawn.y["event"])
    survival = sq.NSOTree(depth=0, missing="impute").fit(drawn.X, overall).branch_curves()
    assert sum(ends) == pytest.approx(1 - survival["survival"].iloc[-1])
    with pytest.raises(ValueError, match="`cause`"):
        model.apply(drawn.X)
    with pytest.raises(ValueError, match="each event's cause"):
        model.rules(drawn.X, overall)
