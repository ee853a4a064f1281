"""Plots with a mark, a line or a curve per subject."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pysurvq.explanation.patients import survival_table
from pysurvq.plot.drawing import axes, caption, legend, plain, pyplot, table_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_PATIENTS = 50
_NAMED_CURVES = 10


def profiles(result: Any, ax: "Axes | None" = None) -> "Axes":
    """Each subject's quantiles on a time axis, with the outcome: from `patient_profiles`."""
    table = table_of(result, "patient_profiles", "patient")
    row, patients = pd.factorize(table["patient"])
    if len(patients) > MAX_PATIENTS:
        raise ValueError(
            f"There are {len(patients)} patients, but the plot holds {MAX_PATIENTS}. Choose fewer."
        )
    ax = axes(ax, (7.5, max(3.0, 1.2 + 0.35 * len(patients))))
    table = table.assign(row=row, shown=np.minimum(table["quantile"], table["follow_up"]))
    spans = table.groupby("row")["shown"].agg(["min", "max"])
    ax.hlines(spans.index, spans["min"], spans["max"], color="0.75", linewidth=3)
    marks, levels = {}, table.groupby("tau")
    colours = pyplot().colormaps["viridis"](np.linspace(0, 0.9, len(levels)))
    for (tau, rows), colour in zip(levels, colours, strict=True):
        marks[f"{tau:g} quantile"] = ax.plot(rows["quantile"], rows["row"], "o", color=colour)[0]
    if len(past := table[np.isinf(table["quantile"])].drop_duplicates("row")):
        marks["not reached"] = ax.plot(past["follow_up"], past["row"], ">", color="0.45")[0]
    if "event" in table:
        for event, rows in table.drop_duplicates("row").groupby("event"):
            label, style = ("event", "xk") if event else ("censored", "ok")
            marks[label] = ax.plot(rows["time"], rows["row"], style, ms=10, mew=1.5, mfc="none")[0]
    ax.set_yticks(range(len(patients)), map(plain, patients))
    ax.set(xlabel="Time", ylabel="Patient", xlim=(0, None), ylim=(len(patients) - 0.5, -0.5))
    legend(ax, marks.values(), marks)
    return ax


def residuals(result: pd.DataFrame, ax: "Axes | None" = None) -> "Axes":
    """Log time less log median, against the median: from `residuals`."""
    table, ax = table_of(result, "residuals", "residual"), axes(ax)
    shown = table[np.isfinite(table["residual"])]
    marks = {}
    for event, label, style in ((False, "censored (a lower bound)", "^C1"), (True, "event", "oC0")):
        rows = shown[shown["event"] == event]
        marks[label] = ax.plot(rows["median"], rows["residual"], style, ms=4, mew=0, alpha=0.6)[0]
    ax.axhline(0, color="0.3", linewidth=1)
    ax.set(xlabel="Predicted median", ylabel="log time - log median")
    if hidden := len(table) - len(shown):
        caption(ax, f"Not drawn: {hidden} of {len(table)} subjects, whose median is not reached.")
    legend(ax, marks.values(), marks)
    return ax


def survival_curves(
    model: Any,
    X: Any,
    times: ArrayLike | None = None,
    *,
    labels: Any = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """The predicted survival curve of each row of `X`. Up to ten are named in a legend."""
    curves = survival_table(model, X, times, labels).groupby("patient", sort=False)
    ax, named = axes(ax), len(curves) <= _NAMED_CURVES
    style: dict[str, Any] = {} if named else {"color": "C0", "alpha": 0.3, "linewidth": 0.8}
    lines = {name: ax.plot(rows["time"], rows["survival"], **style)[0] for name, rows in curves}
    ax.set(xlabel="Time", ylabel="Predicted survival", xlim=(0, None), ylim=(0, 1.02))
    if named:
        legend(ax, lines.values(), lines, "Patient")
    return ax
