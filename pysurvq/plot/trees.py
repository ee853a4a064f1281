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
    *,
    depth: int = 3,
    ax: "Axes | None" = None,
) -> "Axes":
    """The top `depth` levels of splits, each with the Kaplan-Meier curves of its two branches.

    The curves, counts and tests are of the training data, or of the new data in `X` and `y`.
    """
    inches = None if ax is None else [side / ax.figure.dpi for side in ax.bbox.size]
    drawing = diagram(model, X, y, sample_weight, depth=depth, inches=inches)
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
