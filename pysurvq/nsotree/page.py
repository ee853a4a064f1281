"""A page of lines and labels, placed in inches, and the survival curves that go on it."""

import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pysurvq.nsotree.report import Report, short
from pysurvq.nsotree.wording import wrap_terms

INK, FAINT, FRAME = "#000000", "#595959", "#CCCCCC"
BLUE, GREEN, ORANGE, RED = "#0072B2", "#009E73", "#C98A00", "#D55E00"
_WIDTH_INCHES = 8.0
_MAX_POINTS = 10.0
# The width of a character and the height of a line, in ems. Digits are this wide in most fonts.
_CHARACTER, _LINE = 0.6, 1.3
# Ordinary text has narrower characters too, so this many fit in the width of one digit.
_PER_DIGIT = 1.1


class Page:
    """Across, positions are in characters from the left. Down, they are in lines from the top."""

    def __init__(self, inches: float, points: float, height: float | None = None) -> None:
        self.points, self.units = points, points / 72 * np.array([_CHARACTER, _LINE])
        self.width = inches / self.units[0]
        self.height = None if height is None else height / self.units[1]
        self._lines: list[pd.DataFrame] = []
        self._labels: list[tuple[float, float, str, str, float]] = []

    def label(self, x: float, y: float, text: str, colour: str = INK, align: float = 0) -> None:
        self._labels.append((x, y, text, colour, align))

    def write(self, x: float, top: float, lines: Sequence[str], colour: str = INK) -> float:
        """Write downward from `top`, and give the place at which the text ends."""
        for row, text in enumerate(lines):
            self.label(x, top + row + 0.5, text, colour)
        return top + len(lines)

    def paragraph(self, text: str) -> list[str]:
        return textwrap.wrap(text, max(20, int(_PER_DIGIT * self.width) - 2))

    def draw(self, x: ArrayLike, y: ArrayLike, colour: str = FRAME, weight: float = 0.07) -> None:
        self._lines.append(
            pd.DataFrame({"x": x, "y": y, "colour": colour, "points": weight * self.points})
        )

    def tables(self, height: float) -> dict[str, Any]:
        """The lines and labels, in inches from the bottom left of a page `height` lines tall."""
        lines = pd.concat(self._lines, keys=range(len(self._lines)), names=["line"]).reset_index(0)
        labels = pd.DataFrame(self._labels, columns=["x", "y", "text", "colour", "align"])
        for table in (lines, labels):
            table["x"], table["y"] = (
                table["x"] * self.units[0],
                (height - table["y"]) * self.units[1],
            )
        inches = self.units * (self.width, height)
        return {"lines": lines, "labels": labels, "inches": inches, "points": self.points}


def fitted_page(fill: Callable[[Page], float], inches: Sequence[float] | None) -> dict[str, Any]:
    """Lay out a page with the largest text that fits. `fill` gives the lines that it needed.

    With no size given, the page is as tall as its content.
    """
    if inches is None:
        return (page := Page(_WIDTH_INCHES, _MAX_POINTS - 1)).tables(fill(page))
    size = np.asarray(inches)
    if size.shape != (2,) or size.dtype.kind not in "iuf" or not all(0 < s < np.inf for s in size):
        raise ValueError(f"`inches` must be a width and a height, not {inches!r}.")
    points = min(_MAX_POINTS, 1.3 * size[0])
    while True:
        page = Page(size[0], points, size[1])
        assert page.height
        if (needed := fill(page)) <= page.height + 1e-6:
            return page.tables(page.height)
        points *= min(0.985, (page.height / needed) ** 0.5)


def wrap_formula(formula: str, width: float) -> list[str]:
    """Break a formula between its terms, and within a term only if that is too long alone."""
    most = max(12, int(_PER_DIGIT * width))
    lines = wrap_terms(formula, most)
    return [part for line in lines for part in textwrap.wrap(line, most, break_on_hyphens=False)]


@dataclass(frozen=True, eq=False)
class CurvePanel:
    """Axes of time and survival, or of incidence, that all the curves of a drawing share."""

    page: Page
    report: Report
    entries: list[int]
    across: tuple[float, float]

    def title(self) -> str:
        report = self.report
        what = (
            "Kaplan-Meier survival"
            if report.cause is None
            else f"Incidence of cause {report.cause}"
        )
        return what + (f" from {short(report.start)}" if report.start else "")

    def x(self, times: ArrayLike) -> Any:
        summaries = self.report.summaries
        end = max(summaries.times.max(initial=0), summaries.round_times[-1])
        return np.interp(np.asarray(times), (self.report.start, end), self.across)

    def grid(self, top: float, bottom: float, n_lines: int) -> None:
        for survival in np.linspace(1 - self._deepest(), 1, n_lines):
            y = self._y(survival, top, bottom)
            self.page.draw(self.across, [y, y])
            self.page.label(self.across[0] - 0.6, y, self.percent(survival), FAINT, 1)

    def curve(
        self, entry: int, top: float, bottom: float, colour: str, weight: float = 0.15
    ) -> None:
        curve = self.report.summaries.curve(entry)
        if len(curve.times):
            y = self._y(curve.values, top, bottom)
            self.page.draw(self.x(curve.times).repeat(2)[1:], y.repeat(2)[:-1], colour, weight)

    def mark(self, time: float, top: float, bottom: float) -> None:
        self.page.draw(self.x([time, time]), [top, bottom])

    def times(self, y: float) -> None:
        for time in self.report.summaries.round_times[self._labelled()]:
            self.page.label(self.x(time), y, short(time), INK, 0.5)

    def at_risk(self, entry: int, y: float, colour: str = FAINT) -> None:
        summaries, shown = self.report.summaries, self._labelled()
        for time, count in zip(
            summaries.round_times[shown], summaries.at_risk[entry, shown], strict=True
        ):
            if not np.isnan(count):
                self.page.label(self.x(time), y, f"{count:.0f}", colour, 0.5)

    def percent(self, survival: float) -> str:
        return f"{survival if self.report.cause is None else 1 - survival:.0%}"

    def observed(self, entry: int, time: float) -> str:
        """`survival at 1000: 82%`."""
        survival = self.report.summaries.survival_at(entry, time)
        what = "survival" if self.report.cause is None else "incidence"
        return f"{what} at {short(time)}: " + (
            "unknown" if np.isnan(survival) else self.percent(survival)
        )

    def _labelled(self) -> slice:
        """Every round time, or every other one if their numbers would touch."""
        summaries = self.report.summaries
        numbers = *map(short, summaries.round_times), str(summaries.patients[self.entries].max())
        room = np.diff(self.x(summaries.round_times)).min()
        return slice(None, None, 1 if room > max(map(len, numbers)) + 1 else 2)

    def _deepest(self) -> float:
        """How far the axis reaches from full survival: no further than the curves need."""
        lowest = min(self.report.summaries.curve(k).values.min(initial=1) for k in self.entries)
        return next(reach for reach in (0.04, 0.2, 0.4, 0.6, 1.0) if 1 - lowest <= reach + 1e-9)

    def _y(self, survival: Any, top: float, bottom: float) -> Any:
        share = (1 - survival) / self._deepest()
        return top + (share if self.report.cause is None else 1 - share) * (bottom - top)
