"""A small tree whose leaves are risk groups (docs/nsotree.md, "How risk groups are fitted")."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from pysurvq._utils.arrays import Floats, Integers
from pysurvq.nsotree.questions import Question, sums_by_cut
from pysurvq.nsotree.rows import ScaledRows
from pysurvq.nsotree.settings import Settings

_DEFAULT_TERMS = 3
# At this many events, a row's own outcome and the score's expectation of it count equally. The
# score steadies the splits of a small cohort; the outcomes show a large one what the score missed.
_EVENTS_AT_PAR, _MOST_SMOOTHING = 4000.0, 0.85
# Each side of a cut starts with this many events at its parent's rate, against tiny groups.
_PRIOR_EVENTS = 3.0
# The outcomes alone must part a split's sides by this many standard errors: few if the user has
# asked for a number of groups and the score has a signal, and otherwise enough to rule out chance.
_Z_ASKED, _Z_UNASKED = 0.5, 4.0
# What a split or a further term must add, and what a round number may cost: so much log
# likelihood, and this share of the split's gain.
_PRICE, _TERM_SHARE = 0.05, 0.01
_ROUNDING_COST, _ROUNDING_SHARE = 0.2, 0.015
_SWEEPS, _NUDGES = 3, (0.5, 0.8, 1.25, 2)


@dataclass(eq=False)
class Node:
    """A leaf or, with a question, a split whose children are for no and for yes."""

    depth: int = 0
    log_hazard: float = 0.0
    question: Question | None = None
    gain: float = 0.0
    children: list["Node"] = field(default_factory=list)

    def walk(self, x: Floats, rows: Integers) -> Iterator[tuple["Node", Integers]]:
        """Each node from here down, with its rows. A question may change as it is visited."""
        yield self, rows
        if self.question:
            yes = self.question.answers(x[rows])
            yield from self.children[0].walk(x, rows[~yes])
            yield from self.children[1].walk(x, rows[yes])

    def log_hazards(self, x: Floats) -> Floats:
        values = np.empty(len(x))
        for node, rows in self.walk(x, np.arange(len(x))):
            values[rows] = node.log_hazard
        return values


class GroupSearch:
    """Grows a tree by its best split first, then trains its splits and leaves together."""

    def __init__(
        self, rows: ScaledRows, x: Floats, score: Floats, offset: Floats, settings: Settings
    ) -> None:
        """`x` holds the inputs in their own units, and `score` is a smooth log hazard."""
        self.rows, self.x, self.offset, self.settings = rows, x, offset, settings
        self.all_rows = np.arange(len(x))
        expected = rows.likelihood(score).expected
        smoothing = min(_MOST_SMOOTHING, _EVENTS_AT_PAR / (_EVENTS_AT_PAR + rows.n_events))
        self.events = smoothing * expected + (1 - smoothing) * rows.likelihood.observed
        exposure = expected * np.exp(offset - score)
        self.exposure = self.smooth_exposure = exposure * expected.sum() / exposure.sum()
        self.smoothing = smoothing
        self.least_z = (
            _Z_ASKED if settings.max_leaves and np.ptp(score - offset) > 1e-9 else _Z_UNASKED
        )

    def tree(self) -> Node:
        root = self._grown()
        for _ in range(_SWEEPS):
            self._sweep(root, rounding=False)
        self._sweep(root, rounding=True)
        for node, rows in reversed(list(root.walk(self.x, self.all_rows))):
            is_last = not any(child.question for child in node.children)
            if node.question and is_last and self._z(node.question, rows) < self.least_z:
                node.question, node.children = None, []
        self._fit_leaves(root)
        return root

    def _grown(self) -> Node:
        root = Node()

        def worth(leaf: Node) -> float:
            # Splitting a large group puts more pairs of patients in order than the same gain
            # would in a small one.
            (gain, _), rows = offers[leaf]
            return round(gain * self.rows.patients[rows].sum(), 6)

        offers = {root: (self._best_question(self.all_rows), self.all_rows)}
        while len(offers) < (self.settings.max_leaves or np.inf):
            node = max(offers, key=worth)
            (node.gain, node.question), rows = offers.pop(node)
            if not node.question:
                break
            yes = node.question.answers(self.x[rows])
            for side in (rows[~yes], rows[yes]):
                node.children.append(child := Node(node.depth + 1))
                can_split = child.depth < self.settings.depth
                offers[child] = (self._best_question(side) if can_split else (0.0, None)), side
        return root

    def _best_question(self, rows: Integers) -> tuple[float, Question | None]:
        """Of the best cut on one term and the cuts along two or more, the one that pays best."""
        best: tuple[float, Question | None] = 0.0, None
        if self.events[rows].sum() < 1 or not self.exposure[rows].any():
            return best
        needed = _PRICE
        for candidates in self._candidates(rows):
            for gain, question in (self._best_cut(candidate, rows) for candidate in candidates):
                if gain > needed + 1e-9 and self._z(question, rows) >= self.least_z:
                    best, needed = (gain, question), gain
            needed += _PRICE + _TERM_SHARE * best[0]
        return best

    def _candidates(self, rows: Integers) -> Iterator[list[Question]]:
        """Every single term, then sums of more and more, chosen forward by score tests."""
        selectors = self._selectors(rows)
        variable, is_level = self.rows.inputs.variable, self.rows.inputs.is_level
        terms, patients = self.x[rows] @ selectors.T, self.rows.patients[rows]
        # A term that sets only a handful of patients apart would make a rule for them alone.
        apart = np.minimum(patients @ (terms > terms.min(0)), patients @ (terms < terms.max(0)))
        varies = apart >= self.settings.min_leaf / 2
        events, exposure = self.events[rows], self.exposure[rows]
        expected = exposure * events.sum() / exposure.sum()
        terms -= expected @ terms / expected.sum()
        information, slope = (terms.T * expected) @ terms, (events - expected) @ terms
        spread = np.sqrt(information.diagonal())
        varies &= spread > 0
        information += np.diag(spread**2) * _PRIOR_EVENTS / events.sum()

        def along(chosen: list[int]) -> tuple[float, Question]:
            slopes = np.linalg.solve(information[np.ix_(chosen, chosen)], slope[chosen])
            question = Question.along(
                selectors[chosen], is_level[chosen], slopes + (slopes == 0), spread[chosen]
            )
            return round(slopes @ slope[chosen], 6), question

        chosen: list[int] = []
        for _ in range(self.settings.max_terms or _DEFAULT_TERMS):
            open_ = np.flatnonzero(varies & ~np.isin(variable, variable[chosen])).tolist()
            if not (tried := {term: along([*chosen, term]) for term in open_}):
                return
            chosen.append(max(tried, key=lambda term: tried[term][0]))
            yield [q for term, (_, q) in tried.items() if len(chosen) == 1 or term == chosen[-1]]

    def _selectors(self, rows: Integers) -> Floats:
        """For each input, a term of the same variable that a question may use.

        A category without an order offers its riskiest level, its two riskiest, and so on.
        """
        inputs, selectors = self.rows.inputs, np.eye(self.x.shape[1])
        for variable in np.unique(inputs.variable[inputs.is_level & ~inputs.is_ordered]):
            levels = np.flatnonzero(inputs.variable == variable)
            marks = self.x[:, levels]
            overall = (self.events @ marks + 1e-9) / (self.exposure @ marks + 1e-9)
            exposure = self.exposure[rows] @ marks[rows] + _PRIOR_EVENTS / overall
            rate = (self.events[rows] @ marks[rows] + _PRIOR_EVENTS) / exposure
            ranked = levels[np.argsort(-rate, kind="stable")]
            selectors[np.ix_(ranked, ranked)] = np.tri(len(levels))
            if len(levels) > 2:
                selectors[ranked[-1]] = 0  # all of the levels together are everyone
        return selectors

    def _best_cut(self, question: Question, rows: Integers) -> tuple[float, Question]:
        """The gain in Poisson log likelihood when each side has its own rate."""
        parts = self.events[rows], self.exposure[rows], self.rows.patients[rows]
        cuts, below = sums_by_cut(question.values(self.x[rows]), *parts)
        above = np.sum(parts, axis=1)[:, None] - below
        rate, gain = parts[0].sum() / parts[1].sum(), np.zeros(len(cuts))
        for events, exposure, patients in (below, above):
            events, expected = events + _PRIOR_EVENTS, rate * exposure + _PRIOR_EVENTS
            gain += events * np.log(events / expected)
            gain[patients < self.settings.min_leaf - 1e-6] = -np.inf
        if not len(cuts):
            return -np.inf, question
        return gain.max(), replace(question, cut=cuts[gain.round(9).argmax()])

    def _z(self, question: Question, rows: Integers) -> float:
        """The log-rank statistic of the outcomes alone, positive if they agree with the split."""
        exposure, yes = self.exposure[rows], question.answers(self.x[rows])
        share = exposure @ yes / max(exposure.sum(), 1e-12)
        observed = self.rows.likelihood.observed[rows]
        direction = np.sign(self.events[rows] @ (yes - share))
        variance = observed.sum() * share * (1 - share)
        return direction * (observed @ (yes - share)) / math.sqrt(max(variance, 1e-12))

    def _fit_leaves(self, root: Node) -> None:
        """Each leaf's rate, then the baseline hazard that the partial likelihood gives them."""
        for node, rows in root.walk(self.x, self.all_rows):
            events, exposure = self.events[rows].sum(), self.exposure[rows].sum()
            node.log_hazard = math.log((events + 0.5) / (exposure + 0.5))
        log_hazard = root.log_hazards(self.x)
        expected = self.rows.likelihood(log_hazard + self.offset).expected
        self.exposure = self.smoothing * self.smooth_exposure
        self.exposure += (1 - self.smoothing) * expected / np.exp(log_hazard)

    def _sweep(self, root: Node, *, rounding: bool) -> None:
        """Improve each split in turn, given the rest of the tree."""
        self._fit_leaves(root)
        for node, rows in root.walk(self.x, self.all_rows):
            if not node.question:
                continue
            no, yes = (child.log_hazards(self.x[rows]) for child in node.children)
            gain = self.events[rows] * (yes - no) - self.exposure[rows] * (np.exp(yes) - np.exp(no))
            revision = _Revision(node, self.x[rows], gain, self.rows.patients[rows], self.settings)
            node.question = revision.rounded() if rounding else revision.improved()


class _Revision:
    """Other versions of one node's question, judged by each row's `gain` from answering yes."""

    def __init__(
        self, node: Node, x: Floats, gain: Floats, patients: Floats, settings: Settings
    ) -> None:
        assert node.question
        self.node, self.question, self.x, self.gain = node, node.question, x, gain
        # For each side, each row's patients in the column of the leaf that it would reach there.
        self.sizes = [self._leaf_sizes(child, patients) for child in node.children]
        self.min_leaf = settings.min_leaf - 1e-6

    def improved(self) -> Question:
        best = self._recut(self.question)
        for term in range(1, len(best.coefficients)):
            nudged = (self._recut(best.nudged(term, factor)) for factor in _NUDGES)
            best = max(best, *nudged, key=self._value)
        return best

    def rounded(self) -> Question:
        best, cost = self.question, _ROUNDING_COST + _ROUNDING_SHARE * self.node.gain
        floor = self._value(best) - cost
        for term in range(1, len(best.coefficients)):
            options = (self._recut(option) for option in best.roundings(term))
            best = next((option for option in options if self._value(option) >= floor), best)
        floor = self._value(best) - cost
        options = (max(cuts, key=self._value) for cuts in best.round_cuts(self.x) if cuts)
        return next((option for option in options if self._value(option) >= floor), best)

    def _leaf_sizes(self, child: Node, patients: Floats) -> Floats:
        leaves = [
            rows for node, rows in child.walk(self.x, np.arange(len(self.x))) if not node.question
        ]
        sizes = np.zeros((len(leaves), len(patients)))
        for size, rows in zip(sizes, leaves, strict=True):
            size[rows] = patients[rows]
        return sizes

    def _value(self, question: Question) -> float:
        yes = question.answers(self.x)
        smallest = min((self.sizes[0] @ ~yes).min(), (self.sizes[1] @ yes).min())
        return round(self.gain[yes].sum(), 6) if smallest >= self.min_leaf else -np.inf

    def _recut(self, question: Question) -> Question:
        no, yes = self.sizes
        cuts, below = sums_by_cut(question.values(self.x), self.gain, *no, *yes)
        below[1 + len(no) :] = yes.sum(axis=1)[:, None] - below[1 + len(no) :]
        if not (allowed := below[1:].min(axis=0) >= self.min_leaf).any():
            return question
        return replace(question, cut=cuts[allowed][below[0, allowed].round(9).argmin()])
