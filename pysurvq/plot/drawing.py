"""What every plot shares. matplotlib is imported only when something is drawn."""

from collections.abc import Iterable
from types import ModuleType
from typing import TYPE_CHECKING, Any

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def pyplot() -> ModuleType:
    try:
        from matplotlib import pyplot
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            'Plots need matplotlib. In a checkout of pysurvq, run: pip install ".[plot]"'
        ) from error
    return pyplot


def axes(ax: "Axes | None", size: tuple[float, float] = (6.4, 4.2)) -> "Axes":
    """The caller's axes, or those of a new figure of `size` inches."""
    if ax is None:
        _, ax = pyplot().subplots(figsize=size, layout="constrained")
        ax.spines[["top", "right"]].set_visible(False)
    return ax


def plain(text: object) -> str:
    """A user's text as a label: matplotlib would read a pair of dollar signs as maths."""
    return str(text).replace("$", r"\$")


def legend(
    ax: "Axes", handles: Iterable[Any], labels: Iterable[object], title: object = None
) -> None:
    """A legend of plain text beside the axes, where it hides nothing."""
    ax.legend(
        list(handles),
        [plain(label) for label in labels],
        title=None if title is None else plain(title),
        frameon=False,
        alignment="left",
        loc="upper left",
        bbox_to_anchor=(1, 1),
    )


def table_of(result: Any, source: str, column: str) -> pd.DataFrame:
    """The table of a result of the function `source`, known by a `column` that it has."""
    table = getattr(result, "table", result)
    if not isinstance(table, pd.DataFrame) or column not in table:
        raise TypeError(f"This plot draws the result of pysurvq.{source}(), or rows of its table.")
    return table


def caption(ax: "Axes", *lines: str) -> None:
    """Small lines above the axes that say what the marks mean, or what is not drawn."""
    ax.set_title("\n".join(lines), loc="left", fontsize="small", color="0.35")
