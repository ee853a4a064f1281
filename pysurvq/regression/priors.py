"""What is believed of each kind of term before any data."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pysurvq._utils.arrays import Booleans, Floats, Integers
from pysurvq.data.covariates import Encoding
from pysurvq.regression.terms import TermKind, Terms

# The prior variances that a term may have, from one that does nothing to one that is not shrunk.
_VARIANCES = np.array([0.005, 0.05, 0.1, 0.2, 0.4, 0.8, 1.6, 4.0]) ** 2

# How many earlier terms of each kind are imagined to have had each variance. Weight on the left
# protects a small cohort from noise, and weight on the right lets a real effect through sooner.
# A row's total is the number of real terms that it takes to overrule it.
_UNSHRUNK = (0, 0, 0, 0, 0, 0, 0, 1)
_COUNTS = {
    TermKind.SLOPE: _UNSHRUNK,
    TermKind.BEND: (0, 0, 3, 3, 3, 3, 3, 3),
    TermKind.INTERCEPT: _UNSHRUNK,
    TermKind.RIDGE: (0, 0, 0, 1, 1, 0, 0, 0),
    TermKind.LINEAR: (0, 1, 6, 16, 8, 2, 0.6, 0.15),
    TermKind.CURVE: (18, 3, 3, 3, 2, 1, 0.3, 0.06),
    TermKind.THRESHOLD: (300, 0, 0, 1, 1, 1, 0.3, 0),
    TermKind.PAIR: (180, 6, 3, 1.5, 1, 0.3, 0.1, 0.03),
    TermKind.SPREAD: (18, 6, 3, 1, 0.1, 0, 0, 0),
    TermKind.VARYING: (30, 0, 1, 1, 1, 0.3, 0, 0),
    TermKind.FRAILTY: (0, 0, 0, 0, 9, 1, 0.1, 0),
}
# Each category of many levels learns its own mixture, from this weak start.
_OF_LEVELS, _MANY_LEVELS = (0.7, 0.7, 1, 1, 0.5, 0.15, 0.05, 0.01), 6
# Past this many columns, the rest are expected to do nothing.
_USUAL_COLUMNS = 20


@dataclass(frozen=True, eq=False)
class Columns:
    """For each column, the variable that it belongs to and whether it is left unshrunk."""

    variable: Integers
    unpenalized: Booleans
    shrinkage: float = 1.0  # divides the prior variances of the covariates' terms

    @classmethod
    def of(cls, encoding: Encoding, unpenalized: Any, shrinkage: float) -> Self:
        variable = np.zeros(len(encoding.columns), dtype=np.intp)
        for number, columns in enumerate(encoding.terms.values()):
            variable[columns] = number
        is_named = np.isin(np.arange(len(variable)), encoding.columns_of(unpenalized))
        return cls(variable, is_named, shrinkage)


@dataclass(frozen=True, eq=False)
class Priors:
    """Coefficients share the variance of their `term`, and terms the mixture of their `family`."""

    term: Integers  # of each coefficient
    family: Integers  # of each term
    counts: Floats  # (families, variances)
    variances: Floats  # (terms, variances)
    is_flexible: Booleans  # of each term: whether it is a covariate's, and more than linear

    @classmethod
    def of(cls, terms: Terms, columns: Columns, n_graded: int) -> Self:
        """A candidate that was screened out counts as a term that does nothing."""
        n_columns, kinds = len(columns.variable), list(_COUNTS)
        counts = np.array([*_COUNTS.values(), _UNSHRUNK], dtype=np.float64)
        candidates = {
            TermKind.LINEAR: n_columns,
            TermKind.CURVE: n_graded,
            TermKind.PAIR: n_columns * (n_columns - 1) // 2,
            TermKind.SPREAD: n_columns,
            TermKind.VARYING: n_columns,
        }
        linear = counts[kinds.index(TermKind.LINEAR)]
        n_variables = len(np.unique(columns.variable[terms.linear]))
        linear[0] += max(0, n_variables / _USUAL_COLUMNS - 1) * linear.sum()
        for kind, number in candidates.items():
            counts[kinds.index(kind), 0] += number - terms.shapes[kind][0]
        counts[kinds.index(TermKind.THRESHOLD), 0] *= max(1, n_graded / 5)

        term, family = np.empty(terms.size, dtype=np.intp), np.empty(0, dtype=np.intp)
        for number, kind in enumerate(kinds):
            n_terms, size = terms.shapes[kind]
            term[terms.blocks[kind]] = len(family) + np.arange(n_terms).repeat(size)
            family = np.append(family, np.full(n_terms, number))
        of_column = np.zeros(n_columns, dtype=np.intp)
        of_column[terms.linear] = term[terms.blocks[TermKind.LINEAR]]
        term[terms.blocks[TermKind.SKEW]] = of_column[terms.curved]

        variable = columns.variable[terms.linear]
        for category in np.flatnonzero(np.bincount(variable) >= _MANY_LEVELS):
            family[of_column[terms.linear[variable == category]]] = len(counts)
            counts = np.vstack([counts, _OF_LEVELS])
        family[of_column[columns.unpenalized]] = len(kinds)
        linear_family = kinds.index(TermKind.LINEAR)
        is_linear = (family == linear_family) | (family > len(kinds))
        is_flexible = np.isin(family, [kinds.index(kind) for kind in terms.columns]) & ~is_linear
        shrinkage = np.where(is_linear | is_flexible, columns.shrinkage, 1)
        return cls(term, family, counts, _VARIANCES / shrinkage[:, None], is_flexible)
