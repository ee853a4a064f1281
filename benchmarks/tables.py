"""From records to Markdown tables, and targets with whether they are met."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Target:
    what: str
    measured: float
    bound: float
    at_least: bool = False

    @property
    def goal(self) -> str:
        return "-" if np.isnan(self.bound) else f"{'≥' if self.at_least else '≤'} {self.bound:.4g}"

    @property
    def verdict(self) -> str:
        if np.isnan(self.measured + self.bound):
            return "not measured"
        met = self.measured >= self.bound if self.at_least else self.measured <= self.bound
        return "yes" if met else "**no**"


def targets(listed: Iterable[Target]) -> str:
    rows = {
        target.what: {
            "Goal": target.goal,
            "Measured": target.measured,
            "Met": target.verdict,
        }
        for target in listed
    }
    return markdown(pd.DataFrame.from_dict(rows, orient="index").rename_axis("Target"))


def markdown(table: pd.DataFrame, digits: int = 3) -> str:
    def text(value: object) -> str:
        if pd.isna(value):
            return "-"
        return f"{value:.{digits}f}" if isinstance(value, float) else str(value).replace("|", "/")

    table = table.rename(columns=str).reset_index()
    rows = [table.columns, ["---"] * table.shape[1], *table.itertuples(index=False)]
    return "\n".join(f"| {' | '.join(map(text, row))} |" for row in rows)


def by_replicate(records: pd.DataFrame, score: str) -> pd.DataFrame:
    """A row per cohort and replicate, and a column per method. A failed cell is NaN."""
    values = records.reindex(columns=["cohort", "replicate", "method", score])
    table = values.pivot(index=["cohort", "replicate"], columns="method", values=score)
    return table.reindex(columns=records["method"].unique())


def means(records: pd.DataFrame, score: str) -> pd.DataFrame:
    """A row per cohort and a column per method, over the replicates that all methods have run."""
    table = by_replicate(whole_replicates(records), score).groupby("cohort").mean()
    return table.reindex(index=records["cohort"].unique(), columns=records["method"].unique())


def overall(records: pd.DataFrame, **scores: str) -> pd.DataFrame:
    """A row per score, under its caption: each method's mean over every cohort that was run."""
    rows = {caption: means(records, score).mean(skipna=False) for score, caption in scores.items()}
    return pd.DataFrame(rows).T.rename_axis("mean over cohorts")


def whole_replicates(records: pd.DataFrame) -> pd.DataFrame:
    run = records.groupby(["cohort", "replicate"])["method"].transform("size")
    return records[run == records.groupby("cohort")["method"].transform("nunique")]


def ratios(records: pd.DataFrame, score: str, reference: str) -> pd.DataFrame:
    """Each method's mean over that of `reference`, on the replicates in which both have a score."""
    table = by_replicate(records, score)
    paired = table.notna().mul(column(table, reference), axis="index").where(table.notna())
    ratio = table.where(paired.notna()).groupby("cohort").mean() / paired.groupby("cohort").mean()
    return ratio.reindex(records["cohort"].unique())


def column(table: pd.DataFrame, name: str) -> pd.Series:
    """A column, all NaN if a partial run lacks it."""
    return table.reindex(columns=[name])[name].astype(float)


def lookup(table: pd.DataFrame, row: object, name: str) -> float:
    return float(column(table, name).get(row, np.nan))


def geometric_mean(values: pd.Series) -> float:
    """NaN unless every value is there: a target is not met on part of its cohorts."""
    return float(np.exp(np.log(values.astype(float)).mean(skipna=False)))
