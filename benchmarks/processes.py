"""Measuring in a new Python or R process."""

import os
import re
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from benchmarks.suite import Cell
from pysurvq.simulate import Simulation


def in_new_process(function: Callable[[Cell], Any], cell: Cell) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(function, cell).result()


def memory(field: str) -> int:
    """Bytes that this process holds now ("VmRSS") or has held at most ("VmHWM"). Linux only."""
    # getrusage() would count the parent's memory too.
    (kilobytes,) = re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
    return 1024 * int(kilobytes)


def run_command(cell: Cell, *command: Any) -> None:
    """Run a program with the cell's threads. Its standard error goes to the terminal."""
    libraries = ("OMP", "MKL", "OPENBLAS")
    threads = {f"{library}_NUM_THREADS": str(cell.threads) for library in libraries}
    environment = {**os.environ, **threads, "RETICULATE_PYTHON": sys.executable}
    subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)


def run_in_r(cell: Cell, task: str, cohort: Simulation, *arguments: str) -> dict[str, float]:
    """Run a task of r/tasks.R on a cohort, with the installed R package."""
    with TemporaryDirectory() as folder:
        data, results = Path(folder, "data.csv"), Path(folder, "results.csv")
        cohort.X.assign(time=cohort.y["time"], event=1 * cohort.y["event"]).to_csv(
            data, index=False
        )
        script = Path(__file__).parent / "r" / "tasks.R"
        run_command(cell, "Rscript", script, script.parent, task, data, results, *arguments)
        return dict(pd.read_csv(results).to_numpy())
