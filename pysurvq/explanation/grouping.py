"""The groups of a contrast, and resampling of the subjects within them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from pysurvq._utils.arrays import Floats, Integers
from pysurvq.analysis.inputs import Rows
from pysurvq.data.categories import check_levels
from pysurvq.data.splits import group_codes

MAX_GROUPS = 20


@dataclass(frozen=True, eq=False)
class Grouping:
    """Each row's position among `labels`, of which the first is the reference, and its subject."""

    name: str
    labels: list[str]
    group: Integers
    subject: Integers
    weight: Floats

    @classmethod
    def of(cls, rows: Rows, by: Any, reference: Any, groups: Any) -> Self:
        if np.ndim(by) == 0:
            position = rows.position(by, "by")
            column = rows.frame.iloc[:, position].rename(rows.names[position])
        else:
            rows.check_length(len(by), "by")
            column = pd.Series(by)[rows.kept]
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
        subject = group_codes(group_codes(groups, len(rows.kept))[rows.kept], len(rows))
        group = categories.reorder_categories(order).codes.astype(np.intp)
        name = "group" if column.name is None else str(column.name)
        return cls(name, [_label(each) for each in order], group, subject, rows.weight)

    @cached_property
    def n_rows(self) -> Integers:
        return np.bincount(self.group, minlength=len(self.labels))

    @cached_property
    def n_subjects(self) -> Integers:
        return np.array(
            [len(np.unique(self.subject[self.group == g])) for g in range(len(self.labels))]
        )

    def means(self, values: Floats, copies: Integers | int = 1) -> Floats:
        """Each group's mean of the (n, k) values, when each row counts `copies` times."""
        weight, n_groups = self.weight * copies, len(self.labels)
        sums = np.array([np.bincount(self.group, weight * each, n_groups) for each in values.T])
        with np.errstate(invalid="ignore"):
            return np.transpose(sums / np.bincount(self.group, weight, n_groups))

    def resample(self, seed: int) -> Integers:
        """How often each row is drawn when subjects are drawn with replacement."""
        rng = np.random.default_rng(seed)
        drawn = np.concatenate([rng.choice(pool, len(pool)) for pool in self._pools])
        return np.bincount(drawn, minlength=len(drawn))[self.subject]

    @cached_property
    def _pools(self) -> list[Integers]:
        """Subjects are drawn within their group, so none empties, unless some span groups."""
        group = np.empty(self.subject.max() + 1, dtype=np.intp)
        group[self.subject] = self.group
        if (group[self.subject] != self.group).any():
            return [np.arange(len(group))]
        return [np.flatnonzero(group == each) for each in np.unique(group)]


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
