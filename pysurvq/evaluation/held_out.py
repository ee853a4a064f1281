"""Models' predictions for the rows that they are scored on."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pysurvq._utils.arrays import Booleans, Integers
from pysurvq.analysis.censoring import observe
from pysurvq.analysis.rows import take
from pysurvq.data.outcomes import Outcome
from pysurvq.distributions import Distribution
from pysurvq.evaluation.scope import Request
from pysurvq.metrics.observed import Observed, has_curves

Key = tuple[str, int]  # a model's name and a split's position


@dataclass(frozen=True, eq=False)
class HeldOut:
    """A validation is a comparison with one split, which tests all the rows.

    Attributes
    ----------
    outcome : Outcome
        Of all the rows.
    tables : list
        The covariates that censoring may depend on, each with all the rows.
    splits : list of (train, test)
        The rows behind the null model, and the rows that are scored.
    predicted : dict
        By model and split, the distribution of the test rows. A fit that failed has none.
    """

    outcome: Outcome
    tables: list[Any]
    splits: list[tuple[Integers, Integers]]
    predicted: dict[Key, Distribution]

    def by_model(self) -> dict[str, list[Distribution]]:
        grouped: dict[str, list[Distribution]] = {}
        for (name, _), distribution in self.predicted.items():
            grouped.setdefault(name, []).append(distribution)
        return grouped

    def observe(self, request: Request, notes: list[str]) -> Observed:
        """One censoring model serves all splits, since a test set may end before the horizon."""
        observed = observe(
            self.outcome, request.cause, self.predicted.values(), self.tables, request.censoring
        )
        outside = np.setdiff1d(
            self.outcome.subject, self.outcome.subject[observed.outcome.weight > 0]
        )
        if len(outside):
            notes.append(
                f"{len(outside)} subject(s) are not scored: they are at risk only before or after "
                "the times for which the models predict."
            )
        single = [name for (name, _), d in self.predicted.items() if has_curves(d) and not d.causes]
        if request.cause is not None and single:
            notes.append(
                f"The curves of {', '.join(map(repr, dict.fromkeys(single)))} have no causes, and "
                "are scored as the incidence of this one. They overstate it if competing events "
                "were treated as censoring."
            )
        return observed

    def among(self, inside: Booleans) -> Self:
        """The same predictions, for a subgroup of the rows."""
        rows, position = np.flatnonzero(inside), np.cumsum(inside) - 1
        kept = [inside[test] for _, test in self.splits]
        return replace(
            self,
            outcome=self.outcome[rows],
            tables=[take(table, rows) for table in self.tables],
            splits=[(position[a[inside[a]]], position[b[inside[b]]]) for a, b in self.splits],
            predicted={
                (name, split): distribution[kept[split]]
                for (name, split), distribution in self.predicted.items()
                if kept[split].any()
            },
        )
