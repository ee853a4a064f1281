"""An outside test: the cohorts, splits and score of Burk et al., arXiv 2406.04098."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from sksurv.nonparametric import kaplan_meier_estimator

from benchmarks.cohorts import read_cohort
from benchmarks.scoring import METHODS, fit, split
from benchmarks.suite import Cell, Suite
from benchmarks.tables import Target, column, markdown, means, targets
from pysurvq._utils.arrays import Floats, row_chunks
from pysurvq.nonparametric.curves import StepCurve

# These, or other versions of the same studies, were looked at while our models were designed.
_SEEN = [
    "flchain",
    "gbsg",
    "grace",
    "lung",
    "metabric",
    "mgus",
    "nafld1",
    "nwtco",
    "support",
    "veteran",
    "whas",
]
_UNSEEN = [
    "CarpenterFdaData",
    "aids.id",
    "aids2",
    "bladder0",
    "cat_adoption",
    "channing",
    "check_times",
    "child",
    "colrec",
    "cost",
    "dataFTR",
    "dataSTR",
    "e1684",
    "hdfail",
    "kidtran",
    "liver",
    "ova",
    "rdata",
    "std",
    "tumor",
    "uis",
    "wa_churn",
    "wbc1",
]
_OURS = ["cnq", "nsotree"]
_PUBLISHED = "published: "


def measure(cell: Cell) -> dict[str, float]:
    """A replicate is one of the study's threefold splits. Kaplan-Meier runs all of them at once."""
    X, y = read_cohort(cell.data / "burk" / f"{cell.cohort}.csv.gz")
    repeats = X.filter(regex=r"^fold_\d+$")
    X, repeats = X.drop(columns=repeats.columns), repeats.to_numpy().T
    if cell.replicate >= (1 if cell.method == "kaplan-meier" else len(repeats)):
        return {}
    if cell.method == "kaplan-meier":
        published = pd.read_csv(cell.data / "burk" / "published.csv", index_col="cohort")
        ours = np.mean([_marginal_score(y, folds == k) for folds in repeats for k in range(3)])
        return {"ibs": ours, **published.loc[cell.cohort].add_prefix(_PUBLISHED)}
    tests = [repeats[cell.replicate] == k for k in range(3)]
    return {
        "ibs": np.mean([_model_score(cell, X, y, test) for test in tests]),
        "marginal": np.mean([_marginal_score(y, test) for test in tests]),
    }


def _model_score(cell: Cell, X: pd.DataFrame, y: Any, test: Any) -> float:
    training, (X_test, y_test) = split(X, y, ~test, test)
    predicted = fit(METHODS[cell.method](), cell, *training).predict_distribution(X_test)

    def survival(rows: slice, times: Floats) -> Floats:
        return predicted[rows].survival(np.minimum(times, predicted.max_time))

    return _score(training[1], y_test, survival)


def _marginal_score(y: Any, test: Any) -> float:
    curve = StepCurve(*kaplan_meier_estimator(y["event"][~test], y["time"][~test]))
    return _score(y[~test], y[test], lambda _, times: curve(times))


def _score(training: Any, test: Any, survival: Callable[[slice, Floats], Floats]) -> float:
    """mlr3proba's integrated Brier score, up to the first time with under 20% at risk."""
    times, n_leaving = np.unique(test["time"], return_counts=True)
    at_risk = np.cumsum(n_leaving[::-1])[::-1] / len(test)
    times = times[: np.sum(at_risk >= 0.2) + 1]
    censoring = StepCurve(*kaplan_meier_estimator(~training["event"], training["time"]))
    uncensored = StepCurve(censoring.times, np.maximum(censoring.values, 0.001))
    total = np.zeros(len(times))
    for rows in row_chunks(len(test), len(times)):
        time, event = test["time"][rows, None], test["event"][rows, None]
        alive, curves = time > times, survival(rows, times)
        weight = np.where(alive, 1 / uncensored(times), event / uncensored(time))
        total += (weight * (alive - curves) ** 2).sum(axis=0)
    return float(np.trapezoid(total / len(test), times) / np.ptp(times))


def report(records: pd.DataFrame) -> Iterator[str]:
    is_marginal = records["method"] == "kaplan-meier"
    marginal = records[is_marginal].groupby("cohort").first()
    published = marginal.filter(like=_PUBLISHED).rename(
        columns=lambda c: c.removeprefix(_PUBLISHED)
    )
    if published.empty:
        yield "The method kaplan-meier, which also reads the published scores, has not run."
        return
    gaps = (marginal["ibs"] / published["KM"] - 1).abs().reindex([*_SEEN, *_UNSEEN])
    yield targets(
        [Target("Largest gap from their Kaplan-Meier, in %", 100 * gaps.max(skipna=False), 0.1)]
    )
    fits = records[~is_marginal]
    if fits.empty:
        return
    ours = (means(fits, "ibs") / means(fits, "marginal")).mul(published["KM"], axis="index")
    ours = ours.reindex(fits["cohort"].unique())
    yield (
        "Mean rank by integrated Brier score among the study's 17 tuned learners and one untuned "
        "model of ours, which is last where it failed. If only some of the study's splits are run, "
        "our score is scaled by Kaplan-Meier's on all of them over Kaplan-Meier's on those."
    )
    yield markdown(pd.concat([_mean_ranks(ours, published, method) for method in ours]), digits=2)
    yield "Integrated Brier scores, beside the study's Cox model and its best learner:"
    table = ours.assign(Cox=published["CPH"], best=published.min(axis="columns"))
    yield markdown(table, digits=4)


def _mean_ranks(ours: pd.DataFrame, published: pd.DataFrame, method: str) -> pd.DataFrame:
    scores = published.reindex(ours.index).assign(ours=column(ours, method))
    ranks = scores.rank(axis="columns", na_option="bottom")
    rows = {}
    for name, part in (("all", ranks), ("unseen", ranks[ranks.index.isin(_UNSEEN)])):
        others = part.drop(columns="ours").mean()
        rows[f"{method}, {name} {len(part)} cohorts"] = {
            "our rank": part["ours"].mean(),
            "best other": others.idxmin() if len(part) else None,
            "its rank": others.min(),
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")


BURK = Suite(
    title="The 34 cohorts of Burk et al.",
    cohorts=sorted([*_SEEN, *_UNSEEN]),
    quick_cohorts=["veteran"],
    methods=["kaplan-meier", *_OURS],
    replicates=10,
    measure=measure,
    report=report,
)
