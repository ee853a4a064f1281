"""The groups of a contrast."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from pysurvq._utils.arrays import Integers
from pysurvq._utils.checks import check_same_index
from pysurvq.analysis.rows import Rows
from pysurvq.data.categories import check_levels
from pysurvq.explanation.means import Scenario

MAX_GROUPS = 20


@dataclass(frozen=True, eq=False)
class Grouping:
    """The rows of each group. The first is the reference; `position` is the column of `X`."""

    name: str
    labels: list[str]
    members: list[Integers]
    position: int | None

    @classmethod
    def of(cls, rows: Rows, by: Any, reference: Any) -> Self:
        position = rows.position(by, "by") if np.ndim(by) == 0 else None
        if position is None:
            check_same_index(X=rows.X, by=by)
            column = rows.keep(pd.Series(by), "by")
        else:
            column = rows.frame.iloc[:, position].rename(rows.names[position])
        categories = _categories(column)
        present = categories.remove_unused_categories().categories
        if len(present) < 2:
            raise ValueError(f"`by` is {present[0]!r} in every row. A contrast needs two groups.")
        reference = present[0] if reference is None else reference
        matches = [each for each in present if each == reference or str(each) == str(reference)]
        if not matches:
            raise ValueError(
                f"`reference` is {reference!r}, but no row is in that group. "
                f"Choose one of {', '.join(map(str, present))}."
            )
        order = [matches[0], *(each for each in categories.categories if each != matches[0])]
        codes = categories.reorder_categories(order).codes
        members = [np.flatnonzero(codes == code) for code in range(len(order))]
        name = "group" if column.name is None else str(column.name)
        return cls(name, [_label(each) for each in order], members, position)

    def as_observed(self) -> list[Scenario]:
        return [Scenario(members) for members in self.members]

    def given_to_all(self, rows: Rows) -> list[Scenario]:
        """Everyone with each group's value in turn."""
        if self.position is None:
            raise ValueError(
                "An adjusted contrast changes a covariate, so `by` must be the name of a column "
                "that the model uses."
            )
        column, everyone = rows.frame.iloc[:, self.position], np.arange(len(rows))
        return [
            Scenario(everyone if len(members) else members, self.position, column.iloc[members[:1]])
            for members in self.members
        ]


def _categories(column: pd.Series) -> pd.Categorical:
    if missing := int(column.isna().sum()):
        raise ValueError(f"`by` has {missing} missing value(s). Label or drop those rows.")
    categories = pd.Categorical(column)
    if (n_groups := len(categories.categories)) > MAX_GROUPS:
        raise ValueError(
            f"`by` has {n_groups} distinct values; the limit is {MAX_GROUPS}. Cut it into a few "
            "groups, or use quantile_effects() for a numeric variable."
        )
    if column.dtype != "category" and pd.api.types.is_string_dtype(column):
        check_levels("by", list(categories.categories), n_rows=len(column), declared=False)
    return categories


def _label(value: Any) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value)
