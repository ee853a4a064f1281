"""The splits, models and scores that the accuracy suites share."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import pysurvq as sq
from benchmarks.cohorts import PAPER, SHIPPED, Data, paper_cohort, read_cohort, shipped_cohort
from benchmarks.peers import PEERS, SPECIALISTS
from benchmarks.per_level import NetworkPerLevel
from benchmarks.suite import Cell
from pysurvq._utils.arrays import Floats
from pysurvq.adapters import seeded
from pysurvq.data.splits import assign_folds
from pysurvq.distributions import Distribution
from pysurvq.estimator import SurvivalEstimator
from pysurvq.simulate import Simulation

N_FOLDS = 5

PAPER_COHORTS = [f"paper-{name}" for name in PAPER]
# flchain is among the paper's. On breast_cancer's 80 columns coxph is too weak a reference.
OTHER_COHORTS = [f"other-{name}" for name in SHIPPED if name not in ("flchain", "breast_cancer")]
REAL_COHORTS = [*PAPER_COHORTS, *OTHER_COHORTS]
CONFIRMING = [
    f"other-{name}"
    for name in ("colon", "mgus2", "myeloid", "nafld1", "pbc", "retinopathy", "aids", "whas500")
]

METHODS: dict[str, Callable[[], SurvivalEstimator]] = {
    "cnq": sq.CNQ,
    "nsotree": sq.NSOTree,
    "regression": partial(sq.CNQ, "regression"),
    "mlp": partial(sq.CNQ, "mlp"),
    "small-tree": partial(sq.NSOTree, leaves="constant", max_leaves=6, max_terms=3),
    "transformer": partial(sq.CNQ, "transformer"),
    "transkan": partial(sq.CNQ, "transkan"),
    "per-level": NetworkPerLevel,
    **PEERS,
    **SPECIALISTS,
}


@cache
def load(cohort: str, folder: Path) -> Data:
    group, name = cohort.split("-", 1)
    if group == "genes":
        return read_cohort(folder / "genes" / f"{name}.csv.gz")
    return paper_cohort(name, folder) if group == "paper" else shipped_cohort(name)


def fold(cell: Cell, data: Data | None = None) -> tuple[Data, Data]:
    """Training and test rows. Each five replicates in turn make one cross-validation."""
    X, y = data or load(cell.cohort, cell.data)
    repeat, held_out = divmod(cell.replicate, N_FOLDS)
    rng = np.random.default_rng(repeat)
    test = assign_folds(y["event"], np.arange(len(y)), N_FOLDS, rng) == held_out
    return split(X, y, ~test, test)


def random_split(cell: Cell, cohort: str, test_share: float = 0.2) -> tuple[Data, Data]:
    """As in the CNQ paper: rows at time zero are dropped, and the seeds start at 41."""
    X, y = load(cohort, cell.data)
    order = np.random.default_rng(41 + cell.replicate).permutation(np.flatnonzero(y["time"] > 0))
    test, training = np.split(order, [round(test_share * len(order))])
    return split(X, y, training, test)


def split(X: pd.DataFrame, y: Any, training: Any, test: Any) -> tuple[Data, Data]:
    """A test row whose level training lacks gets the commonest level, for every method."""
    X_training, X_test = X.iloc[training], X.iloc[test].copy()
    for name in X.select_dtypes("category"):
        known = X_test[name].isin(X_training[name]) | X_test[name].isna()
        X_test[name] = X_test[name].where(known, X_training[name].mode()[0])
    return (X_training, y[training]), (X_test, y[test])


def as_matrices(X: pd.DataFrame, X_test: pd.DataFrame) -> tuple[Floats, Floats]:
    """For a peer that is called in R, with reference coding and NaN for missing values."""
    both = pd.concat([X, X_test])
    columns = [
        pd.get_dummies(column.cat.remove_unused_categories(), drop_first=True, dtype=float).where(
            column.notna(), axis="index"
        )
        if column.dtype == "category"
        else column
        for _, column in both.reset_index(drop=True).items()
    ]
    matrix = np.column_stack(columns).astype(np.float64)
    return matrix[: len(X)], matrix[len(X) :]


def simulated(cell: Cell, n: int, design: str, **settings: Any) -> tuple[Simulation, Simulation]:
    """`n` training rows, and 1,000 test rows, less any with a level that training lacks."""
    drawn = sq.simulate.cohort(design, n + 1000, random_state=cell.replicate, **settings)
    training, test = drawn[:n], drawn[n:]
    for name in test.X.select_dtypes("category"):
        test = test[test.X[name].isin(training.X[name]).to_numpy()]
    return training, test


def scoring_times(y: Any) -> Floats:
    """The quartiles of the event times, which all follow-up covers."""
    return np.quantile(y["time"][y["event"]], [0.25, 0.5, 0.75])


def fit(model: SurvivalEstimator, cell: Cell, X: Any, y: Any) -> Any:
    return seeded(model, cell.replicate).fit(X, y)


def scores(y: Any, predicted: Distribution) -> dict[str, float]:
    """At the default horizon, which is the same for every method fitted to the same rows."""
    return {
        "pinball": sq.metrics.pinball_loss(y, predicted),
        "concordance": sq.metrics.concordance(y, predicted),
        "ibs": sq.metrics.integrated_brier_score(y, predicted),
        "crossing": sq.metrics.crossing_rate(predicted),
    }
