"""Run benchmark suites and print their reports in Markdown.

A cell that has a record is not run again. Cells run replicate by replicate, so a run that is cut
short still compares every method on the same splits.
"""

import argparse
import math
import time
from collections.abc import Sequence
from fnmatch import fnmatch
from itertools import product
from pathlib import Path

from joblib import cpu_count

from benchmarks import records
from benchmarks.cohorts import PAPER
from benchmarks.peers import PEER_NAMES
from benchmarks.reporting import report
from benchmarks.running import run
from benchmarks.suite import Cell
from benchmarks.suites import SUITES


def main() -> None:
    options = _parse()
    names = [name for name in options.suites if name in SUITES] or list(SUITES)
    if "report" not in options.suites:
        deadline = time.monotonic() + 60 * options.minutes
        for name in names:
            cells = _cells(name, options)
            for cell in cells:
                if _is_redone(cell, options):
                    records.path_of(options.results, cell).unlink(missing_ok=True)
            workers = 1 if SUITES[name].timed else options.cores
            run(SUITES[name], cells, options.results, workers, deadline)
    for name in names:
        print("", *report(SUITES[name], records.read(options.results, name)), sep="\n\n")


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("suites", nargs="+", choices=[*SUITES, "all", "report"], help="`report` runs nothing")
    add("--data", type=Path, help="the folder of the papers' cohorts, with genes/ and burk/")
    add("--results", type=Path, default=Path("build/benchmarks"), help="default: %(default)s")
    add("--quick", action="store_true", help="one replicate on a few small cohorts")
    add("--replicates", type=int, help="splits, folds or seeds; each suite has its default")
    add("--cohorts", nargs="+", metavar="PATTERN", help="such as 'paper-*' or '*-300'")
    add("--methods", nargs="+", metavar="PATTERN", help="such as cnq, 'sksurv-*', ours or peers")
    add("--redo", nargs="+", metavar="PATTERN", help="methods as above, or failed, to run afresh")
    add("--cores", type=int, default=cpu_count(), help="workers or, in timed suites, threads")
    add("--minutes", type=float, default=math.inf, help="start no cell after this long")
    options = parser.parse_args()
    if "report" not in options.suites:
        if options.data is None:
            parser.error("--data is required")
        if absent := [name for name in PAPER if not (options.data / f"{name}.csv").exists()]:
            parser.error(f"{options.data} has no {absent[0]}.csv")
    return options


def _cells(name: str, options: argparse.Namespace) -> list[Cell]:
    suite = SUITES[name]
    replicates = options.replicates or (1 if options.quick else suite.replicates)
    cohorts = suite.quick_cohorts if options.quick else suite.cohorts
    threads = options.cores if suite.timed else 1
    return [
        Cell(name, cohort, method, replicate, options.data, threads)
        for replicate, cohort, method in product(range(replicates), cohorts, suite.methods)
        if _matches(cohort, options.cohorts or ["*"])
        and _is_among(method, options.methods or ["*"])
    ]


def _is_redone(cell: Cell, options: argparse.Namespace) -> bool:
    patterns = options.redo or []
    return _is_among(cell.method, patterns) or (
        "failed" in patterns and records.has_failed(options.results, cell)
    )


def _is_among(method: str, patterns: Sequence[str]) -> bool:
    return _matches(method, patterns) or ("peers" if method in PEER_NAMES else "ours") in patterns


def _matches(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatch(name, pattern) for pattern in patterns)


if __name__ == "__main__":
    main()
