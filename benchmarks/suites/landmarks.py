"""Five-year forecasts on pbcseq from the latest values, against those from the first visit."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

import pysurvq as sq
from benchmarks.cohorts import survival_table
from benchmarks.scoring import METHODS, N_FOLDS
from benchmarks.suite import Cell, Suite
from benchmarks.tables import Target, lookup, markdown, means, ratios, targets
from pysurvq.adapters import seeded
from pysurvq.data.landmarks import Landmarks
from pysurvq.data.splits import assign_folds

_YEARS, _WINDOW = (0, 1, 2, 3, 4, 5), 5


def measure(cell: Cell) -> dict[str, float]:
    name, _, values = cell.method.partition("-")
    X, y, subject = _stacked(first_visit=values == "baseline")
    repeat, held_out = divmod(cell.replicate, N_FOLDS)
    folds = assign_folds(y["event"], subject, N_FOLDS, np.random.default_rng(repeat))
    test = folds == held_out
    model = seeded(METHODS[name](), cell.replicate).fit(X[~test], y[~test], groups=subject[~test])
    scores = {}
    for year in _YEARS:
        rows = test & (X["landmark"] == year).to_numpy()
        predicted = model.predict_distribution(X[rows])
        scores[f"year {year}"] = sq.metrics.integrated_brier_score(
            y[rows], predicted, horizon=_WINDOW
        )
    return {**scores, "mean": np.mean(list(scores.values()))}


def _stacked(*, first_visit: bool) -> Landmarks:
    """Death or transplant. The skewed values are logged, as a statistician would for Cox."""
    visits = survival_table("pbcseq").query("day < futime")
    subject = pd.factorize(visits["id"])[0]
    stop = visits.groupby("id")["day"].shift(-1).fillna(visits["futime"])
    event = (stop == visits["futime"]) & (visits["status"] > 0)
    X = visits[["age", "edema"]].join(np.log(visits[["bili", "albumin", "protime", "ast"]]))
    y = sq.surv(stop / 365.25, event, entry=visits["day"] / 365.25)
    X = X.groupby(subject).transform("first") if first_visit else X
    return sq.landmark(X, y, subject, at=_YEARS, window=_WINDOW)


def report(records: pd.DataFrame) -> Iterator[str]:
    yield targets(
        Target(f"{model} / {other}", lookup(ratios(records, "mean", other), "pbcseq", model), 1)
        for model in ("cnq", "nsotree")
        for other in (f"{model}-baseline", "coxph")
    )
    yield "Integrated Brier score over the five years from each landmark:"
    scores = [*(f"year {year}" for year in _YEARS), "mean"]
    table = pd.DataFrame({score: means(records, score).mean() for score in scores})
    yield markdown(table, digits=4)


LANDMARKS = Suite(
    title="Landmark forecasts",
    cohorts=["pbcseq"],
    quick_cohorts=["pbcseq"],
    methods=["cnq", "cnq-baseline", "nsotree", "nsotree-baseline", "coxph"],
    replicates=N_FOLDS,
    measure=measure,
    report=report,
)
