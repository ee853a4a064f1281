"""The table of rules as indented text."""

import re
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from pysurvq.nsotree.rules import TRAINING

_WIDTH = 88
_BETWEEN_TERMS = re.compile(r" (?=[-+] |>= |< )")


def tree_text(rules: pd.DataFrame, depth: int, agreement: Mapping[str, float] | None) -> str:
    n_leaves, full_depth = rules["leaves"].iloc[0], rules["depth"].max()
    title = f"A tree of depth {full_depth} with {n_leaves} leaves"
    title = title if full_depth else "A tree with no split"
    title += f"; the top {counted(depth, 'level')}:" if depth < full_depth else ":"
    lines = [title, "", *_node_lines(rules[rules["depth"] <= depth], 1)]
    for note in notes(rules, agreement):
        lines += ["", *textwrap.wrap(note, _WIDTH)]
    return "\n".join(lines)


def notes(rules: pd.DataFrame, agreement: Mapping[str, float] | None) -> Iterator[str]:
    if len(rules) > 1 and rules["data"].iloc[0] == TRAINING:
        yield "The log-rank tests are descriptive: the splits were fitted to these same patients."
    if agreement is not None:
        yield (
            "Routing is soft, so this tree only approximates the predictions: their log hazards "
            f"had a correlation of {agreement['correlation']:.3f} in training."
        )


def wrap_terms(formula: str, width: int) -> list[str]:
    """Break a formula into lines between its terms."""
    lines: list[str] = []
    for term in _BETWEEN_TERMS.split(formula):
        if lines and len(lines[-1]) + len(term) < width:
            lines[-1] += f" {term}"
        else:
            lines.append(term)
    return lines


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def median_text(median: float) -> str:
    if not np.isfinite(median):
        return "not reached" if median > 0 else "unknown"
    return np.format_float_positional(median, 4, fractional=False, trim="-")


def log_rank_text(node: Any) -> str:
    if np.isnan(node.logrank):
        return "no log-rank test"
    p_value = "p < 0.001" if node.p_value < 0.001 else f"p = {node.p_value:.3f}"
    return f"log-rank {node.logrank:.1f}, {p_value}"


def _node_lines(rules: pd.DataFrame, number: int) -> Iterator[str]:
    node = next(rules[rules["node"] == number].itertuples())
    children = rules["node"][rules["parent"] == number]
    margin, label = "|   " * node.depth, f"[{number}] "
    width = max(40, _WIDTH - len(margin) - len(label))
    lines = [
        *wrap_terms(node.condition, width),
        f"{counted(node.patients, 'patient')}, {counted(node.events, 'event')}, "
        f"median {median_text(node.median)}"
        + (f"; its split: {log_rank_text(node)}" if len(children) else ""),
    ]
    if node.leaves == 1:
        lines += wrap_terms(f"log hazard = {node.log_hazard}", width)
    elif not len(children):
        lines.append(f"... {node.leaves} leaves below")
    for position, line in enumerate(lines):
        yield margin + (" " * len(label) if position else label) + line
    for child in children:
        yield from _node_lines(rules, child)
