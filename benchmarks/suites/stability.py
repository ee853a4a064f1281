"""Whether a fit depends on its seed or on the order of the data, and calibration in the large."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.scoring import METHODS, REAL_COHORTS, fit, load, scoring_times
from benchmarks.suite import Cell, Suite
from benchmarks.tables import Target, column, markdown, means, targets
from pysurvq.data.outcomes import as_outcome

_MODELS = ["cnq", "nsotree"]
_CHANGES = ("seed", "rows", "columns")


def measure(cell: Cell) -> dict[str, float]:
    X, y = load(cell.cohort, cell.data)
    rng, times = np.random.default_rng(cell.replicate), scoring_times(y)
    rows, other_seed = rng.permutation(len(y)), replace(cell, replicate=cell.replicate + 1000)
    predicted = fit(METHODS[cell.method](), cell, X, y).predict_distribution(X)
    changed = {
        "seed": (other_seed, X, y),
        "rows": (cell, X.iloc[rows], y[rows]),
        "columns": (cell, X.iloc[:, rng.permutation(X.shape[1])], y),
    }
    survival, values = predicted.survival(times), {}
    for change, arguments in changed.items():
        moved = fit(METHODS[cell.method](), *arguments).predict_survival(X, times) - survival
        values[change] = np.quantile(np.abs(moved).max(axis=1), 0.99)
    expected = predicted.cumulative_hazard_at(as_outcome(y).time).sum()
    return {**values, "observed / expected": y["event"].sum() / expected}


def report(records: pd.DataFrame) -> Iterator[str]:
    tables = {name: means(records, name) for name in (*_CHANGES, "observed / expected")}
    listed = []
    for model in _MODELS:
        *moves, ratio = (column(table, model).reindex(REAL_COHORTS) for table in tables.values())
        listed += [
            Target(f"{model}: the largest move", np.max(moves), 0.03),
            Target(
                f"{model}: observed / expected, off 1 by", np.max(np.abs(ratio.values - 1)), 0.1
            ),
        ]
    yield targets(listed)
    yield (
        "The move in survival, at the quartiles of the event times, that 99% of patients stay "
        "within under another seed, order of rows or order of columns. Observed / expected is "
        "the number of events over the sum of predicted cumulative hazards, in the training rows."
    )
    yield markdown(
        pd.concat([table.add_suffix(f", {name}") for name, table in tables.items()], axis=1)
    )


STABILITY = Suite(
    title="The same answer every time",
    cohorts=REAL_COHORTS,
    quick_cohorts=["other-lung"],
    methods=_MODELS,
    replicates=1,
    measure=measure,
    report=report,
)
