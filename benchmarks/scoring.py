"""The splits, models and scores that the accuracy suites share."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import pysurvq as sq
from benchmarks.cohorts import PAPER, SHIPPED, paper_cohort, shipped_cohort
from benchmarks.peers import PEERS
from benchmarks.per_level import NetworkPerLevel
from benchmarks.suite import Cell
from pysurvq._utils.arrays import Floats
from pysurvq.adapters import seeded
from pysurvq.data.covariates import Encoding
from pysurvq.data.splits import assign_folds
from pysurvq.distributions import Distribution
from pysurvq.estimator import SurvivalEstimator

Rows = tuple[Floats, NDArray[np.void]]
N_FOLDS = 5

PAPER_COHORTS = [f"paper-{name}" for name in PAPER]
# flchain is among the paper's. On breast_cancer's 80 columns coxph is too weak a reference.
OTHER_COHORTS = [f"other-{name}" for name in SHIPPED if name not in ("flchain", "breast_cancer")]
CONFIRMING = [
    f"other-{name}"
    for name in ("colon", "mgus2", "myeloid", "nafld1", "pbc", "retinopathy", "aids", "whas500")
]

METHODS: dict[str, Callable[[], SurvivalEstimator]] = {
    "cnq": sq.CNQ,
    "nsotree": sq.NSOTree,
    "transformer": partial(sq.CNQ, "transformer"),
    "transkan": partial(sq.CNQ, "transkan"),
    "per-level": NetworkPerLevel,
    **PEERS,
}


@cache
def load(cohort: str, folder: Path) -> Rows:
    """A cohort as a matrix. Coding it before the split lets a fold lack a rare level."""
    group, name = cohort.split("-", 1)
    X, y = paper_cohort(name, folder) if group == "paper" else shipped_cohort(name)
    return Encoding.learn(X).transform(X), y


def fold(cell: Cell) -> tuple[Rows, Rows]:
    """Training and test rows. Each five replicates in turn make one cross-validation."""
    X, y = load(cell.cohort, cell.data)
    repeat, held_out = divmod(cell.replicate, N_FOLDS)
    rng = np.random.default_rng(repeat)
    test = assign_folds(y["event"], np.arange(len(y)), N_FOLDS, rng) == held_out
    return (X[~test], y[~test]), (X[test], y[test])


def random_split(cell: Cell, cohort: str, test_share: float = 0.2) -> tuple[Rows, Rows]:
    """As in the CNQ paper: rows at time zero are dropped, and the seeds start at 41."""
    X, y = load(cohort, cell.data)
    order = np.random.default_rng(41 + cell.replicate).permutation(np.flatnonzero(y["time"] > 0))
    test, training = np.split(order, [round(test_share * len(order))])
    return (X[training], y[training]), (X[test], y[test])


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
