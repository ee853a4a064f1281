"""Time, peak memory and error as the rows grow, and with far more columns than rows."""

from collections.abc import Iterator
from functools import partial
from time import perf_counter

import numpy as np
import pandas as pd

import pysurvq as sq
from benchmarks.processes import in_new_process, memory
from benchmarks.running import using_threads
from benchmarks.scoring import METHODS, fit
from benchmarks.suite import Cell, Suite
from benchmarks.tables import Target, lookup, markdown, means, targets
from pysurvq.data.outcomes import as_outcome
from pysurvq.nonparametric.censoring import default_horizon

# Each model gets a design that it can represent, so that its error can go on falling.
_DESIGNS = {"cnq": "weibull", "nsotree": "gaussian_hazard"}
_LARGE, _HUGE, _WIDE = "100000x10", "1000000x10", "200x5000"
_ENTRY = "1000000x10-entry"
_TEST_ROWS = 2000


def _measure(cell: Cell) -> dict[str, float]:
    n_rows, n_columns = map(int, cell.cohort.removesuffix("-entry").split("x"))
    rng, design = np.random.default_rng(cell.replicate), _DESIGNS[cell.method]
    test = sq.simulate.cohort(design, _TEST_ROWS, random_state=rng)
    training = sq.simulate.cohort(design, n_rows, random_state=rng, entry=cell.cohort == _ENTRY)
    X, X_test = (
        np.hstack([part.X, rng.normal(size=(len(part), n_columns - part.X.shape[1]))])
        for part in (training, test)
    )
    y = training.y
    del training  # its frame and its truth are no part of a user's memory
    with using_threads(cell.threads):
        fit(METHODS[cell.method](), cell, X[:100, :2], y[:100])  # loads the library's code
        start = perf_counter()
        model = fit(METHODS[cell.method](), cell, X, y)
        model.predict_quantiles(X)
        seconds = perf_counter() - start
    # The test rows set the horizon, so that it is the same at every size.
    horizon = default_horizon(as_outcome(test.y))
    error = sq.simulate.quantile_error(model.predict_distribution(X_test), test.truth, horizon)
    return {"seconds": seconds, "gigabytes": memory("VmHWM") / 1e9, "error": error}


def report(records: pd.DataFrame) -> Iterator[str]:
    tables = {score: means(records, score) for score in ("seconds", "gigabytes", "error")}
    listed = []
    for method in _DESIGNS:
        time, error = (
            lookup(tables[score], _HUGE, method) / lookup(tables[score], _LARGE, method)
            for score in ("seconds", "error")
        )
        peaks = {size: lookup(tables["gigabytes"], size, method) for size in (_HUGE, _WIDE)}
        listed += [
            Target(f"{method}: time at 1,000,000 rows over 100,000", time, 11),
            Target(f"{method}: error at 1,000,000 rows over 100,000", error, 1),
            *(Target(f"{method}: peak GB at {size}", peak, 2) for size, peak in peaks.items()),
        ]
        for score in ("seconds", "gigabytes"):
            with_entry, without = (lookup(tables[score], size, method) for size in (_ENTRY, _HUGE))
            listed.append(
                Target(f"{method}: {score} with entry over without", with_entry / without, 1.5)
            )
    yield targets(listed)
    yield (
        "Seconds to fit and to predict every row, peak memory of the whole process, and mean "
        "absolute error of the log quantiles. Columns past the tenth are noise."
    )
    table = pd.concat([table.add_suffix(f", {score}") for score, table in tables.items()], axis=1)
    yield markdown(table.rename_axis("rows x columns"))


SCALE = Suite(
    title="Scale",
    cohorts=["10000x10", _LARGE, _HUGE, _ENTRY, _WIDE],
    quick_cohorts=["10000x10"],
    methods=list(_DESIGNS),
    replicates=1,
    measure=partial(in_new_process, _measure),
    report=report,
    timed=True,
)
