"""The results of a validation, a comparison and a search: tidy tables that print as a report."""

import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pysurvq._utils.arrays import Integers

_PRINTED = ["pinball", "concordance", "ibs", "observed_expected", "crossing"]
_COUNTED = ["not_reached", "not_estimated"]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result:
    title: str
    horizon: float
    failures: pd.DataFrame
    notes: list[str]

    def _tables(self) -> dict[str, pd.DataFrame]:
        return {name: each for name, each in vars(self).items() if isinstance(each, pd.DataFrame)}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Validation(Result):
    """Scores of fitted models on new data. The tables are described in docs/validation.md."""

    method: str
    models: list[str]
    time: float
    scores: pd.DataFrame
    differences: pd.DataFrame
    levels: pd.DataFrame
    intervals: pd.DataFrame
    brier: pd.DataFrame
    calibration: pd.DataFrame

    def summary(self) -> pd.DataFrame:
        """A row per model, lowest pinball loss first. Models with a failure come last."""
        table = self.scores.pivot(index="model", columns="metric", values="estimate")
        table = table[self.scores["metric"].unique()].rename_axis(columns=None)
        counts = self.levels.groupby("model")[[*_COUNTED, "n"]].sum()
        table[_COUNTED] = counts[_COUNTED].div(counts["n"], axis=0)
        table = table.reindex(self.models).reset_index()
        order = np.lexsort([table["pinball"], table["model"].isin(self.failures["model"])])
        return table.iloc[order].reset_index(drop=True)

    def tables(self) -> dict[str, pd.DataFrame]:
        """The summary and every other table, by name."""
        return {"summary": self.summary(), **self._tables()}

    def gaps(self, metric: str = "pinball") -> pd.DataFrame:
        """Each model minus the first of the summary, from `differences`."""
        best, *others = self.summary()["model"]
        table = self.differences[self.differences["metric"] == metric]
        turned = table.assign(
            model=table["reference"],
            reference=table["model"],
            estimate=-table["estimate"],
            lower=-table["upper"],
            upper=-table["lower"],
        )
        both = pd.concat([table, turned])
        gaps = both[both["reference"] == best].drop(columns="reference").set_index("model")
        return gaps.reindex(others).dropna(how="all").reset_index()

    def __repr__(self) -> str:
        summary = self.summary()
        extra = [name for name in ("fit_seconds", "failed") if np.any(summary.get(name, 0))]
        shown = summary[["model", *_PRINTED, *_COUNTED, *extra]]
        gaps = self.gaps()[["model", "estimate", "lower", "upper"]]
        return _report(
            f"{self.title}\nScores up to time {self.horizon:g}; observed over expected risk at "
            f"time {self.time:g}",
            _format(shown.rename(columns={"observed_expected": "obs/exp"}), 3),
            f"Pinball loss minus that of {summary['model'][0]}, with {self.method}\n"
            + _format(gaps, 4)
            if len(gaps)
            else "",
            _listed("Failures", _failure_lines(self.failures)),
            _listed("Notes", self.notes),
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Comparison(Validation):
    """Scores averaged over splits. `folds` has each split's, and `splits` its rows' positions."""

    folds: pd.DataFrame
    splits: list[tuple[Integers, Integers]]

    def summary(self) -> pd.DataFrame:
        """As for a validation, with the mean time of a fit and the number of failed splits."""
        table = super().summary()
        seconds = self.folds.groupby("model")["fit_seconds"].mean()
        table["fit_seconds"] = table["model"].map(seconds)
        table["failed"] = [(self.failures["model"] == name).sum() for name in table["model"]]
        return table


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Search(Result):
    """The candidates of a search, and the best of them fitted to all rows."""

    candidates: pd.DataFrame
    best_params_: dict[str, Any]
    best_estimator_: Any

    def summary(self) -> pd.DataFrame:
        """A row per candidate, lowest pinball loss first."""
        return self.candidates.copy()

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"summary": self.summary(), "failures": self.failures}

    def __repr__(self) -> str:
        shown = self.summary()
        for name in self.best_params_:
            shown[name] = shown[name].astype(object).where(shown[name].notna(), "default")
        return _report(
            f"{self.title}\nRestricted pinball loss up to time {self.horizon:g}",
            shown.to_string(index=False, max_rows=20, float_format="{:.4g}".format),
            _listed("Failures", _failure_lines(self.failures)),
            _listed("Notes", self.notes),
        )


def _report(*sections: str) -> str:
    return "\n\n".join(section for section in sections if section)


def _format(table: pd.DataFrame, decimals: int) -> str:
    return table.to_string(index=False, float_format=lambda value: f"{value:z.{decimals}f}")


def _listed(heading: str, lines: Iterable[str]) -> str:
    items = [
        textwrap.fill(line, 100, initial_indent="- ", subsequent_indent="  ") for line in lines
    ]
    return "\n".join([heading, *items]) if items else ""


def _failure_lines(failures: pd.DataFrame) -> Iterable[str]:
    who = failures.columns[0]
    for (name, message), rows in failures.groupby([who, "message"], sort=False):
        splits = f", split(s) {', '.join(map(str, rows['split']))}" if "split" in rows else ""
        yield f"{name if who == 'model' else f'{who} {name}'}{splits}: {message}"
