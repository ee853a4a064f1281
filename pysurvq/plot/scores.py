"""Plots of a validation, a comparison and a search. Each returns its figure."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from pysurvq.evaluation import Comparison, Search, Validation
from pysurvq.evaluation.null_model import null_name
from pysurvq.plot.drawing import plain, pyplot

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Colours = dict[str, str]
_GREY = "0.55"


def validation(result: Validation) -> "Figure":
    """Each model's accuracy, ranking and calibration, with their intervals."""
    if not isinstance(result, Validation):
        raise TypeError("`result` must come from validate_models or compare_models.")
    scored = set(result.scores["model"])
    ranked = [name for name in result.summary()["model"] if name in scored]
    colours = {name: f"C{n}" for n, name in enumerate(result.models) if name in scored}
    colours[null_name(result.cause)] = _GREY
    figure, panels = pyplot().subplots(2, 3, figsize=(12, 7.5), layout="constrained")
    gaps, ranking, by_level, brier, risks, quantiles = panels.flat

    best = pd.DataFrame({"model": ranked[:1], "estimate": 0.0})
    _intervals(gaps, pd.concat([best, result.gaps()]), ranked, colours)
    gaps.axvline(0, color=_GREY, linewidth=0.8, linestyle=":")
    gaps.locator_params(axis="x", nbins=5)
    gaps.set(title="Restricted pinball loss", xlabel=f"Minus that of {plain(ranked[0])}")
    _intervals(ranking, result.scores[result.scores["metric"] == "concordance"], ranked, colours)
    ranking.set(title="Concordance", xlabel="Harrell's C")
    lines = _lines(by_level, result.levels, "tau", "pinball", colours, marker="o", markersize=4)
    by_level.set(title="Loss by level", xlabel="Quantile level", ylabel="Restricted pinball loss")
    _lines(brier, result.brier, "time", "brier", colours)
    brier.set(title="Brier score", xlabel="Time", ylabel="Brier score")
    _calibration(risks, result.calibration, colours)
    risks.set(title=f"Risk by time {result.time:g}", xlabel="Predicted", ylabel="Kaplan-Meier")
    _calibration(quantiles, result.levels, colours)
    quantiles.set(title="Share failing by each quantile", xlabel="Predicted", ylabel="Observed")

    for ax in panels.flat:
        ax.spines[["top", "right"]].set_visible(False)
    labels = [plain(name) for name in lines]
    figure.legend(list(lines.values()), labels, loc="outside lower center", ncols=6, frameon=False)
    figure.suptitle(f"{result.title}, up to time {result.horizon:g}\n{result.method}")
    return figure


def comparison(result: Comparison) -> "Figure":
    """The panels of a validation, with each split's concordance behind the mean."""
    if not isinstance(result, Comparison):
        raise TypeError("`result` must come from compare_models.")
    figure, folds = validation(result), result.folds
    ranked = [name for name in result.summary()["model"] if name in set(folds["model"])]
    heights = pd.Index(ranked).get_indexer(folds["model"]) + 0.2
    figure.axes[1].plot(folds["concordance"], heights, "|", color=_GREY)
    figure.axes[1].set_xlabel("Harrell's C (ticks: single splits)")
    return figure


def search(result: Search) -> "Figure":
    """Each candidate's cross-validated loss against each setting, with the best one marked."""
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
    ax.axline((0, 0), slope=1, color=_GREY, linewidth=0.8, linestyle=":")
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
