"""Seconds to fit 80% of a cohort and predict the rest, against grf on the same threads."""

from collections.abc import Iterator
from time import perf_counter

import pandas as pd

import pysurvq as sq
from benchmarks.cohorts import Data
from benchmarks.peers.in_r import call_r
from benchmarks.scoring import METHODS, as_matrices, fit, fold
from benchmarks.suite import Cell, Suite
from benchmarks.tables import Target, column, geometric_mean, markdown, means, ratios, targets
from pysurvq.data.outcomes import as_outcome
from pysurvq.distributions import Curves, Distribution
from rbridge import from_r

# Every cohort of 1,800 rows or more.
_COHORTS = [
    *(f"paper-{name}" for name in ("metabric", "gbsg", "flchain", "support")),
    *(f"other-{name}" for name in ("rotterdam", "nwtco", "nafld1")),
]
_GOALS = {"cnq": 6, "nsotree": 4, "transformer": 1, "transkan": 0.5}


def measure(cell: Cell) -> dict[str, float]:
    (X, y), (X_test, y_test) = fold(cell)
    timed = _time_grf if cell.method == "grf" else _time_in_python
    spread = slice(None, None, len(y) // 300)
    timed(cell, (X[spread], y[spread]), X[spread][:10])  # loads each library's code
    predicted, seconds = timed(cell, (X, y), X_test)
    return {"seconds": seconds, "pinball": sq.metrics.pinball_loss(y_test, predicted)}


def _time_in_python(cell: Cell, training: Data, X: pd.DataFrame) -> tuple[Distribution, float]:
    start = perf_counter()
    predicted = fit(METHODS[cell.method](), cell, *training).predict_distribution(X)
    predicted.quantiles()
    return predicted, perf_counter() - start


def _time_grf(cell: Cell, training: Data, X: pd.DataFrame) -> tuple[Distribution, float]:
    outcome = as_outcome(training[1])
    matrix, new = as_matrices(training[0], X)
    arguments = matrix, outcome.time, outcome.event, new, cell.replicate, cell.threads
    result = from_r(call_r("time_grf", *arguments))
    return Curves(result["times"], result["survival"], outcome.time.max()), result["seconds"][0]


def report(records: pd.DataFrame) -> Iterator[str]:
    faster = (1 / ratios(records, "seconds", "grf")).reindex(_COHORTS)
    listed = [
        Target(f"{method}, geometric mean", geometric_mean(column(faster, method)), goal, True)
        for method, goal in _GOALS.items()
    ]
    least = column(faster, "nsotree").min(skipna=False)
    listed.append(Target("nsotree, the least on any cohort", least, _GOALS["nsotree"], True))
    yield (
        "Times faster than `grf::survival_forest`, at its defaults but without out-of-bag "
        "predictions. Each method fits four fifths of a cohort and predicts the rest."
    )
    yield targets(listed)
    yield "Seconds to fit and predict:"
    yield markdown(means(records, "seconds"), digits=2)
    yield "Restricted pinball loss of the same fits, over that of grf:"
    losses = ratios(records, "pinball", "grf")
    losses.loc["geometric mean"] = losses.apply(geometric_mean)
    yield markdown(losses)


SPEED = Suite(
    title="Speed against grf",
    cohorts=_COHORTS,
    quick_cohorts=["paper-gbsg"],
    methods=[*_GOALS, "xgboost", "grf"],
    replicates=3,
    measure=measure,
    report=report,
    timed=True,
)
