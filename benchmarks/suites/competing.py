"""Cumulative incidences against cause-specific Cox, Fine-Gray and randomForestSRC."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

import pysurvq as sq
from benchmarks.cohorts import COMPETING, Data, competing_cohort
from benchmarks.peers.in_r import call_r
from benchmarks.scoring import METHODS, N_FOLDS, as_matrices, fit, fold, scoring_times, simulated
from benchmarks.suite import Cell, Suite
from benchmarks.tables import Target, column, geometric_mean, markdown, means, ratios, targets
from pysurvq._utils.arrays import Floats
from rbridge import from_r

_PEERS = {"csc": 0.99, "fine-gray": 1, "rfsrc": 1}
_SIMULATED = ["weibull", "gamma", "crossing"]
_CAUSES = (1, 2)


def measure(cell: Cell) -> dict[str, float]:
    if cell.cohort in _SIMULATED:
        training, test = simulated(cell, 2000, cell.cohort, competing=True)
        times = scoring_times(training.y)
        risks = _incidences(cell, (training.X, training.y), test.X, times)
        true = [test.truth.of_cause(cause).incidence(times) for cause in _CAUSES]
        return {"error": np.abs(np.subtract(risks, true)).mean()}
    data = competing_cohort(cell.cohort)
    training, (X, y) = fold(cell, data)
    times = scoring_times(data[1])
    return {
        f"brier {cause}": sq.metrics.brier_score(
            y, sq.predicted_risks(risks, times), times, cause=cause
        ).mean()
        for cause, risks in zip(_CAUSES, _incidences(cell, training, X, times), strict=True)
    }


def _incidences(cell: Cell, training: Data, X: Any, times: Floats) -> list[Floats]:
    if cell.method not in _PEERS:
        model = fit(METHODS[cell.method](), cell, *training)
        return [model.predict_incidence(X, times, cause=cause) for cause in _CAUSES]
    (matrix, new), y = as_matrices(training[0], X), training[1]
    function, data = f"incidence_{cell.method.replace('-', '_')}", (matrix, y["time"], y["cause"])
    return [
        np.clip(from_r(call_r(function, *data, cause, new, times, cell.replicate)), 0, 1)
        for cause in _CAUSES
    ]


def report(records: pd.DataFrame) -> Iterator[str]:
    def brier_over(peer: str) -> pd.DataFrame:
        tables = [ratios(records, f"brier {c}", peer).reindex(list(COMPETING)) for c in _CAUSES]
        return pd.concat(tables, keys=_CAUSES, names=["cause"]).swaplevel().sort_index()

    errors = means(records, "error").reindex(_SIMULATED)
    to_best = column(errors, "cnq") / errors.reindex(columns=list(_PEERS)).min(axis=1, skipna=False)
    listed = [
        Target(f"CNQ's Brier score / {peer}", geometric_mean(column(brier_over(peer), "cnq")), goal)
        for peer, goal in _PEERS.items()
    ]
    yield targets([*listed, Target("CNQ's error / the best peer's", geometric_mean(to_best), 0.5)])
    yield "Brier score at the quartiles of the event times, over that of cause-specific Cox:"
    yield markdown(brier_over("csc"))
    yield "Mean absolute error of the incidences, on 2,000 simulated rows:"
    yield markdown(errors)


COMPETING_RISKS = Suite(
    title="Competing risks",
    cohorts=[*COMPETING, *_SIMULATED],
    quick_cohorts=["Melanoma"],
    methods=["cnq", "nsotree", *_PEERS],
    replicates=N_FOLDS,
    measure=measure,
    report=report,
)
