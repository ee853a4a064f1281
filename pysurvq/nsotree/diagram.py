"""The top of a tree laid out as lines and labels, which matplotlib and ggplot2 then only draw."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pysurvq._utils.arrays import Floats
from pysurvq._utils.checks import check_count
from pysurvq.nsotree.model import NSOTree
from pysurvq.nsotree.text import counted, log_rank_text, median_text, notes, wrap_terms

_INK, _FAINT, _FRAME = "#000000", "#595959", "#CCCCCC"
_BRANCHES = (("no", "#0072B2"), ("yes", "#D55E00"))
_CARD_INCHES = (2.7, 3.0)
_MIN_INCHES = (6.0, 4.2)
_MAX_POINTS = 10
# The least room that a card needs, in characters and lines, and the size of each in ems.
_CARD_CHARACTERS, _CARD_LINES = 33, 18
_CHARACTER, _LINE = 0.56, 1.3
_MAX_RULE_LINES = 4


def diagram(
    model: NSOTree,
    X: Any = None,
    y: Any = None,
    sample_weight: ArrayLike | None = None,
    *,
    depth: int = 3,
    inches: Sequence[float] | None = None,
) -> dict[str, Any]:
    """A card for each split in the top `depth` levels, holding the curves of its two branches.

    Gives the tables `lines` and `labels`, placed in inches from the bottom left of a page of the
    size `inches`, and the size of the text in `points`.
    """
    if not isinstance(model, NSOTree):
        raise TypeError(f"This plot draws a fitted NSOTree, not a {type(model).__name__}.")
    curves = model.branch_curves(X, y, sample_weight, depth=check_count(depth, "depth"))
    rules = model.rules(X, y, sample_weight)
    is_card = (rules["depth"] < depth) & (rules["leaves"] > 1) | (rules["node"] == 1)
    cards = rules[is_card].set_index("node", drop=False)
    columns = _columns(cards)
    grid = np.array([max(columns.values()) + 1, cards["depth"].max() + 1])
    size = np.maximum(grid * _CARD_INCHES, _MIN_INCHES) if inches is None else _checked(inches)
    remarks = ["Kaplan-Meier survival against time.", *notes(rules, model.agreement_)]
    page = _Page(size, grid, " ".join(remarks), curves)
    for card in cards.itertuples():
        branches = list(rules[rules["parent"] == card.node].itertuples())
        page.card(card, branches, columns)
    return {
        "lines": pd.concat(page.lines, keys=range(len(page.lines)), names=["line"]).reset_index(0),
        "labels": pd.DataFrame(page.labels, columns=["x", "y", "text", "colour", "align"]),
        "inches": size,
        "points": page.points,
    }


def _checked(inches: Sequence[float]) -> Floats:
    size = np.asarray(inches)
    if size.shape != (2,) or size.dtype.kind not in "iuf" or not all(0 < s < np.inf for s in size):
        raise ValueError(f"`inches` must be a width and a height, not {inches!r}.")
    return size.astype(np.float64)


def _columns(cards: pd.DataFrame) -> dict[int, float]:
    """The lowest cards get a column each, and every other sits midway above its children."""
    columns: dict[int, float] = {}

    def place(node: int) -> float:
        below = [place(child) for child in cards["node"][cards["parent"] == node]]
        columns[node] = float(np.mean(below)) if below else max(columns.values(), default=-1) + 1
        return columns[node]

    place(1)
    return columns


class _Page:
    def __init__(self, size: Floats, grid: Floats, footer: str, curves: pd.DataFrame) -> None:
        self.lines: list[pd.DataFrame] = []
        self.labels: list[tuple[float, float, str, str, float]] = []
        self.size, self.curves = size, curves
        needed = grid * (_CARD_CHARACTERS * _CHARACTER, _CARD_LINES * _LINE) + (0, 3 * _LINE)
        self.points = float(min(_MAX_POINTS, *(72 * size / needed)))
        self.character, self.line = self.points / 72 * np.array([_CHARACTER, _LINE])
        footer_lines = textwrap.wrap(footer, int(size[0] / self.character) - 2)
        bottom = (len(footer_lines) + 0.5) * self.line
        self._write(self.character, bottom, footer_lines, _FAINT)
        self.cell = (size - (0, bottom)) / grid
        self.width = min(self.cell[0] - 2 * self.character, 64 * self.character)

    def card(self, node: Any, branches: list[Any], columns: dict[int, float]) -> None:
        """From the top: the test, the rule, the curves, and what each branch holds."""
        centre = (columns[node.node] + 0.5) * self.cell[0]
        left, right = centre - self.width / 2, centre + self.width / 2
        top = self.size[1] - node.depth * self.cell[1] - 0.3 * self.line
        bottom = top - self.cell[1] + (1.5 if len(columns) > 1 else 0.6) * self.line
        self._draw([left, right, right, left, left], [top, top, bottom, bottom, top], _FRAME)
        margin = left + self.character
        heading = f"[{node.node}] {log_rank_text(node)}" if branches else "A tree with no split"
        rule = f"{node.split} ?" if branches else f"log hazard = {node.log_hazard}"
        below = self._write(margin, top - 0.3 * self.line, [heading], _FAINT)
        below = self._write(margin, below, self._shortened(rule), _INK)
        shown = list(zip(branches, _BRANCHES, strict=False)) or [(node, ("all", _BRANCHES[0][1]))]
        floor = writing = bottom + (2 * len(shown) + 0.3) * self.line
        panel = left + 4.5 * self.character, right - 2.5 * self.character
        levels = floor + 1.3 * self.line, below - 0.6 * self.line
        self._axes(panel, levels)
        for side, (branch, (answer, colour)) in enumerate(shown):
            self._curve(branch.node, panel, levels, colour)
            writing = self._write(margin, writing, list(_described(branch, answer)), colour)
            if branches and branch.node in columns:
                start = centre + (side - 0.5) * self.width / 3
                end, middle = (columns[branch.node] + 0.5) * self.cell[0], bottom - 0.7 * self.line
                self._draw(
                    [start, start, end, end], [bottom, middle, middle, top - self.cell[1]], colour
                )

    def _axes(self, across: tuple[float, float], up: tuple[float, float]) -> None:
        for survival in (0, 0.5, 1):
            y = up[0] + survival * (up[1] - up[0])
            self._draw(across, [y, y], _FRAME)
            self.labels.append((across[0] - self.character / 2, y, f"{survival:g}", _FAINT, 1))
        end = self._end()
        for time in _ticks(end):
            x = across[0] + time / end * (across[1] - across[0])
            self._draw([x, x], [up[0], up[0] - 0.15 * self.line], _FRAME)
            self.labels.append((x, up[0] - 0.65 * self.line, f"{time:g}", _FAINT, 0.5))

    def _curve(
        self, node: int, across: tuple[float, float], up: tuple[float, float], colour: str
    ) -> None:
        curve = self.curves[self.curves["node"] == node]
        x = np.interp(curve["time"], (0, self._end()), across).repeat(2)[1:]
        self._draw(x, np.interp(curve["survival"], (0, 1), up).repeat(2)[:-1], colour)

    def _end(self) -> float:
        return float(np.max(self.curves["time"].to_numpy(), initial=0)) or 1.0

    def _shortened(self, rule: str) -> list[str]:
        """A long rule keeps its first lines and its end, where the cut is."""
        width = round(self.width / self.character) - 2
        lines = [part for line in wrap_terms(rule, width) for part in textwrap.wrap(line, width)]
        if len(lines) <= _MAX_RULE_LINES:
            return lines
        ending = f"... {wrap_terms(rule, 0)[-1]}"
        return [*lines[: _MAX_RULE_LINES - 1], f"{ending}  (see rules)"[:width]]

    def _write(self, x: float, top: float, lines: list[str], colour: str) -> float:
        """Write downward from `top`, and give the height at which the text ends."""
        for row, text in enumerate(lines):
            self.labels.append((x, top - (row + 0.5) * self.line, text, colour, 0))
        return top - len(lines) * self.line

    def _draw(self, x: ArrayLike, y: ArrayLike, colour: str) -> None:
        width = self.points * (0.07 if colour == _FRAME else 0.15)
        self.lines.append(pd.DataFrame({"x": x, "y": y, "colour": colour, "points": width}))


def _described(node: Any, answer: str) -> Iterator[str]:
    yield f"{answer} [{node.node}]: n={node.patients}, {counted(node.events, 'event')}"
    below = "a leaf" if node.leaves == 1 else f"{node.leaves} leaves"
    yield f"median {median_text(node.median)}; {below}"


def _ticks(end: float) -> Floats:
    """Two to four round times from 0."""
    steps = 10 ** np.floor(np.log10(end / 4)) * np.array([1, 2, 5, 10])
    return np.arange(0, end * (1 + 1e-9), steps[steps > end / 4][0])
