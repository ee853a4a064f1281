"""Strata: variables whose values pick a baseline hazard, and that are not in the score."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pysurvq._utils.arrays import Floats, Integers
from pysurvq._utils.checks import check_count
from pysurvq.data.covariates import Encoding
from pysurvq.data.outcomes import Outcome
from pysurvq.nonparametric.curves import StepCurve, cox_baselines


@dataclass(frozen=True, eq=False)
class Strata:
    """Each variable's columns in the matrix, and a row of `values` for each stratum, in order.

    A value is a numeric variable's own, or the position of a level's column, counted from 1.
    """

    variables: dict[str, list[int]]
    levels: dict[str, tuple[str, ...]]
    values: Floats

    @classmethod
    def of(cls, names: Sequence[str], encoding: Encoding, values: Floats) -> Self:
        levels = {name: encoding.levels[name] for name in names if name in encoding.levels}
        return cls({name: encoding.terms[name] for name in names}, levels, values)

    @classmethod
    def learn(cls, setting: Any, encoding: Encoding, matrix: Floats) -> Self:
        names = [_variable(choice, encoding) for choice in as_list(setting)]
        if gaps := [name for name in names if name in encoding.imputed]:
            raise ValueError(
                f"`strata` column {gaps[0]!r} has missing values, and a stratum is never imputed. "
                "Drop those rows, or give them a stratum of their own."
            )
        variables = {name: encoding.terms[name] for name in names}
        return cls.of(names, encoding, _distinct(_labels(matrix, variables))[0])

    def check_sizes(self, n_patients: float) -> None:
        if len(self.values) > n_patients / 2:
            raise ValueError(
                f"`strata` {_named(self.variables)} has {len(self.values)} distinct values in "
                f"{n_patients:.0f} rows, which leaves too few to compare within each. Group its "
                "values."
            )

    @property
    def columns(self) -> Integers:
        return np.array([j for part in self.variables.values() for j in part], dtype=np.intp)

    def codes(self, matrix: Floats) -> Integers:
        """A number for each row that the rows of one stratum share, known or not."""
        return _distinct(_labels(matrix, self.variables))[1]

    def __call__(self, matrix: Floats) -> Integers:
        """Each row's stratum, numbered from 0."""
        values, codes = _distinct(np.vstack([self.values, _labels(matrix, self.variables)]))
        if len(unseen := np.delete(values, codes[: len(self.values)], axis=0)):
            stratum = self._in_words(unseen[0])
            stratum = stratum if len(self.variables) > 1 else stratum.rpartition("=")[2]
            raise ValueError(
                f"The {_named(self.variables)} has the stratum {stratum}, which was not seen in "
                "training and so has no baseline hazard. Drop or recode those rows."
            )
        return codes[len(self.values) :]

    @property
    def names(self) -> list[str]:
        """Each stratum in words: `site=2, sex=male`."""
        return [self._in_words(row) for row in self.values]

    def _in_words(self, values: Floats) -> str:
        parts = []
        for (name, columns), value in zip(self.variables.items(), values, strict=True):
            levels = self.levels.get(name)
            word = levels[round(value) - len(columns) - 1] if levels else f"{value:.15g}"
            parts.append(f"{name}={word}")
        return ", ".join(parts)


def as_list(setting: Any) -> list[Any]:
    """The names or positions in the setting `strata`, which may be one alone."""
    return [] if setting is None else np.ravel(np.array(setting, dtype=object)).tolist()


def baselines(outcome: Outcome, log_risk: Floats, stratum: Integers, ties: str) -> list[StepCurve]:
    """Each stratum's cumulative hazard, with steps at its events and its end of follow-up only."""
    curves = []
    for curve in cox_baselines(outcome, log_risk, stratum, ties):
        kept = np.append(np.diff(curve.values, prepend=0)[:-1] > 0, True)
        curves.append(StepCurve(curve.times[kept], curve.values[kept], 0.0))
    return curves


def _variable(choice: Any, encoding: Encoding) -> str:
    names = encoding.variables
    if isinstance(choice, int | np.integer) and check_count(choice, "strata", 0) < len(names):
        choice = names[choice]
    if isinstance(choice, str) and choice in encoding.terms:
        return choice
    raise ValueError(
        f"`strata` must be the name or position of a column of `X`, or a list of them, but has "
        f"{choice!r}."
    )


def _labels(matrix: Floats, variables: dict[str, list[int]]) -> Floats:
    labels = np.empty((len(matrix), len(variables)))
    for label, columns in zip(labels.T, variables.values(), strict=True):
        label[:] = matrix[:, columns] @ np.arange(1.0, len(columns) + 1)
    return labels


def _distinct(labels: Floats) -> tuple[Floats, Integers]:
    """The distinct rows in order, and which of them each row is."""
    first, codes = np.zeros(1, dtype=np.intp), np.zeros(len(labels), dtype=np.intp)
    for column in labels.T:
        keys = codes * len(labels) + np.unique(column, return_inverse=True)[1]
        _, first, codes = np.unique(keys, return_index=True, return_inverse=True)
    return labels[first[: len(labels)]], codes


def _named(variables: dict[str, list[int]]) -> str:
    names = ", ".join(map(repr, variables))
    return f"column {names}" if len(variables) == 1 else f"combination of {names}"
