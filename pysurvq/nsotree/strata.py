"""Strata: one variable of the covariates that picks a baseline hazard and is not in the score."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pysurvq._utils.arrays import Floats, Integers
from pysurvq._utils.checks import check_count
from pysurvq.data.covariates import Encoding
from pysurvq.data.outcomes import Outcome
from pysurvq.nonparametric.curves import StepCurve, baseline_hazard


@dataclass(frozen=True, eq=False)
class Strata:
    """The variable's name, its columns in the matrix and its values in training, in order."""

    name: str
    columns: Integers
    values: Floats

    @classmethod
    def learn(cls, setting: Any, encoding: Encoding, matrix: Floats) -> Self:
        if setting is None:
            return cls("", np.empty(0, dtype=np.intp), np.zeros(1))
        name = _variable(setting, encoding.variables)
        columns = np.array(encoding.terms[name], dtype=np.intp)
        values = np.unique(_labels(matrix, columns))
        if len(values) > len(matrix) / 2:
            raise ValueError(
                f"`strata` column {name!r} has {len(values)} distinct values in {len(matrix)} "
                "rows, which leaves too few to compare within each. Group its values."
            )
        return cls(name, columns, values)

    def labels(self, matrix: Floats) -> Floats:
        return _labels(matrix, self.columns)

    def __call__(self, matrix: Floats) -> Integers:
        """Each row's stratum, numbered from 0."""
        labels = self.labels(matrix)
        stratum = np.searchsorted(self.values[:-1], labels)
        if len(unseen := labels[self.values[stratum] != labels]):
            raise ValueError(
                f"Column {self.name!r} has the stratum {unseen[0]:.15g}, which was not seen in "
                "training and so has no baseline hazard. Drop or recode those rows."
            )
        return stratum


def baselines(outcome: Outcome, log_risk: Floats, stratum: Integers, ties: str) -> list[StepCurve]:
    """Each stratum's cumulative hazard, with steps at its events and its end of follow-up only."""
    curves = []
    for rows in np.split(np.argsort(stratum, kind="stable"), np.cumsum(np.bincount(stratum))[:-1]):
        curve = baseline_hazard(outcome[rows], log_risk[rows], ties=ties)
        kept = np.append(np.diff(curve.values, prepend=0)[:-1] > 0, True)
        curves.append(StepCurve(curve.times[kept], curve.values[kept], 0.0))
    return curves


def _variable(setting: Any, variables: tuple[str, ...]) -> str:
    if isinstance(setting, str) and setting in variables:
        return setting
    if isinstance(setting, int | np.integer) and check_count(setting, "strata", 0) < len(variables):
        return variables[setting]
    raise ValueError(
        f"`strata` must be the name or position of one column of `X`, not {setting!r}. "
        "To stratify by several variables, combine them into one column."
    )


def _labels(matrix: Floats, columns: Integers) -> Floats:
    """A numeric variable's own values, or the position of a category's level."""
    return matrix[:, columns] @ np.arange(1.0, len(columns) + 1)
