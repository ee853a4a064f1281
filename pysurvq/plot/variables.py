"""Plots of how covariates, groups and interval widths bear on the predicted quantiles."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pysurvq._utils.checks import check_count
from pysurvq.plot.drawing import axes, caption, legend, plain, pyplot, table_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_HOLLOW = "Hollow: most subjects' quantiles are not reached and count as the horizon."


def importance(result: Any, ax: "Axes | None" = None, *, top: int = 25) -> "Axes":
    """A heat map of the `top` variables, with models side by side: from `quantile_importance`."""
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
    ax.figure.colorbar(image, ax=ax, label="Rise in pinball loss")
    return ax


def contrast(result: Any, ax: "Axes | None" = None) -> "Axes":
    """Each group's difference from the reference, with its band: from `group_contrast`."""
    table, ax = table_of(result, "group_contrast", "reference"), axes(ax)
    table = table.assign(not_reached=table[["not_reached", "not_reached_reference"]].max(axis=1))
    lines = {}
    for group, rows in table[table["n"] > 0].groupby("group", sort=False):
        lines[group] = _trace(ax, rows["tau"], rows["difference"], rows["not_reached"])
        band, colour = (rows["tau"], rows["lower"], rows["upper"]), lines[group].get_color()
        ax.fill_between(*band, color=colour, alpha=0.15, linewidth=0)
        ax.vlines(*band, color=colour, linewidth=1, zorder=1)
    ax.axhline(0, color="0.3", linewidth=1)
    ax.set_xticks(table["tau"].unique())
    ax.set(xlabel="Quantile level", ylabel="Difference in mean quantile")
    if (table["not_reached"] > 0.5).any():
        caption(ax, _HOLLOW)
    legend(ax, lines.values(), lines, "{by},\nagainst {reference}".format_map(table.iloc[0]))
    return ax


def effects(result: Any, ax: "Axes | None" = None) -> "Axes":
    """Each mean quantile against a covariate's value: from `quantile_effects`."""
    table, ax = table_of(result, "quantile_effects", "value"), axes(ax)
    numeric = table["value"].dtype.kind in "iuf"
    position, values = pd.factorize(table["value"])
    table = table.assign(x=table["value"] if numeric else position).sort_values("x")
    lines, levels = {}, table.groupby("tau")
    colours = pyplot().colormaps["viridis"](np.linspace(0, 0.9, len(levels)))
    for (tau, rows), colour in zip(levels, colours, strict=True):
        style = {"color": colour, "linestyle": "-" if numeric else ":"}
        lines[f"{tau:g}"] = _trace(ax, rows["x"], rows["quantile"], rows["not_reached"], **style)
    if not numeric:
        ax.set_xticks(range(len(values)), map(plain, values))
        ax.margins(x=0.15)
    ax.set(
        xlabel=plain(table["variable"].iloc[0]), ylabel="Mean predicted quantile", ylim=(0, None)
    )
    if (table["not_reached"] > 0.5).any():
        caption(ax, _HOLLOW)
    legend(ax, reversed(lines.values()), reversed(lines), "Level")
    return ax


def terciles(result: Any, ax: "Axes | None" = None) -> "Axes":
    """Coverage by tercile of width, with the loss beneath: from `width_terciles`."""
    table, ax = table_of(result, "width_terciles", "tercile"), axes(ax)
    x = np.arange(len(table))
    observed = ax.bar(x, table["coverage"], width=0.6, color="C0", alpha=0.7)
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
    hollow = not_reached > 0.5
    ax.plot(x[hollow], y[hollow], "o", color=line.get_color(), markerfacecolor="white")
    return line
