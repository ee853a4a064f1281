"""Cross-validated scores on real cohorts."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.peers import PEERS
from benchmarks.scoring import (
    CONFIRMING,
    METHODS,
    N_FOLDS,
    OTHER_COHORTS,
    PAPER_COHORTS,
    fit,
    fold,
    scores,
)
from benchmarks.suite import Cell, Suite
from benchmarks.tables import Target, column, geometric_mean, markdown, overall, ratios, targets

_COHORTS = [*PAPER_COHORTS, *OTHER_COHORTS]
_GROUPS = {"the paper's": PAPER_COHORTS, "the others": OTHER_COHORTS, "confirming": CONFIRMING}


def measure(cell: Cell) -> dict[str, float]:
    training, (X, y) = fold(cell)
    return scores(y, fit(METHODS[cell.method](), cell, *training).predict_distribution(X))


def report(records: pd.DataFrame) -> Iterator[str]:
    to_cox = ratios(records, "pinball", "coxph")
    ours, ranks = column(to_cox, "cnq").reindex(_COHORTS), _mean_ranks(to_cox)
    place = ranks.rank()["cnq"] if ours.notna().all() else np.nan
    yield targets(
        [
            Target("CNQ / coxph, the paper's cohorts", geometric_mean(ours[PAPER_COHORTS]), 0.96),
            Target("CNQ / coxph, the other cohorts", geometric_mean(ours[OTHER_COHORTS]), 0.98),
            Target("CNQ / coxph, its worst cohort", ours.max(skipna=False), 1.01),
            Target("CNQ's place by mean rank", place, 1),
        ]
    )
    yield (
        "Restricted pinball loss over that of coxph. In the ranks, a method that failed is last. "
        f"The confirming cohorts play no part in choosing defaults: {', '.join(CONFIRMING)}."
    )
    for name, group in _GROUPS.items():
        to_cox.loc[f"geometric mean, {name}"] = to_cox.reindex(group).apply(geometric_mean)
    to_cox.loc["mean rank"] = ranks
    yield markdown(to_cox)
    captions = {"concordance": "Harrell's C", "ibs": "integrated Brier score"}
    yield markdown(overall(records, **captions, crossing="share of rows that cross"))


def _mean_ranks(to_cox: pd.DataFrame) -> pd.Series:
    return to_cox.dropna(how="all").rank(axis="columns", na_option="bottom").mean()


REAL = Suite(
    title="Real cohorts, five-fold cross-validation",
    cohorts=_COHORTS,
    quick_cohorts=["paper-gbsg500", "other-lung"],
    methods=["cnq", "nsotree", "per-level", *PEERS],
    replicates=N_FOLDS,
    measure=measure,
    report=report,
)
