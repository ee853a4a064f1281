"""The drawing of a fitted tree."""

from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from pysurvq.nsotree import NSOTree
from pysurvq.nsotree.diagram import diagram
from pysurvq.plot.drawing import plain, pyplot

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ALIGNMENTS = {0: "left", 0.5: "center", 1: "right"}


def tree(
    model: NSOTree,
    X: Any = None,
    y: Any = None,
    sample_weight: ArrayLike | None = None,
    groups: Any = None,
    *,
    depth: int | None = None,
    time: float | None = None,
    cause: Any = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw a tree's questions, and a card for each leaf with its counts, score and curve.

    A fit with no split is drawn as points for each variable, beside the curves of its risk groups.

    Parameters
    ----------
    model : NSOTree
        A fitted tree.
    X : data frame or (n, p) array, optional
        New rows for the counts, curves and tests, in place of the training rows.
    y : structured array, optional
        Their outcomes, from `pysurvq.surv`.
    sample_weight : (n,) array-like, optional
        Their weights.
    groups : (n,) array-like, optional
        Labels that the rows of one subject share.
    depth : int, optional
        How many levels to draw, up to 5. By default all, or 3 if there are more than 8 leaves.
    time : float, optional
        The time at which each card gives the observed survival. By default a round one.
    cause : optional
        With competing risks, the cause whose tree to draw. Curves are then its incidence.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The text shrinks to fit. By default a new figure is as tall as it needs.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    inches = None if ax is None else [side / ax.figure.dpi for side in ax.bbox.size]
    drawing = diagram(
        model, X, y, sample_weight, groups, depth=depth, time=time, cause=cause, inches=inches
    )
    width, height = drawing["inches"]
    if ax is None:
        ax = pyplot().figure(figsize=(width, height)).add_axes((0, 0, 1, 1))
    for (_, colour, points), line in drawing["lines"].groupby(["line", "colour", "points"]):
        ax.plot(line["x"], line["y"], color=colour, linewidth=points)
    for x, height_of_text, text, colour, align in drawing["labels"].itertuples(index=False):
        style = {"color": colour, "size": drawing["points"], "ha": _ALIGNMENTS[align]}
        ax.text(x, height_of_text, plain(text), va="center", **style)
    ax.set(xlim=(0, width), ylim=(0, height))
    ax.set_axis_off()
    return ax
