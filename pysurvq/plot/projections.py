"""The plot of an event projection."""

from typing import TYPE_CHECKING, Any

from pysurvq.plot.drawing import axes, caption, legend, table_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def projection(result: Any, ax: "Axes | None" = None) -> "Axes":
    """Draw projected events over time, with their intervals and the events observed.

    Parameters
    ----------
    result : Analysis or DataFrame
        The result of `pysurvq.project_events`, or some rows of its table.
    ax : matplotlib Axes, optional
        Where to draw; by default in a new figure.

    Returns
    -------
    matplotlib Axes
        The axes drawn on.
    """
    table, ax = table_of(result, "project_events", "observed"), axes(ax)
    marks = []
    for _, rows in table.groupby("model", sort=False):
        rows = rows.sort_values("time")
        (line,) = ax.plot(rows["time"], rows["expected"], marker="o" if len(rows) == 1 else "")
        # The edge keeps the interval visible when there is only one time.
        band = rows["time"], rows["lower"], rows["upper"]
        ax.fill_between(*band, color=line.get_color(), alpha=0.2, linewidth=2 * (len(rows) == 1))
        marks.append(line)
    observed = table.dropna(subset="observed").drop_duplicates("time")
    labels = list(table["model"].unique())
    if len(observed):
        marks += ax.plot(observed["time"], observed["observed"], "ok", ms=4)
        labels.append("observed")
    ax.set(xlabel="Time", ylabel="Cumulative events")
    if table["expected"].isna().any():
        caption(ax, "A line stops where its model's follow-up ends.")
    legend(ax, marks, labels)
    return ax
