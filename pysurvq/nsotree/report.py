"""Everything that the text and the drawing of one tree are made from."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pysurvq.nonparametric.curves import StepCurve
from pysurvq.nsotree.rules import NEW, TRAINING, rule_table
from pysurvq.nsotree.summaries import Extent, Summaries
from pysurvq.nsotree.tree import Tree
from pysurvq.nsotree.wording import Wording


@dataclass(frozen=True, eq=False)
class Report:
    """A tree, with what happened to some patients in it. Files of format 1 have no `extent`."""

    wording: Wording
    summaries: Summaries
    is_training: bool
    extent: Extent | None
    baselines: Sequence[StepCurve]
    strata: Sequence[str]
    start: float
    cause: Any
    agreement: Mapping[str, float] | None
    imputation: str

    @property
    def tree(self) -> Tree:
        return self.wording.tree

    @cached_property
    def rules(self) -> pd.DataFrame:
        return rule_table(self.wording, self.summaries, TRAINING if self.is_training else NEW)

    @cached_property
    def has_groups(self) -> bool:
        """Whether the leaves differ only in their constants, so that each is a risk group."""
        return not np.ptp(self.tree.coefficients[self.tree.is_leaf], axis=0).any()

    def notes(self) -> Iterator[str]:
        if len(self.tree) == 1 and len(self.tree.columns):
            yield (
                "No split earned its place, so one Cox score serves every patient. For a small "
                'tree of risk groups, set leaves="constant" and max_leaves.'
            )
        elif not self.has_groups:
            yield (
                "A split marks where the slopes of the score change, so its two sides may survive "
                "equally long. Counts and curves are descriptive."
                if self.is_training
                else "A split marks where the slopes of the score change."
            )
        elif len(self.tree) > 1 and self.is_training:
            yield "The log-rank tests are descriptive: the splits were fitted to these patients."
        if self.agreement is not None:
            yield (
                "Routing is soft, so this tree only approximates the predictions: their log "
                f"hazards had a correlation of {self.agreement['correlation']:.3f} in training."
            )
        if self.imputation:
            yield self.imputation

    def counts(self, entry: int) -> str:
        """`312 patients, in 1945 rows, 140 events`."""
        summaries = self.summaries
        patients, rows = summaries.patients[entry], summaries.rows[entry]
        in_rows = f", in {rows} rows" if rows > patients else ""
        return (
            f"{counted(patients, 'patient')}{in_rows}, {counted(summaries.events[entry], 'event')}"
        )

    def test(self, node: int) -> str:
        """A split's log-rank test. It says nothing of a split that only changes slopes."""
        statistic, p_value = self.rules.loc[node, ["logrank", "p_value"]]
        if not self.has_groups or np.isnan(statistic):
            return ""
        return f"log-rank {statistic:.1f}, " + (
            "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"
        )


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def short(value: float, digits: int = 4) -> str:
    """A time or a value to a few significant digits, never in powers of ten."""
    return np.format_float_positional(value + 0.0, digits, fractional=False, trim="-")
