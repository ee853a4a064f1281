"""The tree as tables, in the user's own names and units."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from pysurvq._utils.arrays import Floats
from pysurvq.nsotree.summaries import NodeSummaries
from pysurvq.nsotree.tree import Tree

TRAINING, NEW = "training (descriptive)", "new"
CONSTANT = "(constant)"
# A name such as `age` or `log(bili)`, which cannot be misread inside a sum.
_PLAIN_NAME = re.compile(r"[^\W\d][\w.]*(\([^()]*\)\d*)?")
# The level ">50" would make `size=>50`, which reads as an inequality.
_LEVEL_AFTER_EQUALS = re.compile(r"=(?=[<>])")


def rule_table(
    tree: Tree, columns: Sequence[str], summaries: NodeSummaries, data: str
) -> pd.DataFrame:
    names = [
        _LEVEL_AFTER_EQUALS.sub(" = ", columns[column]) if is_binary else columns[column]
        for column, is_binary in zip(tree.columns, tree.is_binary, strict=True)
    ]
    terms = list(map(_term, names, tree.low, tree.high))
    condition, split, log_hazard = np.full((3, len(tree)), None)
    condition[0] = "all patients"
    for node, left in enumerate(tree.left):
        if left:
            condition[left], condition[left + 1] = _branches(tree, node, names, terms)
            split[node] = condition[left + 1]
        else:
            used = np.flatnonzero(tree.coefficients[node])
            log_hazard[node] = _sum(
                tree.coefficients[node, used], [terms[j] for j in used], tree.constant[node]
            )
    return pd.DataFrame(
        {
            "node": np.arange(1, len(tree) + 1),
            "parent": tree.parent + 1,
            "depth": tree.depth,
            "leaves": tree.total_below(tree.is_leaf),
            "condition": condition,
            "patients": summaries.patients,
            "events": summaries.events,
            "median": summaries.median,
            "split": split,
            "logrank": summaries.logrank,
            "p_value": chdtrc(1, summaries.logrank),
            "log_hazard": log_hazard,
            "data": data,
        }
    )


def coefficient_table(tree: Tree, columns: Sequence[str]) -> pd.DataFrame:
    values = np.column_stack([tree.coefficients, tree.constant])
    node, term = np.nonzero(np.column_stack([tree.coefficients, np.ones(len(tree))]))
    return pd.DataFrame(
        {
            "node": node + 1,
            "role": np.where(tree.is_leaf[node], "leaf", "split"),
            "term": np.array([*(columns[j] for j in tree.columns), CONSTANT], dtype=object)[term],
            "coefficient": values[node, term],
            "low": np.append(tree.low, -np.inf)[term],
            "high": np.append(tree.high, np.inf)[term],
        }
    )


def curve_table(tree: Tree, summaries: NodeSummaries, depth: int) -> pd.DataFrame:
    survival = summaries.survival[: (tree.depth <= depth).sum()]
    node, point = np.nonzero(~np.isnan(survival))
    return pd.DataFrame(
        {"node": node + 1, "time": summaries.times[point], "survival": survival[node, point]}
    )


def _branches(tree: Tree, node: int, names: list[str], terms: list[str]) -> tuple[str, str]:
    """The conditions for going left and for going right."""
    slopes, cut = tree.coefficients[node], -tree.constant[node]
    used = sorted(np.flatnonzero(slopes), key=lambda column: slopes[column] != 1)
    if len(used) > 1:
        total = _sum(slopes[used], [terms[column] for column in used])
    elif tree.is_binary[used[0]] and "=" in names[used[0]]:
        return f"not {names[used[0]]}", names[used[0]]
    else:
        total = _term(names[used[0]])  # a lone covariate's caps cannot change its side
    return f"{total} < {_number(cut)}", f"{total} >= {_number(cut)}"


def _term(name: str, low: float = -np.inf, high: float = np.inf) -> str:
    term = name if _PLAIN_NAME.fullmatch(name) else f"[{name}]"
    if np.isfinite(low):
        term = f"max({term}, {_number(low)})"
    return f"min({term}, {_number(high)})" if np.isfinite(high) else term


def _sum(slopes: Floats, terms: list[str], constant: float = 0.0) -> str:
    parts = [
        (slope, term if abs(slope) == 1 else f"{_number(abs(slope))}*{term}")
        for slope, term in zip(slopes, terms, strict=True)
    ]
    if constant or not parts:
        parts.append((constant, _number(abs(constant))))
    (sign, first), *rest = parts
    return "-" * int(sign < 0) + first + "".join(f" {'-' if s < 0 else '+'} {t}" for s, t in rest)


def _number(value: float) -> str:
    """Every digit that the model holds, so that the rule as printed is the rule that predicts."""
    return repr(float(value) + 0.0).removesuffix(".0")
