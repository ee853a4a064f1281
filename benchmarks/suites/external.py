"""Recurrence-free survival, developed on rotterdam's node-positive patients and scored on gbsg."""

from collections.abc import Iterator

import pandas as pd

import pysurvq as sq
from benchmarks.cohorts import Data, survival_table
from benchmarks.peers.in_r import call_r
from benchmarks.scoring import METHODS, fit, scores
from benchmarks.suite import Cell, Suite
from benchmarks.tables import Target, lookup, markdown, means, ratios, targets
from rbridge import FittedInR

_COHORT = "rotterdam-to-gbsg"
_COVARIATES = ["age", "meno", "size", "grade", "nodes", "pgr", "er", "hormon"]


def measure(cell: Cell) -> dict[str, float]:
    (X, y), (X_new, y_new) = _cohorts()
    if cell.method == "coxph-splines":
        model = FittedInR(call_r("fit_spline_cox", X, y["time"], y["event"]))
    else:
        model = fit(METHODS[cell.method](), cell, X, y)
    return scores(y_new, model.predict_distribution(X_new))


def _cohorts() -> tuple[Data, Data]:
    rotterdam, gbsg = survival_table("rotterdam").query("nodes > 0"), survival_table("gbsg")
    time = rotterdam["rtime"].where(rotterdam["recur"] == 1, rotterdam["dtime"])
    event = (rotterdam["recur"] == 1) | (rotterdam["death"] == 1)
    # rotterdam records size in three classes, and grade 1 as 2.
    gbsg["size"] = pd.cut(gbsg["size"], [0, 20, 50, 999], labels=rotterdam["size"].cat.categories)
    gbsg["size"], gbsg["grade"] = gbsg["size"].cat.as_unordered(), gbsg["grade"].clip(lower=2)
    return (
        (rotterdam[_COVARIATES], sq.surv(time, event)),
        (gbsg[_COVARIATES], sq.surv(gbsg["rfstime"], gbsg["status"])),
    )


def report(records: pd.DataFrame) -> Iterator[str]:
    ratio = lookup(ratios(records, "pinball", "coxph-splines"), _COHORT, "cnq")
    yield targets([Target("CNQ's restricted pinball loss / coxph with splines", ratio, 1)])
    table = {score: means(records, score).mean() for score in ("pinball", "concordance", "ibs")}
    yield markdown(pd.DataFrame(table), digits=4)


EXTERNAL = Suite(
    title="External validation, rotterdam to gbsg",
    cohorts=[_COHORT],
    quick_cohorts=[_COHORT],
    methods=["cnq", "nsotree", "coxph", "coxph-splines"],
    replicates=5,
    measure=measure,
    report=report,
)
