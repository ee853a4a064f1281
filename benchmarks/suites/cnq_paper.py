"""The CNQ paper's table and its sensitivity checks, with its loss, its splits and its score."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

import pysurvq as sq
from benchmarks.scoring import METHODS, PAPER_COHORTS, fit, random_split
from benchmarks.suite import Cell, Suite
from benchmarks.tables import Target, by_replicate, lookup, markdown, means, overall
from pysurvq._utils.checks import DEFAULT_TAUS

_SPLITS = 25
# Huang et al., arXiv 2608.16864: means and standard deviations, in the order of PAPER_COHORTS.
_PUBLISHED = {
    "transkan": ("0.199 0.206 0.215 0.486 0.251 0.279", "0.006 0.015 0.022 0.011 0.066 0.015"),
    "transformer": ("0.200 0.204 0.224 0.487 0.242 0.282", "0.006 0.017 0.024 0.010 0.044 0.015"),
    "kan": ("0.203 0.210 0.227 0.490 0.251 0.280", "0.007 0.015 0.025 0.010 0.058 0.016"),
}
_PROTOCOL: dict[str, Any] = {"levels": DEFAULT_TAUS, "split": (65, 15, 20)}
_CHANGES: dict[str, dict[str, Any]] = {
    "protocol": {},
    "11-levels": {"levels": sorted({*DEFAULT_TAUS, 0.2, 0.3, 0.4, 0.6, 0.7, 0.8})},
    "19-levels": {"levels": np.arange(1, 20) / 20},
    "truncated-99": {"weight_truncation": 99},
    "truncated-95": {"weight_truncation": 95},
    "split-60-20-20": {"split": (60, 20, 20)},
    "split-80-10-10": {"split": (80, 10, 10)},
}


def measure(cell: Cell) -> dict[str, float]:
    return _measure(cell, cell.cohort, _PROTOCOL)


def measure_change(cell: Cell) -> dict[str, float]:
    return _measure(cell, "paper-metabric", _PROTOCOL | _CHANGES[cell.cohort])


def _measure(cell: Cell, cohort: str, protocol: dict[str, Any]) -> dict[str, float]:
    settings = dict(protocol)
    fitting, validation, test = settings.pop("split")
    (X, y), (X_test, y_test) = random_split(cell, cohort, test / 100)
    if cell.method in _PUBLISHED:
        held_out = validation / (fitting + validation)
        model = sq.CNQ(cell.method, loss="ipcw", validation_fraction=held_out, **settings)
    else:
        model = METHODS[cell.method]()
    predicted = fit(model, cell, X, y).predict_distribution(X_test)
    scores = sq.metrics.ipcw_scores(y, y_test, predicted)
    return {**scores, "crossing": sq.metrics.crossing_rate(predicted)}


def report(records: pd.DataFrame) -> Iterator[str]:
    losses = by_replicate(records, "ipcw_pinball").groupby("cohort")
    table = means(records, "ipcw_pinball").reindex(PAPER_COHORTS).astype(object)
    for backbone, published in _PUBLISHED.items():
        for cohort, mean, sd in zip(PAPER_COHORTS, *map(str.split, published), strict=True):
            error = np.hypot(float(sd) / np.sqrt(_SPLITS), lookup(losses.sem(), cohort, backbone))
            target = Target("", lookup(losses.mean(), cohort, backbone), float(mean) + 2 * error)
            if not np.isnan(target.measured):
                text = f"{target.measured:.3f} ({mean}; {target.goal}: {target.verdict})"
                table.loc[cohort, backbone] = text
    yield (
        "The paper's pinball loss. In brackets are the published mean, the goal (that mean plus "
        "two standard errors of the difference) and whether it is met. Each backbone has its "
        "default settings, with no search; each member of its ensemble holds out its own 15% of "
        "the rows, and 20% are scored."
    )
    yield markdown(table)
    yield "The paper's coverage of the 80% interval:"
    yield markdown(means(records, "ipcw_coverage_80"), digits=2)
    yield markdown(overall(records, crossing="share of rows that cross"))


def report_changes(records: pd.DataFrame) -> Iterator[str]:
    scores = {"ipcw_pinball": "loss", "ipcw_coverage_80": "coverage"}
    tables = [means(records, score).add_suffix(f", {name}") for score, name in scores.items()]
    crossing = means(records, "crossing").max(axis=None)
    yield (
        "The paper's pinball loss at its five levels, and its coverage of the 80% interval. "
        f"The largest share of rows that cross is {crossing:.3g}."
    )
    yield markdown(pd.concat(tables, axis="columns").rename_axis("change"))


CNQ_PAPER = Suite(
    title='The CNQ paper\'s table, with loss="ipcw"',
    cohorts=PAPER_COHORTS,
    quick_cohorts=["paper-nki70"],
    methods=[*_PUBLISHED, "per-level", "coxph"],
    replicates=_SPLITS,
    measure=measure,
    report=report,
)
SENSITIVITY = Suite(
    title="Sensitivity on METABRIC to the levels trained, weight truncation and the split",
    cohorts=list(_CHANGES),
    quick_cohorts=["truncated-95"],
    methods=list(_PUBLISHED),
    replicates=_SPLITS,
    measure=measure_change,
    report=report_changes,
)
