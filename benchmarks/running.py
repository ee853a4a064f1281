"""Running the cells that have no record yet."""

import os
import time
import warnings
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

import torch
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from benchmarks import records
from benchmarks.suite import Cell, Suite


def run(suite: Suite, cells: Sequence[Cell], results: Path, workers: int, deadline: float) -> None:
    """Run cells in order, and start none after `deadline`."""
    waiting = [cell for cell in cells if not records.path_of(results, cell).exists()]
    in_time = takewhile(lambda _: time.monotonic() < deadline, waiting)
    pool = Parallel(workers, return_as="generator_unordered", batch_size=1, pre_dispatch="n_jobs")
    source = records.source_digest()
    lines = pool(delayed(_run_cell)(suite, cell, results, source) for cell in in_time)
    for count, line in enumerate(lines, start=1):
        print(f"[{count}/{len(waiting)}] {line}", flush=True)


def using_threads(count: int) -> threadpool_limits:
    torch.set_num_threads(count)
    return threadpool_limits(count)


def _run_cell(suite: Suite, cell: Cell, results: Path, source: str) -> str:
    start, values, failure = _cpu_seconds(), {}, None
    with using_threads(cell.threads), warnings.catch_warnings(action="ignore"):
        try:
            values = {name: float(value) for name, value in suite.measure(cell).items()}
        except Exception as error:  # a method that fails is a result, and is listed in the report
            failure = " ".join(f"{type(error).__name__}: {error}".split())
    cost = _cpu_seconds() - start
    records.write(results, cell, {**values, "failure": failure, "cpu": cost, "source": source})
    label = f"{cell.suite} {cell.cohort} {cell.method} #{cell.replicate}"
    return f"{label}: {cost:.1f} CPU s" + (f", FAILED: {failure}" if failure else "")


def _cpu_seconds() -> float:
    """Of this process and its finished children."""
    return sum(os.times()[:4])
