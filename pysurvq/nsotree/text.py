"""A tree as indented text, with the table that leads from a score to survival."""

import textwrap
from collections.abc import Iterator

import numpy as np

from pysurvq._utils.arrays import Floats
from pysurvq.nonparametric.curves import StepCurve
from pysurvq.nsotree.report import Report, counted, short
from pysurvq.nsotree.summaries import MOST_LEAVES_SHOWN
from pysurvq.nsotree.wording import number, wrap_terms

_WIDTH = 88
_TOP_LEVELS = 3
# Past this many strata, each gets only the row of its table that the others follow from.
_MOST_TABLES = 4
_INTERVALS = (
    "Confidence intervals leave out effects that change with time, and shapes that this tree "
    "cannot follow."
)
_FOR_GROUPS = " They are for the average patient of a leaf."


def tree_text(report: Report, depth: int | None, times: Floats | None) -> str:
    """By default a small tree is shown whole, and the table has the fit's round times."""
    n_leaves, full_depth = report.tree.is_leaf.sum(), report.tree.depth[-1]
    if depth is None:
        depth = full_depth if n_leaves <= MOST_LEAVES_SHOWN else _TOP_LEVELS
    title = f"A tree of depth {full_depth} with {n_leaves} leaves"
    title = title if full_depth else "A tree with no split"
    title += "" if report.cause is None else f", for the hazard of cause {report.cause}"
    title += f"; the top {counted(depth, 'level')}:" if depth < full_depth else ":"
    blocks = [[title]]
    if shared := report.wording.shared_score():
        blocks.append(["Every leaf's score has these terms:", *_hanging(shared, _WIDTH)])
    blocks.append(list(_node_lines(report, 0, depth)))
    if report.cause is None:
        blocks += _survival_tables(report, times)
    return "\n\n".join("\n".join(block) for block in blocks)


def with_notes(reports: list[Report], texts: list[str]) -> str:
    """The text of each cause's tree, then once each what a reader needs to know."""
    notes = list(dict.fromkeys(note for report in reports for note in report.notes()))
    if reports[0].cause is not None:
        notes.append(
            "The risk of one cause depends on the scores of all of them, so no table leads from "
            "a score to a risk: predict the cumulative incidence."
        )
    if reports[0].extent:
        are_groups = any(len(report.tree) > 1 and report.has_groups for report in reports)
        notes.append(_INTERVALS + _FOR_GROUPS * are_groups)
    return "\n\n".join([*texts, *(textwrap.fill(note, _WIDTH) for note in notes)])


def _node_lines(report: Report, node: int, depth: int) -> Iterator[str]:
    tree, rule = report.tree, report.rules.loc[node]
    margin, label = "|   " * rule["depth"], f"[{node + 1}] "
    width = max(40, _WIDTH - len(margin) - len(label))
    is_open = not tree.is_leaf[node] and rule["depth"] < depth
    facts = report.counts(node)
    facts += f", median {_median(rule['median'])}" if report.cause is None else ""
    facts += f"; its split: {test}" if is_open and (test := report.test(node)) else ""
    lines = [*_hanging(rule["condition"], width), facts]
    if tree.is_leaf[node]:
        lines += _hanging(f"log hazard = {report.wording.short_score(node)}", width)
    elif not is_open:
        lines.append(f"... {rule['leaves']} leaves below")
    for position, line in enumerate(lines):
        yield margin + (" " * len(label) if position else label) + line
    for child in (tree.left[node], tree.left[node] + 1) if is_open else ():
        yield from _node_lines(report, child, depth)


def _hanging(formula: str, width: int) -> list[str]:
    first, *rest = wrap_terms(formula, width - 2)
    return [first, *(f"  {line}" for line in rest)]


def _median(median: float) -> str:
    if np.isfinite(median):
        return short(median)
    return "not reached" if median > 0 else "unknown"


def _survival_tables(report: Report, times: Floats | None) -> Iterator[list[str]]:
    if times is None:
        times = report.summaries.round_times[report.summaries.round_times > report.start]
    scores = _tabled_scores(report)
    given = f", given survival to {short(report.start)}" if report.start else ""
    rows = [["log hazard", *(f"t = {number(time)}" for time in times)]]
    for name, baseline in zip(report.strata, report.baselines, strict=True):
        rows += [[name]] * bool(name)
        for score, survival in zip(
            scores, _survival(baseline, scores, times, report.start), strict=True
        ):
            rows.append([number(score), *map(_probability, survival)])
    widths = np.max([list(map(len, row)) for row in rows if len(row) == len(rows[0])], axis=0)
    lines = ["  ".join(map(str.rjust, row, widths)) if len(row) > 1 else row[0] for row in rows]
    yield [f"Survival at time t{given}:", *lines]
    if len(report.tree.columns) and 0 in scores and not _has_constants(report):
        yield ["For any log hazard h, raise the survival in the row of 0 to the power exp(h)."]


def _has_constants(report: Report) -> bool:
    """Whether the few scores that there are can each have a row."""
    tree = report.tree
    is_small = tree.is_leaf.sum() <= MOST_LEAVES_SHOWN and len(report.strata) <= _MOST_TABLES
    return is_small and not tree.coefficients[tree.is_leaf].any() and report.agreement is None


def _tabled_scores(report: Report) -> Floats:
    if _has_constants(report):
        return np.unique(report.tree.constant[report.tree.is_leaf])
    if len(report.strata) > _MOST_TABLES or report.extent is None:
        return np.zeros(1)
    low, high = report.extent.scores
    step = next((step for step in (0.25, 0.5, 1) if high - low <= 7 * step), 2)
    return step * np.arange(min(0, round(low / step)), max(0, round(high / step)) + 1)


def _survival(baseline: StepCurve, scores: Floats, times: Floats, start: float) -> Floats:
    hazard = np.where(times <= baseline.times[-1], baseline(times) - baseline(start), np.nan)
    return np.exp(-np.outer(np.exp(scores), hazard))


def _probability(value: float) -> str:
    """A dash is past follow-up. A tiny value keeps the digits that a power of it needs."""
    return "-" if np.isnan(value) else f"{value:.4f}" if value >= 0.01 else f"{value:.2e}"
