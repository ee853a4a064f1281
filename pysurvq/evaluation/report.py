"""The printed reports. Each section says which times it covers."""

import textwrap
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pysurvq.evaluation.net_benefit import TREAT_ALL
from pysurvq.evaluation.null_model import null_name

if TYPE_CHECKING:
    from pysurvq.evaluation.results import Result, Search, Validation

_WIDTH = 100
_SHOWN_THRESHOLDS = 6


def validation_report(result: "Validation") -> str:
    summary, time, horizon = result.summary(), f"{result.time:.4g}", f"{result.horizon:.4g}"
    ranked = [name for name in summary["model"] if name in set(result.scores["model"])]
    models = [name for name in ranked if name != null_name(result.cause)]
    since = " Times count from each row's entry." * result.since_entry
    discrimination = {
        "auc": f"AUC at {time}",
        "uno": f"Uno's C to {horizon}",
        "concordance": "Harrell's C, all times",
    }
    calibration = {
        "observed_expected": "observed/expected",
        "slope": "slope",
        "ici": "ICI",
        "e90": "E90",
    }
    accuracy = {
        "ipa": f"IPA at {time}",
        "brier": f"Brier at {time}",
        "ibs": f"IBS to {horizon}",
        "pinball": f"pinball to {horizon}",
    }
    return _join(
        f"{result.title}\n" + _filled(f"With {result.method}. {result.weights}{since}"),
        _section("Discrimination (higher is better)", _cells(result, models, discrimination)),
        _section(
            f"Calibration of the risk by time {time} (best: 1 for the first two, 0 for the others)",
            _cells(result, models, calibration),
        ),
        _section(
            "Overall accuracy (best: high IPA, low others; IBS is the integrated Brier score)",
            _cells(result, ranked, accuracy),
        ),
        _gaps(result, ranked[0]),
        _usefulness(result, models),
        _fits(summary),
        _subgroups(result, models),
        _listed("Failures", _failure_lines(result)),
        _listed("Notes", [*result.notes, *_subgroup_notes(result)]),
    )


def search_report(result: "Search") -> str:
    shown = result.summary()
    for name in result.best_params_:
        shown[name] = shown[name].astype(object).where(shown[name].notna(), "default")
    loss = f"Restricted pinball loss up to time {result.horizon:g}. {result.weights}"
    return _join(
        f"{result.title}\n{_filled(loss)}",
        shown.to_string(index=False, max_rows=20, float_format="{:.4g}".format),
        _listed("Failures", _failure_lines(result)),
        _listed("Notes", result.notes),
    )


def _cells(result: "Validation", models: list[str], labels: Mapping[str, str]) -> pd.DataFrame:
    """A row per model, and a column for each measure that some model has."""
    scores = result.scores.set_index(["metric", "model"])
    table = pd.DataFrame({"model": models})
    for metric, label in labels.items():
        rows = scores.loc[metric].reindex(models)
        if rows["estimate"].notna().any():
            decimals = 2 if metric in ("observed_expected", "slope") else 3
            table[label] = [with_interval(row, decimals) for row in rows.to_numpy()]
    return table


def with_interval(values: Iterable[float], decimals: int) -> str:
    estimate, lower, upper = values
    if np.isnan(estimate):
        return "-"
    ends = (f"{end:z.{decimals}f}" for end in (lower, upper))
    return f"{estimate:z.{decimals}f}" + ("" if np.isnan(lower) else f" ({', '.join(ends)})")


def _gaps(result: "Validation", best: str) -> str:
    gaps = result.gaps()
    cells = [with_interval(row, 4) for row in gaps[["estimate", "lower", "upper"]].to_numpy()]
    loss = "Pinball loss" if result.ranked_by == "pinball" else "Brier score"
    table = pd.DataFrame({"model": gaps["model"], "difference": cells})
    return _section(f"{loss} minus that of {best}", table)


def _usefulness(result: "Validation", models: list[str]) -> str:
    """A few thresholds around the cohort's own risk, where a model can change decisions."""
    if result.net_benefit.empty:
        return ""
    table = result.net_benefit.pivot(index="model", columns="threshold", values="estimate")
    thresholds = table.columns.to_numpy()
    if len(thresholds) > _SHOWN_THRESHOLDS:
        # Treating all has no net benefit at the threshold that equals the cohort's risk.
        risk = thresholds[np.argmin(np.nan_to_num(np.abs(table.loc[TREAT_ALL]), nan=1))]
        odds = risk / (1 - risk) * np.array([0.25, 0.5, 1, 2, 4])
        step = 0.05 if 0.15 < risk < 0.85 else 0.01
        wanted = np.round(odds / (1 + odds) / step) * step
        table = table.iloc[:, np.unique(np.abs(thresholds - wanted[:, None]).argmin(axis=1))]
    table = table.loc[[name for name in (*models, TREAT_ALL) if name in table.index]]
    table = table.map(lambda value: with_interval([value, np.nan, np.nan], 3))
    return _section(
        f"Usefulness: net benefit of treating those whose risk by time {result.time:.4g} passes a "
        "threshold",
        table.rename(columns=lambda value: f"{100 * value:g}%").reset_index(),
    )


def _fits(summary: pd.DataFrame) -> str:
    names = {
        "crossing": "rows that cross",
        "not_reached": "quantiles not reached",
        "not_estimated": "not estimated",
        "fit_seconds": "seconds per fit",
        "failed": "failed splits",
    }
    shown = [name for name in names if name in summary and (summary[name] > 0).any()]
    if shown in ([], ["not_reached"]):
        return ""
    table = summary.loc[summary[shown].notna().any(axis=1), ["model", *shown]]
    return _section("Quantiles (as shares) and fits", table.round(3).rename(columns=names))


def _subgroups(result: "Validation", models: list[str]) -> str:
    labels = {
        "auc": "AUC",
        "observed_expected": "observed/expected",
        "slope": "slope",
        "ipa": "IPA",
    }
    parts = []
    for label, each in result.by.items():
        table = _cells(each, [name for name in models if name in each.models], labels)
        parts.append(
            _section(f"{each.title}, at time {result.time:.4g}", table) or f"Subgroup {label}"
        )
    return _join(*parts)


def _subgroup_notes(result: "Validation") -> Iterable[str]:
    labels: dict[str, list[str]] = {}
    for label, each in result.by.items():
        for note in (note for note in each.notes if note not in result.notes):
            labels.setdefault(note, []).append(str(label))
    return (f"Subgroup {', '.join(each)}: {note}" for note, each in labels.items())


def _section(heading: str, table: pd.DataFrame) -> str:
    if not len(table) or table.shape[1] < 2:
        return ""
    text = table.rename_axis(columns=None).to_string(index=False)
    return f"{heading}\n{text}"


def _join(*sections: str) -> str:
    return "\n\n".join(section for section in sections if section)


def _filled(text: str, first: str = "", later: str = "") -> str:
    return textwrap.fill(text, _WIDTH, initial_indent=first, subsequent_indent=later)


def _listed(heading: str, lines: Iterable[str]) -> str:
    items = [_filled(line, "- ", "  ") for line in lines]
    return "\n".join([heading, *items]) if items else ""


def _failure_lines(result: "Result") -> Iterable[str]:
    who = result.failures.columns[0]
    for (name, message), rows in result.failures.groupby([who, "message"], sort=False):
        splits = f", split(s) {', '.join(map(str, rows['split']))}" if "split" in rows else ""
        yield f"{name if who == 'model' else f'{who} {name}'}{splits}: {message}"
