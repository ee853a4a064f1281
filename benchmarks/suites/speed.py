"""Seconds to fit 80% of a cohort and predict the rest, against grf on the same threads."""

from collections.abc import Iterator
from time import perf_counter

import pandas as pd

import pysurvq as sq
from benchmarks.peers.in_r import call_r
from benchmarks.scoring import METHODS, Rows, fit, fold
from benchmarks.suite import Cell, Suite
from benchmarks.tables import Target, column, geometric_mean, markdown, means, ratios, targets
from pysurvq._utils.arrays import Floats
from pysurvq.data.outcomes import as_outcome
from pysurvq.distributions import Curves, Distribution
from rbridge import from_r

# Every cohort of 1,900 rows or more. All but the first have 2,000.
_COHORTS = [
    *(f"paper-{name}" for name in ("metabric", "gbsg", "flchain", "support")),
    *(f"other-{name}" for name in ("rotterdam", "nwtco", "nafld1")),
]
_GOALS = {"cnq": 5, "nsotree": 3, "transformer": 1, "transkan": 0.5}


def measure(cell: Cell) -> dict[str, float]:
    (X, y), (X_test, y_test) = fold(cell)
    timed = _time_grf if cell.method == "grf" else _time_ours
    spread = slice(None, None, len(y) // 300)
    timed(cell, (X[spread], y[spread]), X_test[:10])  # loads each library's code
    predicted, seconds = timed(cell, (X, y), X_test)
    return {"seconds": seconds, "pinball": sq.metrics.pinball_loss(y_test, predicted)}


def _time_ours(cell: Cell, training: Rows, X: Floats) -> tuple[Distribution, float]:
    start = perf_counter()
    predicted = fit(METHODS[cell.method](), cell, *training).predict_distribution(X)
    predicted.quantiles()
    return predicted, perf_counter() - start


def _time_grf(cell: Cell, training: Rows, X: Floats) -> tuple[Distribution, float]:
    outcome = as_outcome(training[1])
    arguments = training[0], outcome.time, outcome.event, X, cell.replicate, cell.threads
    result = from_r(call_r("time_grf", *arguments))
    return Curves(result["times"], result["survival"], outcome.time.max()), result["seconds"][0]


def report(records: pd.DataFrame) -> Iterator[str]:
    faster = (1 / ratios(records, "seconds", "grf")).reindex(_COHORTS)
    listed = [
        Target(f"{method}, geometric mean", geometric_mean(column(faster, method)), goal, True)
        for method, goal in _GOALS.items()
    ]
    for method, cohorts, which, goal in (
        ("cnq", ["paper-flchain", "other-rotterdam"], "flchain and rotterdam", 2),
        ("nsotree", _COHORTS[1:], "2,000 rows or more", 3),
    ):
        least = column(faster, method)[cohorts].min(skipna=False)
        listed.append(Target(f"{method}, the least on {which}", least, goal, True))
    yield (
        "Times faster than `grf::survival_forest` at its defaults, which include out-of-bag "
        "predictions. Each method fits four fifths of a cohort and predicts the rest."
    )
    yield targets(listed)
    yield "Seconds to fit and predict:"
    yield markdown(means(records, "seconds"), digits=2)
    yield "Restricted pinball loss of the same fits, over that of grf:"
    yield markdown(ratios(records, "pinball", "grf"))


SPEED = Suite(
    title="Speed against grf",
    cohorts=_COHORTS,
    quick_cohorts=["paper-gbsg"],
    methods=[*_GOALS, "grf"],
    replicates=3,
    measure=measure,
    report=report,
    timed=True,
)
