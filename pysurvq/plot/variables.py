"""Plots of how covariates, groups and interval widths bear on the predicted quantiles."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pysurvq._utils.checks import check_count
from pysurvq.explanation.horizon import decided_by_capping
from pysurvq.plot.drawing import axes, caption, legend, plain, pyplot, table_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Capping shrinks a difference by about the share of quantiles that it touches.
_NOTABLY_CAPPED = 0.1
_HOLLOW = "Hollow: over a tenth of the quantiles are not reached and count as the horizon."
_NO_BANDS = "No bands: the model cannot give the error of its fit."
_MEASURES = {"quantile": "quantile", "risk": "risk", "rmst": "restricted mean time"}


def importance(result: Any, ax: "Axes | None" = None, *, top: int = 25) -> "Axes":
    """Draw a heat map of importance by variable and level, with models side by side.

    Parameters
    ----------
    result : Analysis or DataFrame
        The result of `pysurvq.quantile_importance`, or some rows of its table.
    ax : matplotlib Axes, optional
        Where to draw; by default in a new figure.
    top : int, default 25
        How many of the most important variables to show.

    Returns
    -------
    matplotlib Axes
        The axes drawn on.
    """
    table = table_of(result, "quantile_importance", "importance")
    variables, models = table["variable"].unique(), table["model"].unique()
    wide = table.pivot(index="variable", columns=["model", "tau"], values="importance")
    wide = wide.loc[variables[: check_count(top, "top")], models]
    cells, n_levels = wide.to_numpy(), table["tau"].nunique()
    ax = axes(ax, (3.2 + 0.6 * cells.shape[1], max(3.0, 1.4 + 0.32 * len(cells))))
    limit = np.abs(cells).max() or 1.0
    image = ax.imshow(cells, cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto")
    for (row, column), value in np.ndenumerate(cells):
        colour = "white" if abs(value) > 0.6 * limit else "black"
        ax.text(column, row, f"{value:z.3f}", ha="center", va="center", size=8, color=colour)
    ax.set_xticks(range(cells.shape[1]), [f"{tau:g}" for _, tau in wide.columns])
    ax.set_yticks(range(len(cells)), map(plain, wide.index))
    if len(models) > 1:
        starts = n_levels * np.arange(len(models)) - 0.5
        ax.secondary_xaxis("top").set_xticks(starts + n_levels / 2, map(plain, models))
        ax.vlines(starts[1:], -0.5, len(cells) - 0.5, color="black")
    if len(variables) > len(cells):
        caption(ax, f"The first {len(cells)} of {len(variables)} variables.")
    ax.set_xlabel("Quantile level")
    bar = ax.figure.colorbar(image, ax=ax, label="Rise in pinball loss")
    bar.ax.set_ylim(min(cells.min(), 0), limit)
    return ax


def contrast(result: Any, ax: "Axes | None" = None) -> "Axes":
    """Draw each group's difference from the reference, with its band.

    Parameters
    ----------
    result : Analysis or DataFrame
        The result of `pysurvq.group_contrast`, or some rows of its table.
    ax : matplotlib Axes, optional
        Where to draw; by default in a new figure.

    Returns
    -------
    matplotlib Axes
        The axes drawn on.
    """
    table, ax = table_of(result, "group_contrast", "reference"), axes(ax)
    along = "tau" if "tau" in table else "time"
    capped = table.filter(like="not_reached").max(axis=1).fillna(0)
    lines, groups = {}, table[table["n"] > 0].groupby("group", sort=False)
    # Side by side, the intervals of several groups do not hide each other.
    gap = 0.012 * (np.ptp(table[along]) or table[along].max())
    for index, (group, rows) in enumerate(groups):
        x = rows[along] + gap * (index - (len(groups) - 1) / 2)
        lines[group] = _trace(ax, x, rows["difference"], capped.loc[rows.index])
        _band(ax, x, rows, lines[group].get_color(), bars=True, fill=len(groups) == 1)
    ax.axhline(0, color="0.3", linewidth=1)
    ax.set_xticks(table[along].unique())
    ax.set_xlim(table[along].min() - 5 * gap, table[along].max() + 5 * gap)
    measure = next(wording for name, wording in _MEASURES.items() if name in table)
    ax.set_xlabel("Quantile level" if along == "tau" else "Time")
    ax.set_ylabel(f"Difference in {measure}")
    drawn = table["difference"].notna()
    remarks = {
        "Not drawn: differences that the horizon would decide.": (~drawn & (table["n"] > 0)).any(),
        _HOLLOW: (capped[drawn] > _NOTABLY_CAPPED).any(),
        _NO_BANDS: drawn.any() and table["lower"].isna().all(),
    }
    caption(ax, *(text for text, holds in remarks.items() if holds))
    legend(ax, lines.values(), lines, "{by},\nagainst {reference}".format_map(table.iloc[0]))
    return ax


def effects(result: Any, ax: "Axes | None" = None) -> "Axes":
    """Draw each mean quantile against a covariate's value, with its band.

    Parameters
    ----------
    result : Analysis or DataFrame
        The result of `pysurvq.quantile_effects`, or some rows of its table.
    ax : matplotlib Axes, optional
        Where to draw; by default in a new figure.

    Returns
    -------
    matplotlib Axes
        The axes drawn on.
    """
    table, ax = table_of(result, "quantile_effects", "value"), axes(ax)
    numeric = table["value"].dtype.kind in "iuf"
    position, values = pd.factorize(table["value"])
    table = table.assign(
        x=table["value"] if numeric else position, bound=decided_by_capping(table["not_reached"])
    ).sort_values("x")
    lines, levels = {}, table.groupby("tau")
    colours = pyplot().colormaps["viridis"](np.linspace(0, 0.9, len(levels)))
    for index, ((tau, rows), colour) in enumerate(zip(levels, colours, strict=True)):
        x = rows["x"] + (0 if numeric else 0.03 * (index - (len(levels) - 1) / 2))
        style = {"color": colour, "linestyle": "-" if numeric else ":"}
        estimate = rows["quantile"].mask(rows["bound"])
        lines[f"{tau:g}"] = _trace(ax, x, estimate, rows["not_reached"], **style)
        ax.plot(x, rows["quantile"].where(rows["bound"]), "^", color=colour, alpha=0.5, mew=0)
        _band(ax, x, rows, colour, bars=not numeric, fill=numeric)
    if not numeric:
        ax.set_xticks(range(len(values)), map(plain, values))
        ax.margins(x=0.15)
    elif not (table["x"] % 1).any():
        ax.locator_params("x", integer=True)
    ax.set(
        xlabel=plain(table["variable"].iloc[0]), ylabel="Mean predicted quantile", ylim=(0, None)
    )
    drawn = table[~table["bound"]]
    remarks = {
        "Triangles: lower bounds, as most quantiles are not reached.": table["bound"].any(),
        _HOLLOW: (drawn["not_reached"] > _NOTABLY_CAPPED).any(),
        _NO_BANDS: len(drawn) and drawn["lower"].isna().all(),
    }
    caption(ax, *(text for text, holds in remarks.items() if holds))
    legend(ax, reversed(lines.values()), reversed(lines), "Level")
    return ax


def terciles(result: Any, ax: "Axes | None" = None) -> "Axes":
    """Draw the coverage in each tercile of width, with the loss beneath.

    Parameters
    ----------
    result : Analysis or DataFrame
        The result of `pysurvq.width_terciles`, or some rows of its table.
    ax : matplotlib Axes, optional
        Where to draw; by default in a new figure.

    Returns
    -------
    matplotlib Axes
        The axes drawn on.
    """
    table, ax = table_of(result, "width_terciles", "tercile"), axes(ax)
    x = np.arange(len(table))
    observed = ax.bar(x, table["coverage"], width=0.6, color="C0", alpha=0.7)
    ax.vlines(x, table["lower"], table["upper"], color="C0")
    expected = ax.hlines(table["expected"], x - 0.38, x + 0.38, color="black")
    labels = [
        f"{row.tercile}\nwidth {row.width:.4g}\nloss {row.pinball:.3f}"
        if row.n
        else f"{row.tercile}\n(empty)"
        for row in table.itertuples()
    ]
    ax.set_xticks(x, labels)
    ax.set(ylabel="Coverage of the 80% interval", ylim=(0, 1))
    legend(ax, [observed, expected], ["observed", "expected"])
    return ax


def _trace(ax: "Axes", x: pd.Series, y: pd.Series, not_reached: pd.Series, **style: Any) -> Any:
    (line,) = ax.plot(x, y, marker="o", **style)
    hollow = not_reached > _NOTABLY_CAPPED
    ax.plot(x[hollow], y[hollow], "o", color=line.get_color(), markerfacecolor="white")
    return line


def _band(
    ax: "Axes", x: pd.Series, rows: pd.DataFrame, colour: Any, *, bars: bool, fill: bool = True
) -> None:
    if fill:
        ax.fill_between(x, rows["lower"], rows["upper"], color=colour, alpha=0.15, linewidth=0)
    if bars:
        ax.vlines(x, rows["lower"], rows["upper"], color=colour, linewidth=1, zorder=1)
