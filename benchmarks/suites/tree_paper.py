"""The NSOTree paper's comparison, and its curves over depth and sparsity."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import special_ortho_group

import pysurvq as sq
from benchmarks.cohorts import Data
from benchmarks.scoring import METHODS, N_FOLDS, fit, fold
from benchmarks.suite import Cell, Suite
from benchmarks.tables import Target, lookup, markdown, means, targets
from pysurvq._utils.arrays import Floats

_AS_PUBLISHED = partial(
    sq.NSOTree,
    routing="soft",
    leaves="constant",
    depth=20,
    penalty=0,
    threshold=1e-4,
    learning_rate=0.1,
    batch_size=1024,
    max_steps=500,
    early_stopping=True,
)
_SWEEPS: tuple[tuple[str, Callable[..., Any], str, tuple[float, ...]], ...] = (
    ("nsotree", sq.NSOTree, "depth", (1, 2, 5, 10, 20, 40)),
    ("nsotree", sq.NSOTree, "penalty", (0.25, 0.5, 1, 2, 4, 8)),
    ("nsotree-paper", _AS_PUBLISHED, "depth", (1, 2, 5, 10, 20, 40)),
    ("nsotree-paper", _AS_PUBLISHED, "threshold", (1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1)),
)
_CURVES = {
    f"{name},{setting}={value:g}": partial(model, **{setting: value})
    for name, model, setting, values in _SWEEPS
    for value in values
}
_MODELS: dict[str, Callable[[], Any]] = {**METHODS, **_CURVES, "nsotree-paper": _AS_PUBLISHED}
_AIMS = {"paper-metabric": 0.66, "paper-support": 0.62}
_SIMULATED = ("linear", "gaussian", "gaussian-rotated")


def measure(cell: Cell) -> dict[str, float]:
    training, (X, y), truth = _simulated(cell) if cell.cohort in _SIMULATED else (*fold(cell), None)
    model = fit(_MODELS[cell.method](), cell, *training)
    predicted = model.predict_distribution(X)
    values = {
        "concordance": sq.metrics.concordance(y, predicted),
        "antolini": sq.metrics.antolini_concordance(y, predicted, horizon=_end(y, model)),
        "ibs": sq.metrics.integrated_brier_score(y, predicted),
    }
    if truth is not None:
        values["correlation"] = np.corrcoef(_log_hazard(predicted), truth)[0, 1]
    if isinstance(model, sq.NSOTree):
        used = set(model.coefficients()["term"]) - {"(constant)"}
        values |= {"sparsity": model.sparsity_, "leaves": model.n_leaves_}
        if truth is not None:
            values["noise_columns"] = len(used - {"x0", "x1"})
    return values


def _simulated(cell: Cell) -> tuple[Data, Data, Floats]:
    """The published split, with its validation rows in training. Replicates differ by seed."""
    table = pd.read_csv(cell.data / f"sim_{cell.cohort.removesuffix('-rotated')}.csv")
    X, y = table.filter(regex=r"^x\d").to_numpy(), sq.surv(table["time"], table["event"])
    if cell.cohort.endswith("-rotated"):
        X = X @ special_ortho_group.rvs(X.shape[1], random_state=cell.replicate)
    X, test = pd.DataFrame(X), (table["split"] == "test").to_numpy()
    return (X[~test], y[~test]), (X[test], y[test]), table["true_log_hazard"].to_numpy()[test]


def _end(y: Any, model: Any) -> float:
    return min(y["time"].max(), model.max_time_)


def _log_hazard(predicted: Any) -> Floats:
    """A Cox model's score or, for curves, the log of the mean hazard over follow-up."""
    if hasattr(predicted, "log_risk"):
        return predicted.log_risk
    end = predicted.max_time
    return np.log((1 - predicted.survival(end)[:, 0] + 1e-3) / predicted.rmst(end))


def report(records: pd.DataFrame) -> Iterator[str]:
    def goal(
        score: str, cohort: str, bound: float, at_least: bool = True, note: str = ""
    ) -> Target:
        measured = lookup(means(records, score), cohort, "nsotree")
        return Target(f"{score.replace('_', ' ')} on {cohort}{note}", measured, bound, at_least)

    yield targets(
        [
            goal("concordance", "linear", 0.775),
            goal("noise_columns", "linear", 0, at_least=False),
            goal("concordance", "gaussian", 0.65),
            goal("correlation", "gaussian", 0.96),
            goal("correlation", "gaussian-rotated", 0.9),
            goal("concordance", "paper-metabric", 0.645),
            goal("concordance", "paper-support", 0.612),
            *(goal("concordance", *aim, note=", the further aim") for aim in _AIMS.items()),
        ]
    )
    for score, caption in (
        ("antolini", "Time-dependent concordance, the paper's measure:"),
        ("ibs", "Integrated Brier score:"),
        ("correlation", "Correlation with the true log hazard:"),
    ):
        yield caption
        yield markdown(means(records, score).dropna(how="all"))


def report_curves(records: pd.DataFrame) -> Iterator[str]:
    yield "Harrell's concordance / the share of split weights that are 0 / the number of leaves:"
    concordance, sparsity, leaves = (
        means(records, score).T.map(form.format, na_action="ignore").astype("string")
        for score, form in (("concordance", "{:.3f}"), ("sparsity", "{:.2f}"), ("leaves", "{:.0f}"))
    )
    yield markdown(concordance + " / " + sparsity + " / " + leaves)


TREE_PAPER = Suite(
    title="The NSOTree paper's comparison",
    cohorts=[*_SIMULATED, "paper-metabric", "paper-support"],
    quick_cohorts=["paper-metabric"],
    methods=[
        "nsotree",
        "nsotree-paper",
        "coxph",
        "deepsurv",
        "coxcc",
        "sksurv-tree",
        "sksurv-forest",
    ],
    replicates=N_FOLDS,
    measure=measure,
    report=report,
)
TREE_CURVES = Suite(
    title="NSOTree over depth and sparsity",
    cohorts=["gaussian", "paper-metabric"],
    quick_cohorts=["paper-metabric"],
    methods=list(_CURVES),
    replicates=N_FOLDS,
    measure=measure,
    report=report_curves,
)
