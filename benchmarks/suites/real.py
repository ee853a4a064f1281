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
    REAL_COHORTS,
    fit,
    fold,
    scores,
)
from benchmarks.suite import Cell, Suite
from benchmarks.tables import (
    Target,
    column,
    geometric_mean,
    markdown,
    means,
    overall,
    ratios,
    targets,
)

_GENE_COHORTS = ["genes-dbcd", "genes-nsbcd", "genes-ovarian"]
_GROUPS = {"the paper's": PAPER_COHORTS, "the others": OTHER_COHORTS, "confirming": CONFIRMING}


def measure(cell: Cell) -> dict[str, float]:
    training, (X, y) = fold(cell)
    return scores(y, fit(METHODS[cell.method](), cell, *training).predict_distribution(X))


def report(records: pd.DataFrame) -> Iterator[str]:
    to_cox = ratios(records, "pinball", "coxph")
    ours, ranks = column(to_cox, "cnq").reindex(REAL_COHORTS), _mean_ranks(to_cox)
    place = ranks.rank()["cnq"] if ours.notna().all() else np.nan
    to_ridge = column(ratios(records, "pinball", "ridge"), "cnq").reindex(REAL_COHORTS)
    yield targets(
        [
            Target("CNQ / ridge Cox, all cohorts", geometric_mean(to_ridge), 0.985),
            Target("CNQ / ridge Cox, its worst cohort", to_ridge.max(skipna=False), 1.04),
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


def report_genes(records: pd.DataFrame) -> Iterator[str]:
    to_ridge = ratios(records, "pinball", "ridge").reindex(_GENE_COHORTS)
    cnq = column(to_ridge, "cnq")
    tree = column(ratios(records, "pinball", "lasso"), "nsotree").reindex(_GENE_COHORTS)
    yield targets(
        [
            Target("CNQ / ridge Cox, geometric mean", geometric_mean(cnq), 1),
            Target("CNQ / ridge Cox, its worst cohort", cnq.max(skipna=False), 1.04),
            Target("NSOTree / lasso Cox, geometric mean", geometric_mean(tree), 1.01),
        ]
    )
    yield "Restricted pinball loss over that of ridge Cox:"
    yield markdown(to_ridge)


def report_small_tree(records: pd.DataFrame) -> Iterator[str]:
    concordance, brier = (means(records, score) for score in ("concordance", "ibs"))
    gain, change = (
        (column(table, "small-tree") - column(table, "logrank-tree")).reindex(REAL_COHORTS)
        for table in (concordance, brier)
    )
    yield targets(
        [
            Target("Mean C, less the log-rank tree's", gain.mean(skipna=False), 0.02, True),
            Target("Mean integrated Brier score, less its", change.mean(skipna=False), 0),
        ]
    )
    yield "Six leaves, with three variables in a split of ours and one in the log-rank tree's:"
    yield markdown(pd.concat([concordance.add_suffix(", C"), brier.add_suffix(", Brier")], axis=1))


def _mean_ranks(to_cox: pd.DataFrame) -> pd.Series:
    return to_cox.dropna(how="all").rank(axis="columns", na_option="bottom").mean()


REAL = Suite(
    title="Real cohorts, five-fold cross-validation",
    cohorts=REAL_COHORTS,
    quick_cohorts=["paper-gbsg500", "other-lung"],
    methods=["cnq", "nsotree", "per-level", *PEERS],
    replicates=N_FOLDS,
    measure=measure,
    report=report,
)
GENES = Suite(
    title="Gene cohorts, five-fold cross-validation",
    cohorts=_GENE_COHORTS,
    quick_cohorts=["genes-nsbcd"],
    methods=["cnq", "nsotree", "ridge", "lasso"],
    replicates=N_FOLDS,
    measure=measure,
    report=report_genes,
)
SMALL_TREE = Suite(
    title="A small tree against a log-rank tree",
    cohorts=REAL_COHORTS,
    quick_cohorts=["other-lung"],
    methods=["small-tree", "logrank-tree"],
    replicates=N_FOLDS,
    measure=measure,
    report=report_small_tree,
)
