"""Plots of a validation, a comparison and a search. Each returns its figure."""

import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pysurvq._utils.checks import check_choice
from pysurvq.evaluation import Comparison, Search, Validation
from pysurvq.evaluation.net_benefit import TREAT_ALL, TREAT_NONE, useful_range
from pysurvq.evaluation.null_model import null_name
from pysurvq.evaluation.report import with_interval
from pysurvq.plot.drawing import plain, pyplot

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Colours = dict[str, str]
_GREY = "0.55"
_BAR_HEIGHT = 0.06


def validation(result: Validation, type: str = "report") -> "Figure":
    """Draw the performance of validated models.

    Parameters
    ----------
    result : Validation
        From `validate_models`, or one subgroup of its `by`.
    type : {"report", "details"}, default "report"
        The report has four panels: discrimination, calibration, overall accuracy and usefulness.
        The details are the differences in loss, the concordances, and results by level and group.

    Returns
    -------
    Figure
        The matplotlib figure.
    """
    if not isinstance(result, Validation):
        raise TypeError("`result` must come from validate_models or compare_models.")
    check_choice(type, "type", ("report", "details"))
    scored = [name for name in result.models if name in set(result.scores["model"])]
    colours = {name: f"C{result.models.index(name)}" for name in scored}
    colours[null_name(result.cause)] = _GREY
    figure = (_report if type == "report" else _details)(result, colours)
    for ax in figure.axes:
        ax.spines[["top", "right"]].set_visible(False)
    handles = [pyplot().Line2D([], [], color=colours[name]) for name in scored]
    labels = [plain(name) for name in scored]
    figure.legend(handles, labels, loc="outside lower center", ncols=5, frameon=False)
    figure.suptitle(plain(textwrap.fill(result.title, 90)))
    return figure


def comparison(result: Comparison, type: str = "report") -> "Figure":
    """Draw the cross-validated performance of compared models.

    Parameters
    ----------
    result : Comparison
        From `compare_models`.
    type : {"report", "details"}, default "report"
        The report has four panels: discrimination, calibration, overall accuracy and usefulness.
        The details are the differences in loss, the concordance in each split, and results by
        level and group.

    Returns
    -------
    Figure
        The matplotlib figure.
    """
    if not isinstance(result, Comparison):
        raise TypeError("`result` must come from compare_models.")
    figure, folds = validation(result, type), result.folds
    if type == "details":
        heights = pd.Index(_ranked(result)).get_indexer(folds["model"]) + 0.2
        figure.axes[1].plot(folds["concordance"], heights, "|", color=_GREY)
        figure.axes[1].set_xlabel("Harrell's C (ticks: single splits)")
    return figure


def search(result: Search) -> "Figure":
    """Draw each candidate's cross-validated loss against each setting, and mark the best.

    Parameters
    ----------
    result : Search
        From `tune`.

    Returns
    -------
    Figure
        The matplotlib figure, with a panel for each setting.
    """
    if not isinstance(result, Search):
        raise TypeError("`result` must come from tune.")
    table, settings = result.summary(), list(result.best_params_)
    table = table[table["failed"] == 0]
    n_columns = min(len(settings), 3)
    n_rows = -(-len(settings) // n_columns)
    size = (max(6.4, 3.6 * n_columns), 3 * n_rows + 0.6)
    figure = pyplot().figure(figsize=size, layout="constrained")
    for number, name in enumerate(settings, start=1):
        ax = figure.add_subplot(n_rows, n_columns, number)
        ax.spines[["top", "right"]].set_visible(False)
        _setting(ax, table[name].sort_values(), table["pinball"])
        ax.set_xlabel(plain(name))
    figure.supylabel("Restricted pinball loss", fontsize="medium")
    figure.suptitle(f"{result.title}\nThe star is the best candidate", fontsize="medium")
    return figure


def _report(result: Validation, colours: Colours) -> "Figure":
    figure, panels = pyplot().subplots(2, 2, figsize=(9.5, 8.5), layout="constrained")
    roc, calibration, accuracy, usefulness = panels.flat
    scores, time = result.scores.set_index(["metric", "model"]), f"{result.time:.4g}"

    _diagonal(roc)
    lines = _lines(roc, result.roc, "false_positive", "true_positive", colours)
    areas = [with_interval(scores.loc["auc", name], 2) for name in lines]
    if lines:
        roc.legend(list(lines.values()), areas, title="AUC", loc="lower right", frameon=False)
    roc.set(title=f"Discrimination at time {time}", xlabel="1 - specificity", ylabel="Sensitivity")

    _smooth_calibration(calibration, result.smooth_calibration, colours)
    calibration.set(
        title=f"Calibration at time {time}",
        xlabel="Predicted risk (bars: its spread)",
        ylabel="Observed risk",
    )

    _lines(accuracy, result.brier, "time", "brier", colours)
    for name, estimate in scores.loc["brier", "estimate"].dropna().items():
        accuracy.plot(result.time, estimate, "o", color=colours[name], markersize=4)
    accuracy.set(
        title=f"Overall accuracy up to time {result.horizon:.4g}",
        xlabel="Time since entry" if result.since_entry else "Time",
        ylabel="Brier score (lower is better)",
        ylim=(0, None),
    )

    _decision_curves(usefulness, result.net_benefit, colours)
    usefulness.set(
        title=f"Usefulness at time {time}", xlabel="Risk above which to treat", ylabel="Net benefit"
    )
    return figure


def _smooth_calibration(ax: "Axes", table: pd.DataFrame, colours: Colours) -> None:
    _diagonal(ax)
    _lines(ax, table, "expected", "observed", colours)
    top = min(1.0, 1.1 * table[["expected", "observed"]].max(axis=None)) if len(table) else 1.0
    for place, (name, rows) in enumerate(table.groupby("model", sort=False), start=1):
        colour, base = colours[name], -_BAR_HEIGHT * top * place
        ax.fill_between(
            rows["expected"], rows["lower"], rows["upper"], color=colour, alpha=0.15, linewidth=0
        )
        heights = 0.9 * _BAR_HEIGHT * top * rows["share"] / rows["share"].max()
        ax.vlines(rows["expected"], base, base + heights, color=colour, linewidth=1.5)
    ax.set(xlim=(0, top), ylim=(-_BAR_HEIGHT * top * table["model"].nunique(), top))
    ax.set_yticks([tick for tick in ax.get_yticks() if 0 <= tick <= top])


def _decision_curves(ax: "Axes", table: pd.DataFrame, colours: Colours) -> None:
    table = useful_range(table)
    is_policy = table["model"].isin([TREAT_ALL, TREAT_NONE])
    _lines(ax, table[~is_policy], "threshold", "estimate", colours)
    policies = {TREAT_ALL: "--", TREAT_NONE: ":"}
    for name, rows in table[is_policy].groupby("model"):
        ax.plot(
            rows["threshold"],
            rows["estimate"],
            policies[name],
            color="0.2",
            linewidth=1,
            label=name,
        )
    if table["estimate"].max() > 0:
        ax.set_ylim(np.array([-0.15, 1.05]) * table["estimate"].max())
        ax.legend(frameon=False)


def _details(result: Validation, colours: Colours) -> "Figure":
    ranked = _ranked(result)
    figure, panels = pyplot().subplots(2, 3, figsize=(12, 7.5), layout="constrained")
    gaps, ranking, by_level, brier, risks, quantiles = panels.flat

    best = pd.DataFrame({"model": ranked[:1], "estimate": 0.0})
    _intervals(gaps, pd.concat([best, result.gaps()]), ranked, colours)
    gaps.axvline(0, color=_GREY, linewidth=0.8, linestyle=":")
    gaps.locator_params(axis="x", nbins=5)
    loss = "Restricted pinball loss" if result.ranked_by == "pinball" else "Brier score"
    gaps.set(title=loss, xlabel=f"Minus that of {plain(ranked[0])}")
    _intervals(ranking, result.scores[result.scores["metric"] == "concordance"], ranked, colours)
    ranking.set(title="Concordance", xlabel="Harrell's C")
    _lines(by_level, result.levels, "tau", "pinball", colours, marker="o", markersize=4)
    by_level.set(title="Loss by level", xlabel="Quantile level", ylabel="Restricted pinball loss")
    _lines(brier, result.brier, "time", "brier", colours)
    brier.set(title="Brier score", xlabel="Time", ylabel="Brier score")
    _calibration(risks, result.calibration, colours)
    risks.set(title=f"Risk by time {result.time:g}", xlabel="Predicted", ylabel="Observed")
    _calibration(quantiles, result.levels, colours)
    quantiles.set(title="Share failing by each quantile", xlabel="Predicted", ylabel="Observed")
    return figure


def _ranked(result: Validation) -> list[str]:
    return [name for name in result.summary()["model"] if name in set(result.scores["model"])]


def _diagonal(ax: "Axes") -> None:
    ax.axline((0, 0), slope=1, color=_GREY, linewidth=0.8, linestyle=":")


def _intervals(ax: "Axes", table: pd.DataFrame, models: list[str], colours: Colours) -> None:
    rows = table.set_index("model").reindex(index=models, columns=["estimate", "lower", "upper"])
    for height, (name, row) in enumerate(rows.iterrows()):
        ax.plot([row["lower"], row["upper"]], [height, height], color=colours[name])
        ax.plot(row["estimate"], height, "o", color=colours[name])
    ax.set_yticks(range(len(models)), [plain(name) for name in models])
    ax.set_ylim(len(models) - 0.5, -0.5)


def _lines(
    ax: "Axes", table: pd.DataFrame, x: str, y: str, colours: Colours, **style: Any
) -> dict[str, Any]:
    return {
        name: ax.plot(rows[x], rows[y], color=colours[name], **style)[0]
        for name, rows in table.groupby("model", sort=False)
    }


def _calibration(ax: "Axes", table: pd.DataFrame, colours: Colours) -> None:
    _diagonal(ax)
    _lines(ax, table, "expected", "observed", colours, marker="o", markersize=4, linewidth=1)
    shades = [colours[name] for name in table["model"]]
    ax.vlines(table["expected"], table["lower"], table["upper"], colors=shades, alpha=0.4)


def _setting(ax: "Axes", values: pd.Series, losses: pd.Series) -> None:
    """A setting left to its default has no place on a numeric axis, so it is a level line."""
    if values.dtype.kind in "Ob":
        values = values.map(plain)
    elif values.min() > 0 and values.max() > 20 * values.min():
        ax.set_xscale("log")
    elif values.nunique() <= 5 and (values.dropna() % 1 == 0).all():
        ticks = values.dropna().unique()
        ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    unset = values.isna()
    for loss in losses[unset.index[unset]]:
        ax.axhline(loss, color=_GREY, linestyle=":")
        ax.annotate("default", (0.02, loss), xycoords=ax.get_yaxis_transform(), va="bottom")
    ax.plot(values[~unset], losses[unset.index[~unset]], "o", alpha=0.7)
    best = losses.index[:1]
    if unset[best].all():
        ax.plot(
            0.5, losses[best], "*", color="C1", markersize=14, transform=ax.get_yaxis_transform()
        )
    else:
        ax.plot(values[best], losses[best], "*", color="C1", markersize=14)
