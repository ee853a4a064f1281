"""The tree as tables."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from pysurvq.nsotree.summaries import Summaries
from pysurvq.nsotree.tree import Tree
from pysurvq.nsotree.wording import Wording

TRAINING, NEW = "training (descriptive)", "new"
CONSTANT = "(constant)"


def rule_table(wording: Wording, summaries: Summaries, data: str) -> pd.DataFrame:
    tree, nodes = wording.tree, slice(len(wording.tree))
    condition, split, log_hazard = np.full((3, len(tree)), None)
    condition[0] = "all patients"
    for node, left in enumerate(tree.left):
        if left:
            condition[left], condition[left + 1] = wording.conditions(node)
            split[node] = condition[left + 1]
        else:
            log_hazard[node] = wording.score(node)
    return pd.DataFrame(
        {
            "node": np.arange(1, len(tree) + 1),
            "parent": tree.parent + 1,
            "depth": tree.depth,
            "leaves": tree.total_below(tree.is_leaf),
            "condition": condition,
            "patients": summaries.patients[nodes],
            "rows": summaries.rows[nodes],
            "events": summaries.events[nodes],
            "median": summaries.median[nodes],
            "split": split,
            "logrank": summaries.logrank[nodes],
            "p_value": chdtrc(1, summaries.logrank[nodes]),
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


def curve_table(tree: Tree, summaries: Summaries, depth: int, *, has_causes: bool) -> pd.DataFrame:
    sizes = np.diff(summaries.curve_starts)[: (tree.depth <= depth).sum()]
    times, survival = summaries.times[: sizes.sum()], summaries.survival[: sizes.sum()]
    values = {"incidence": 1 - survival} if has_causes else {"survival": survival}
    return pd.DataFrame(
        {"node": np.repeat(np.arange(len(sizes)) + 1, sizes), "time": times} | values
    )
