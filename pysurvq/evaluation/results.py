"""The results of a validation, a comparison and a search: tidy tables that print as a report."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from pysurvq._utils.arrays import Integers
from pysurvq.evaluation.report import search_report, validation_report
from pysurvq.evaluation.tables import INTERVAL

_COUNTED = ["not_reached", "not_estimated"]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result:
    title: str
    horizon: float
    weights: str
    cause: Any
    failures: pd.DataFrame
    notes: list[str]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Validation(Result):
    """The performance of fitted models on new data, from `validate_models`.

    Print it for a report, or draw it with `pysurvq.plot.validation`. docs/validation.md lists the
    columns of each table.

    Attributes
    ----------
    title, method, weights : str
        What was scored, how the intervals were made, and which censoring weights were used.
    models : list of str
        The models' names, with the null model's last.
    n, n_events : int
        The numbers of subjects and of scored events.
    horizon, time : float
        Scores over follow-up stop at `horizon`, and scores of risk are taken at `time`.
    since_entry : bool
        Whether these times count from each row's own entry.
    cause : label or None
        The cause that was scored, with competing risks.
    apparent : list of str
        The models that were found to be fitted to these same rows.
    scores, differences : DataFrame
        Each measure with its interval, and the paired differences between models.
    levels, intervals, brier : DataFrame
        Results by quantile level, by prediction interval and over time.
    calibration, smooth_calibration : DataFrame
        Observed against predicted risk: in groups, and as a curve with its band.
    roc, net_benefit : DataFrame
        The ROC curves and the decision curves.
    by : dict
        For each subgroup's label, a `Validation` of its own.
    failures : DataFrame
        The models that failed, and why.
    notes : list of str
        What a reader needs to interpret the tables.
    """

    method: str
    models: list[str]
    n: int
    n_events: int
    time: float
    since_entry: bool
    scores: pd.DataFrame
    differences: pd.DataFrame
    levels: pd.DataFrame
    intervals: pd.DataFrame
    brier: pd.DataFrame
    calibration: pd.DataFrame
    smooth_calibration: pd.DataFrame
    roc: pd.DataFrame
    net_benefit: pd.DataFrame
    apparent: list[str] = field(default_factory=list)
    by: dict[Any, "Validation"] = field(default_factory=dict)

    @property
    def ranked_by(self) -> str:
        """The loss that orders the models: "pinball", or "brier" if one predicts no quantiles."""
        known = self.scores.pivot(index="model", columns="metric", values="estimate").notna()
        return "pinball" if known["pinball"].all() or not known["brier"].all() else "brier"

    @property
    def subgroups(self) -> pd.DataFrame:
        """The `scores` of every subgroup of `by`, with its label and size."""
        parts = [
            each.scores.assign(subgroup=label, n=each.n, n_events=each.n_events)
            for label, each in self.by.items()
        ]
        columns = ["subgroup", "n", "n_events", "model", "metric", *INTERVAL]
        return (
            pd.concat(parts, ignore_index=True)[columns] if parts else pd.DataFrame(columns=columns)
        )

    def summary(self) -> pd.DataFrame:
        """Give every model's estimates side by side.

        Returns
        -------
        DataFrame
            A row per model, lowest loss first. Models with a failure come last.
        """
        table = self.scores.pivot(index="model", columns="metric", values="estimate")
        table = table[self.scores["metric"].unique()].rename_axis(columns=None)
        counts = self.levels.groupby("model")[[*_COUNTED, "n"]].sum()
        table[_COUNTED] = counts[_COUNTED].div(counts["n"], axis=0)
        table = table.reindex(self.models).reset_index()
        order = np.lexsort([table[self.ranked_by], table["model"].isin(self.failures["model"])])
        return table.iloc[order].reset_index(drop=True)

    def tables(self) -> dict[str, pd.DataFrame]:
        """Collect the summary and every other table.

        Returns
        -------
        dict of DataFrame
            The tables by name. `subgroups` is among them if there are any.
        """
        own = {name: each for name, each in vars(self).items() if isinstance(each, pd.DataFrame)}
        return {
            "summary": self.summary(),
            **own,
            **({"subgroups": self.subgroups} if self.by else {}),
        }

    def gaps(self, metric: str | None = None) -> pd.DataFrame:
        """Pick from `differences` each model minus the first of the summary.

        Parameters
        ----------
        metric : str, optional
            The measure. The default is the loss that orders the models.

        Returns
        -------
        DataFrame
            `model`, `metric`, `estimate`, `lower` and `upper`.
        """
        best, *others = self.summary()["model"]
        table = self.differences[self.differences["metric"] == (metric or self.ranked_by)]
        turned = table.assign(
            model=table["reference"],
            reference=table["model"],
            estimate=-table["estimate"],
            lower=-table["upper"],
            upper=-table["lower"],
        )
        both = pd.concat([table, turned])
        gaps = both[both["reference"] == best].drop(columns="reference").set_index("model")
        return gaps.reindex(others).dropna(subset="estimate").reset_index()

    def __repr__(self) -> str:
        return validation_report(self)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Comparison(Validation):
    """The cross-validated performance of models, from `compare_models`.

    It has the attributes of a `Validation`, and these.

    Attributes
    ----------
    folds : DataFrame
        Each model's scores in each split.
    splits : list of (array, array)
        The positions of each split's training and test rows.
    """

    folds: pd.DataFrame
    splits: list[tuple[Integers, Integers]]

    def summary(self) -> pd.DataFrame:
        """Give every model's estimates side by side.

        Returns
        -------
        DataFrame
            As for a validation, with the mean time of a fit and the number of failed splits.
        """
        table = super().summary()
        seconds = self.folds.groupby("model")["fit_seconds"].mean()
        table["fit_seconds"] = table["model"].map(seconds)
        table["failed"] = [(self.failures["model"] == name).sum() for name in table["model"]]
        return table


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Search(Result):
    """The candidates of a search, and the best of them fitted to all rows, from `tune`.

    Attributes
    ----------
    best_params_ : dict
        The settings of the best candidate.
    best_estimator_ : estimator
        That candidate, fitted to all rows.
    candidates : DataFrame
        Each candidate's settings and loss, best first.
    title, weights : str
        What was searched, and which censoring weights were used.
    horizon : float
        The time at which the loss stops.
    cause : label or None
        The cause that was scored, with competing risks.
    failures : DataFrame
        The candidates that failed, and why.
    notes : list of str
        What a reader needs to interpret the table.
    """

    candidates: pd.DataFrame
    best_params_: dict[str, Any]
    best_estimator_: Any

    def summary(self) -> pd.DataFrame:
        """Give the candidates.

        Returns
        -------
        DataFrame
            A row per candidate, lowest pinball loss first.
        """
        return self.candidates.copy()

    def tables(self) -> dict[str, pd.DataFrame]:
        """Collect the tables.

        Returns
        -------
        dict of DataFrame
            `summary` and `failures`.
        """
        return {"summary": self.summary(), "failures": self.failures}

    def __repr__(self) -> str:
        return search_report(self)
