"""The drawing of a tree: its questions on the left, and a card with a curve for each leaf."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from pysurvq.nsotree.page import BLUE, FAINT, FRAME, INK, RED, CurvePanel, Page, wrap_formula
from pysurvq.nsotree.report import Report

_ANSWERS = (("no", BLUE), ("yes", RED))
# In lines: the least height of a card, the height that it would like, and the most.
_CARD_LEAST, _CARD_USUAL, _CARD_MOST = 3.7, 5.5, 10.0
# In characters: the least width of a card's text and of its curve.
_TEXT_LEAST, _CURVE_LEAST = 30, 33
_GAP = 0.4


class Cards:
    """Lays out the top `depth` levels. If a question recurs, all are lettered and given once."""

    def __init__(self, report: Report, depth: int, time: float) -> None:
        self.report, self.depth, self.time = report, depth, time
        self.nodes = list(self._in_order(0))
        self.leaves = [node for node in self.nodes if not self._is_open(node)]
        asked = Counter(
            report.rules["split"][node] for node in sorted(self.nodes) if self._is_open(node)
        )
        is_repeated = max(asked.values(), default=0) > 1
        self.letters = {split: _letter(k) for k, split in enumerate(asked) if is_repeated}
        self.indent = 7.5 if self.letters else 5.5

    def __call__(self, page: Page) -> float:
        left = 1 + self.indent * max(self.report.tree.depth[self.leaves])
        curves = page.width - _CURVE_LEAST
        if not self.report.tree.coefficients[self.report.tree.is_leaf].any():
            curves = min(curves, max(left + _TEXT_LEAST, page.width / 2))
        panel = CurvePanel(page, self.report, self.leaves, (curves + 5.5, page.width - 4))
        texts = {node: self._text(node, panel, curves - left - 1.5) for node in self.nodes}
        top = page.write(1, 0.5, list(self._heading(page))) + 0.3
        page.label(page.width - 1, top + 0.5, f"{panel.title()}; number at risk", FAINT, 1)
        notes = page.paragraph(" ".join(self.report.notes()))
        heights = self._heights(texts, page, top + len(notes) + 3)
        top, middles = top + 1.2, {}
        for node in self.nodes:
            if self._is_open(node):
                x = 1 + self.indent * self.report.tree.depth[node]
                page.write(x, top, texts[node])
                middles[node] = top + 0.5, top + len(texts[node])
            else:
                self._card(node, texts[node], panel, left, top, top + heights[node] - _GAP)
                middles[node] = (top + (heights[node] - _GAP) / 2,) * 2
            top += heights[node]
        self._connect(page, middles, left)
        panel.times(top + 0.3)
        page.label(panel.across[0] - 3, top + 0.3, "time", INK, 1)
        return page.write(1, top + 1.3, notes, FAINT) + 0.5

    def _is_open(self, node: int) -> bool:
        tree = self.report.tree
        return not tree.is_leaf[node] and tree.depth[node] < self.depth

    def _children(self, node: int) -> tuple[int, ...]:
        first = self.report.tree.left[node]
        return (first, first + 1) if self._is_open(node) else ()

    def _in_order(self, node: int) -> Iterator[int]:
        yield node
        for child in self._children(node):
            yield from self._in_order(child)

    def _heading(self, page: Page) -> Iterator[str]:
        if self.report.cause is not None:
            yield f"The tree for the hazard of cause {self.report.cause}"
        for split, letter in self.letters.items():
            yield from wrap_formula(f"{letter}:  {split} ?", page.width - 2)
        if self.report.tree.is_leaf[self.leaves].any():
            yield from wrap_formula(self.report.wording.shared_score(), page.width - 2)

    def _text(self, node: int, panel: CurvePanel, card_width: float) -> list[str]:
        report, rule = self.report, self.report.rules.loc[node]
        if self._is_open(node):
            test = f"   ({test})" if (test := report.test(node)) else ""
            width = panel.page.width - 2 - self.indent * rule["depth"]
            lines = wrap_formula(f"{rule['split']} ?", width)
            fits = len(wrap_formula(lines[-1] + test, width)) == 1
            lines = [*lines[:-1], lines[-1] + test] if fits else [*lines, test.strip()]
            return [] if self.letters else lines
        score = f"{rule['leaves']} leaves below"
        if report.tree.is_leaf[node]:
            score = f"log hazard = {report.wording.short_score(node)}"
        parts = [f"[{node + 1}] {report.counts(node)}", panel.observed(node, self.time), score]
        if len(score) > card_width > len(parts[0] + parts[1]):
            parts[:2] = ["; ".join(parts[:2])]
        return [line for part in parts for line in wrap_formula(part, card_width)]

    def _heights(self, texts: dict[int, list[str]], page: Page, other: float) -> dict[int, float]:
        """Each node's lines. The cards share whatever room a page of fixed size has to spare."""
        heights = {node: len(texts[node]) + _GAP * bool(texts[node]) for node in self.nodes}
        heights |= {node: max(_CARD_LEAST, heights[node] + 0.3) for node in self.leaves}
        wanted = max(_CARD_USUAL, 20 / len(self.leaves)) - _CARD_LEAST
        if page.height:
            wanted = (page.height - other - sum(heights.values())) / len(self.leaves)
        extra = float(np.clip(wanted, 0, max(_CARD_MOST, 20 / len(self.leaves)) - _CARD_LEAST))
        return heights | {node: heights[node] + extra for node in self.leaves}

    def _card(
        self, node: int, text: list[str], panel: CurvePanel, left: float, top: float, bottom: float
    ) -> None:
        page, right = panel.page, panel.page.width - 1
        page.draw([left, right, right, left, left], [top, top, bottom, bottom, top], FRAME)
        page.write(left + 1, (top + bottom - len(text)) / 2, text)
        up = top + 0.6, bottom - 1.5
        panel.grid(*up, n_lines=3 if up[1] - up[0] > 3 else 2)
        panel.mark(self.time, *up)
        panel.curve(node, *up, INK)
        panel.at_risk(node, bottom - 0.55)

    def _connect(self, page: Page, middles: dict[int, tuple[float, float]], left: float) -> None:
        """`middles` gives where a line meets each node, and where its own lines leave it."""
        tree = self.report.tree
        for node in filter(self._is_open, reversed(self.nodes)):
            letter = self.letters.get(self.report.rules["split"][node], "")
            if letter:
                middles[node] = (sum(middles[child][0] for child in self._children(node)) / 2,) * 2
            x = 1 + self.indent * tree.depth[node] + 0.5
            children = list(zip(self._children(node), _ANSWERS, strict=True))
            for child, (answer, colour) in reversed(children):
                end = x + self.indent - (0 if letter else 1) if self._is_open(child) else left
                y = middles[child][0]
                page.draw([x, x, end], [middles[node][1], y, y], FAINT)
                page.label(x + 0.5, y - 0.5, f"{letter} {answer}".strip(), colour)


def _letter(position: int) -> str:
    repeats, letter = divmod(position, 26)
    return chr(ord("A") + letter) * (repeats + 1)
