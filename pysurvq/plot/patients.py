"""Plots with a mark, a line or a curve per subject."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pysurvq.explanation.estimand import Estimand
from pysurvq.explanation.patients import NAMED_CURVES, survival_table
from pysurvq.plot.drawing import axes, caption, legend, plain, pyplot, table_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_PATIENTS = 50
_OUTCOME_MARKS = (("censored", "ok"), ("event", "xk"), ("other cause", "sk"))


def profiles(result: Any, ax: "Axes | None" = None) -> "Axes":
    """Draw each subject's quantiles on a time axis, with their outcome. It holds 50 subjects.

    Parameters
    ----------
    result : Analysis or DataFrame
        The result of `pysurvq.patient_profiles`, or some rows of its table.
    ax : matplotlib Axes, optional
        Where to draw; by default in a new figure.

    Returns
    -------
    matplotlib Axes
        The axes drawn on.
    """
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
    for index, ((tau, rows), colour) in enumerate(zip(levels, colours, strict=True)):
        if "lower" in rows:
            # Staggered, the intervals of neighbouring levels do not hide each other.
            ends = (np.minimum(rows[end], rows["follow_up"]) for end in ("lower", "upper"))
            ax.hlines(rows["row"] + 0.12 + 0.25 * index / len(levels), *ends, color=colour)
        marks[f"{tau:g} quantile"] = ax.plot(rows["quantile"], rows["row"], "o", color=colour)[0]
    if len(past := table[np.isinf(table["quantile"])].drop_duplicates("row")):
        marks["not reached"] = ax.plot(past["follow_up"], past["row"], ">", color="0.45")[0]
    if "event" in table:
        seen = table.drop_duplicates("row")
        for status, rows in seen.groupby(seen["event"] + 2 * seen.get("competing", 0)):
            label, style = _OUTCOME_MARKS[status]
            marks[label] = ax.plot(rows["time"], rows["row"], style, ms=10, mew=1.5, mfc="none")[0]
    ax.set_yticks(range(len(patients)), map(plain, patients))
    ax.set(xlabel="Time", ylabel="Patient", xlim=(0, None), ylim=(len(patients) - 0.5, -0.5))
    legend(ax, marks.values(), marks)
    return ax


def residuals(result: pd.DataFrame, ax: "Axes | None" = None) -> "Axes":
    """Draw log time less log median, against the predicted median.

    Parameters
    ----------
    result : DataFrame
        The result of `pysurvq.residuals`, or some rows of it.
    ax : matplotlib Axes, optional
        Where to draw; by default in a new figure.

    Returns
    -------
    matplotlib Axes
        The axes drawn on.
    """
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
    cause: Any = None,
    given: ArrayLike | None = None,
    confidence: float | None = 0.95,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw the predicted curve of each row of `X`. Up to ten get a name and a band.

    Parameters
    ----------
    model : fitted model or Distribution
        Anything that `pysurvq.as_distribution` takes.
    X : data frame or (n, p) array
        A row for each of up to 1,000 subjects. It may be None for a distribution.
    times : array-like, optional
        The times at which to draw; by default all of the model's follow-up.
    labels : (n,) array-like, optional
        A name for each subject; by default the index of `X`.
    cause : optional
        With competing risks, a cause whose cumulative incidence to draw. Without it, the curves
        are of survival free of every cause.
    given : float or (n,) array-like, optional
        A time to which each subject is known to have survived.
    confidence : float or None, default 0.95
        The level of the pointwise bands, or None for none. A model that cannot give the error of
        its fit has none.
    ax : matplotlib Axes, optional
        Where to draw; by default in a new figure.

    Returns
    -------
    matplotlib Axes
        The axes drawn on.

    Examples
    --------
    >>> import pysurvq as sq
    >>> cohort = sq.simulate.cohort("weibull", n=300, random_state=0)
    >>> model = sq.CNQ("regression").fit(cohort.X, cohort.y)
    >>> len(sq.plot.survival_curves(model, cohort.X[:3]).lines)
    3
    """
    table = survival_table(model, X, times, labels, Estimand(cause, given), confidence)
    if cause is not None:
        shares = table.columns.drop(["patient", "time"])
        table[shares] = 1 - table[shares]
    curves = table.groupby("patient", sort=False)
    ax, named, lines = axes(ax), len(curves) <= NAMED_CURVES, {}
    style: dict[str, Any] = {} if named else {"color": "C0", "alpha": 0.3, "linewidth": 0.8}
    for name, rows in curves:
        (lines[name],) = ax.plot(rows["time"], rows["survival"], **style)
        if "lower" in rows:
            band = rows["time"], rows["lower"], rows["upper"]
            ax.fill_between(*band, color=lines[name].get_color(), alpha=0.15, linewidth=0)
    ax.set(xlabel="Time", xlim=(table["time"].min() if times is None else 0, None))
    if cause is None:
        ax.set(ylabel="Predicted survival", ylim=(0, 1.02))
    else:
        ax.set(ylabel=plain(f"Cumulative incidence of {cause}"), ylim=(0, None))
    if confidence is not None and "lower" in table:
        caption(ax, f"Bands are pointwise {100 * confidence:g}% confidence intervals.")
    if named:
        legend(ax, lines.values(), lines, "Patient")
    return ax
