"""Events by 200 months in METABRIC, projected from four cutoffs."""

from collections.abc import Iterator

import pandas as pd

import pysurvq as sq
from benchmarks.scoring import METHODS, fit, random_split
from benchmarks.suite import Cell, Suite
from benchmarks.tables import Target, lookup, markdown, means, targets

_CUTOFFS = (24, 48, 72, 96)


def measure(cell: Cell) -> dict[str, float]:
    (X, y), test = random_split(cell, cell.cohort)
    models = {"model": fit(METHODS[cell.method](), cell, X, y)}
    values = {}
    for cutoff in _CUTOFFS:
        table = sq.project_events(models, *test, [200], cutoff=cutoff, dropout=y).table
        for row in table.itertuples():
            values[f"{row.model}_error_{cutoff}"] = 100 * (row.expected / row.observed - 1)
            values[f"{row.model}_covered_{cutoff}"] = row.lower <= row.observed <= row.upper
    return values


def report(records: pd.DataFrame) -> Iterator[str]:
    errors = _by_cutoff(records, "error")
    yield targets(
        Target(f"CNQ's error in %, from {cutoff} months", abs(lookup(errors, cutoff, "cnq")), 5)
        for cutoff in _CUTOFFS
    )
    yield "Mean error in % of the observed count:"
    yield markdown(errors, digits=1)
    yield "Share of splits in which the 95% interval holds the observed count:"
    yield markdown(_by_cutoff(records, "covered"), digits=2)


def _by_cutoff(records: pd.DataFrame, score: str) -> pd.DataFrame:
    rows = {}
    for cutoff in _CUTOFFS:
        rows[cutoff] = means(records, f"model_{score}_{cutoff}").mean()
        rows[cutoff]["Weibull"] = means(records, f"Weibull_{score}_{cutoff}").mean(axis=None)
    return pd.DataFrame(rows).T.rename_axis("cutoff")


PROJECTION = Suite(
    title="Event projection on METABRIC",
    cohorts=["paper-metabric"],
    quick_cohorts=["paper-metabric"],
    methods=["cnq", "nsotree", "coxph"],
    replicates=25,
    measure=measure,
    report=report,
)
