"""A tree laid out as lines and labels, which matplotlib and ggplot2 then only draw."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pysurvq._utils.arrays import Floats
from pysurvq._utils.checks import check_duration
from pysurvq.nsotree.cards import Cards
from pysurvq.nsotree.describing import check_curve_depth, report_of
from pysurvq.nsotree.model import NSOTree
from pysurvq.nsotree.nomogram import Nomogram
from pysurvq.nsotree.page import Page, fitted_page

# A tree with up to this many leaves is drawn whole. Of a larger one, three levels have as many.
_MOST_CARDS, _TOP_LEVELS = 8, 3


def diagram(
    model: NSOTree,
    X: Any = None,
    y: Any = None,
    sample_weight: ArrayLike | None = None,
    groups: Any = None,
    *,
    depth: int | None = None,
    time: float | None = None,
    cause: Any = None,
    inches: Sequence[float] | None = None,
) -> dict[str, Any]:
    """Lay out what `pysurvq.plot.tree` draws.

    Gives the tables `lines` and `labels`, placed in inches from the bottom left of a page of the
    size `inches`, and the size of the text in `points`.
    """
    if not isinstance(model, NSOTree):
        raise TypeError(f"This plot draws a fitted NSOTree, not a {type(model).__name__}.")
    time = _chosen_time(model, time, model._of_cause(cause).summaries_.round_times)
    report = report_of(model, X, y, sample_weight, groups, cause=cause, exact_times=[time])
    tree = report.tree
    if depth is None:
        depth = tree.depth[-1] if tree.is_leaf.sum() <= _MOST_CARDS else _TOP_LEVELS
    else:
        depth = check_curve_depth(depth, least=1)
    fill: Callable[[Page], float]
    if len(tree) == 1 and len(tree.columns) and report.extent:
        fill = Nomogram(report, time)
    else:
        fill = Cards(report, depth, time)
    return fitted_page(fill, inches)


def _chosen_time(model: NSOTree, time: Any, round_times: Floats) -> float:
    """By default, the round time nearest to that by which two thirds of the events occur."""
    if time is None:
        later = round_times[round_times > model.start_time_]
        return float(later[np.abs(later - np.quantile(model.unique_times_, 2 / 3)).argmin()])
    time = check_duration(time, "time", positive=False)
    if not model.start_time_ <= time <= model.max_time_:
        raise ValueError(
            f"`time` is {time:g}, but follow-up in training runs from {model.start_time_:g} to "
            f"{model.max_time_:g}."
        )
    return time
