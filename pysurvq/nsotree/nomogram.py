"""The drawing of a fit with no split: points for each variable, beside its risk groups' curves."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from pysurvq._utils.arrays import Floats
from pysurvq.nsotree.page import (
    BLUE,
    FAINT,
    GREEN,
    INK,
    ORANGE,
    RED,
    CurvePanel,
    Page,
    wrap_formula,
)
from pysurvq.nsotree.report import Report, short
from pysurvq.nsotree.summaries import round_times
from pysurvq.nsotree.wording import Variable

_COLOURS = {2: (BLUE, RED), 3: (BLUE, ORANGE, RED), 4: (BLUE, GREEN, ORANGE, RED)}
_ROW_LINES, _CURVE_LINES = 2.0, 13.0


@dataclass(frozen=True, eq=False)
class _Scale:
    """A row of the drawing: a number that runs between `ends`, the safer first, or some levels."""

    name: str
    log_hazard: float  # what the riskier end, or those levels, add
    ends: Floats | None = None


class Nomogram:
    """A patient's points add up to their log hazard, on a scale with 100 at most for a variable."""

    def __init__(self, report: Report, time: float) -> None:
        assert report.extent
        self.report, self.time, self.extent = report, time, report.extent
        self.lowest = report.tree.constant[0]
        by_variable = [list(self._scales(variable)) for variable in report.wording.variables]
        by_variable.sort(key=lambda scales: -max((each.log_hazard for each in scales), default=0))
        self.scales = [scale for scales in by_variable for scale in scales]
        self.longest = max(scale.log_hazard for scale in self.scales)
        choices = 10 ** np.floor(np.log10(100 / self.longest)) * np.array([1, 2, 2.5, 4, 5])
        self.per_unit = choices[choices * self.longest <= 100][-1]

    def __call__(self, page: Page) -> float:
        cause = self.report.cause
        title = "A tree with no split" + (
            "" if cause is None else f", for the hazard of cause {cause}"
        )
        top = page.write(1, 0.5, [title]) + 0.5
        middle = 0.56 * page.width
        notes = page.paragraph(" ".join([self._how_to_add(), *self.report.notes()]))
        bottom = max(self._points(page, top, middle), self._groups(page, top, middle + 2))
        return page.write(1, bottom + 0.7, notes, FAINT) + 0.5

    def _scales(self, variable: Variable) -> Iterator[_Scale]:
        slopes = self.report.tree.coefficients[0]
        if variable.levels:
            values = variable.by_level(slopes)
            self.lowest += values.min()
            groups = variable.level_groups(values - values.min())
            yield from (_Scale(text, value) for value, text in sorted(groups))
        else:
            slope, ends = slopes[variable.places[0]], self.extent.covariates[:, variable.places[0]]
            ends = ends if slope > 0 else ends[::-1]
            self.lowest += slope * ends[0]
            yield _Scale(variable.name, slope * (ends[1] - ends[0]), ends)

    def _how_to_add(self) -> str:
        sign = "-" if self.lowest < 0 else "+"
        return (
            "Each scale spans the values of training, and a level that is not shown has 0 points. "
            f"With a patient's points added up, log hazard = points / {short(self.per_unit)} "
            f"{sign} {abs(self.lowest):.2f}."
        )

    def _points(self, page: Page, top: float, right: float) -> float:
        left = 2.5 + min(0.45 * right, max(6, *(len(scale.name) for scale in self.scales)))
        ticks = round_times(0, self.per_unit * self.longest)
        across = (right - 4 - left) / self.longest
        y = top + 1.5
        for scale in self.scales:
            name = wrap_formula(scale.name, left - 2.5)
            for row, text in enumerate(name):
                page.label(left - 1.5, y + row + 0.5, text, INK, 1)
            self._scale(page, scale, left, left + across * scale.log_hazard, y + 0.5)
            y += max(_ROW_LINES if scale.ends is not None else 1.4, len(name) + 0.4)
        page.label(left - 1.5, top + 0.5, "points", FAINT, 1)
        for tick in ticks:
            x = left + across * tick / self.per_unit
            page.label(x, top + 0.5, short(tick), FAINT, 0.5)
            page.draw([x, x], [top + 1.1, y], weight=0.04)
        return y

    def _scale(self, page: Page, scale: _Scale, left: float, right: float, y: float) -> None:
        page.draw([left, right], [y, y], BLUE, 0.2)
        points = f"{self.per_unit * scale.log_hazard:.0f}"
        if scale.ends is None:
            page.label(right + 0.5, y, points, FAINT)
            return
        first, last = (short(end, 3) for end in scale.ends)
        if right - left < len(first + last) / 2 + 1.5:
            page.label(right + 0.5, y, f"{points}, from {first} to {last}", FAINT)
            return
        page.label(right + 0.5, y, points, FAINT)
        placed: list[tuple[float, str]] = []
        inner = round_times(*np.sort(scale.ends))
        is_count = not (scale.ends % 1).any()
        for value in (*scale.ends, *inner[(inner % 1 == 0) | (not is_count)]):
            x = left + (right - left) * (value - scale.ends[0]) / (scale.ends[1] - scale.ends[0])
            text = short(value, 3)
            if all(abs(x - at) > (len(text) + len(other)) / 2 + 1 for at, other in placed):
                placed.append((x, text))
                page.draw([x, x], [y, y + 0.3], BLUE)
                page.label(x, y + 0.85, text, BLUE, 0.5)

    def _groups(self, page: Page, top: float, left: float) -> float:
        cuts = [f"{self.per_unit * (cut - self.lowest):.0f}" for cut in self.extent.group_cuts]
        entries = list(range(1, len(cuts) + 2)) if cuts else [0]
        between = [f"{low} to {high}" for low, high in pairwise(cuts)]
        names = [f"under {cuts[0]}", *between, f"{cuts[-1]} or more"] if cuts else ["any"]
        panel = CurvePanel(page, self.report, entries, (left + 5.5, page.width - 3.5))
        page.label(left, top + 0.5, panel.title(), FAINT)
        up = top + 1.8, top + 1.8 + _CURVE_LINES
        panel.grid(*up, n_lines=5)
        panel.mark(self.time, *up)
        panel.times(up[1] + 1)
        page.label(panel.across[1], up[1] + 2, "time; number at risk", FAINT, 1)
        y = up[1] + 3 + len(entries)
        colours = _COLOURS.get(len(entries), (INK,))
        for row, (entry, name, colour) in enumerate(zip(entries, names, colours, strict=True)):
            panel.curve(entry, *up, colour)
            panel.at_risk(entry, up[1] + 3 + row, colour)
            parts = f"{name} points: {panel.observed(entry, self.time)}", self.report.counts(entry)
            lines = [line for part in parts for line in wrap_formula(part, page.width - left - 1)]
            y = page.write(left, y, lines, colour) + 0.3
        return y
