"""Imputing against complete cases, mice with Cox, and grf's own handling of missing values."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

import pysurvq as sq
from benchmarks.cohorts import Data, shipped_cohort
from benchmarks.peers.in_r import call_r
from benchmarks.scoring import METHODS, N_FOLDS, as_matrices, fit, fold, simulated
from benchmarks.suite import Cell, Suite
from benchmarks.tables import Target, column, geometric_mean, markdown, ratios, targets
from pysurvq.data.outcomes import as_outcome
from pysurvq.distributions import Curves, Distribution
from rbridge import from_r

# The incomplete columns that the other suites leave out.
_REAL = {"pbc": ["chol", "copper", "trig", "platelet"], "lung": ["meal.cal"]}
_COHORTS = [*_REAL, "weibull", "threshold"]
_REFERENCES = {"cnq-complete": "complete", "mice-coxph": "pinball", "grf": "pinball"}


def measure(cell: Cell) -> dict[str, float]:
    if cell.cohort in _REAL:
        data = shipped_cohort(cell.cohort, complete=False, also=_REAL[cell.cohort])
        training, (X, y) = fold(cell, data)
    else:
        parts = simulated(cell, 1000, cell.cohort, missing=0.3)
        training, (X, y) = ((part.X, part.y) for part in parts)
    complete = X.notna().all(axis="columns").to_numpy()
    horizon = float(pd.Series(training[1]["time"]).quantile(0.75))
    if cell.method == "cnq-complete":
        kept = training[0].notna().all(axis="columns").to_numpy()
        model = fit(sq.CNQ(), cell, training[0][kept], training[1][kept])
        predicted = model.predict_distribution(X[complete])
        return {"complete": sq.metrics.pinball_loss(y[complete], predicted, horizon=horizon)}
    predicted = _predict(cell, training, X)
    return {
        "pinball": sq.metrics.pinball_loss(y, predicted, horizon=horizon),
        "complete": sq.metrics.pinball_loss(y[complete], predicted[complete], horizon=horizon),
    }


def _predict(cell: Cell, training: Data, X: Any) -> Distribution:
    if cell.method not in _REFERENCES:
        model = METHODS[cell.method]().set_params(missing="impute")
        return fit(model, cell, *training).predict_distribution(X)
    (matrix, new), outcome = as_matrices(training[0], X), as_outcome(training[1])
    data = matrix, outcome.time, outcome.event
    if cell.method == "grf":
        curves = from_r(call_r("predict_grf", call_r("fit_grf", *data, cell.replicate, 1), new, 1))
    else:
        curves = from_r(call_r("predict_mice_cox", *data, new, cell.replicate))
    return Curves(curves["times"], curves["survival"], outcome.time.max())


def report(records: pd.DataFrame) -> Iterator[str]:
    table = pd.DataFrame(
        {
            f"{model} / {reference}": column(ratios(records, score, reference), model)
            for model in ("cnq", "nsotree")
            for reference, score in _REFERENCES.items()
        }
    ).reindex(_COHORTS)
    yield targets(Target(name, geometric_mean(table[name]), 1) for name in table.columns[:3])
    yield (
        "Ratios of restricted pinball loss. cnq-complete is fitted to the complete cases, and is "
        "compared on the complete test rows, the only ones that it can predict. The simulations "
        "have 1,000 rows, with 30% of three columns missing at random."
    )
    yield markdown(table)


MISSING = Suite(
    title="Missing covariates",
    cohorts=_COHORTS,
    quick_cohorts=["lung"],
    methods=["cnq", "nsotree", *_REFERENCES],
    replicates=N_FOLDS,
    measure=measure,
    report=report,
)
