"""The variables of training: what they are, and how to read them from a table."""

from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd

from pysurvq._utils.arrays import Booleans, Floats
from pysurvq.data import columns as read
from pysurvq.data.categories import learn_levels
from pysurvq.data.columns import listed
from pysurvq.data.frames import FormulaTerms, as_category, as_frame, has_names, in_position

MAX_COLUMNS = 100_000


@dataclass(frozen=True, eq=False)
class Variables:
    """The variables of training.

    Attributes
    ----------
    variables : tuple of str
        The names of the columns of `X`: x0, x1 and so on if it had none.
    levels : dict
        The levels of each category.
    named : bool
        Whether `X` had names, so that new data are matched by them.
    ordered : tuple of str
        The categories whose levels have an order.
    formula : FormulaTerms or None
        For a fit from R, which variables make up each computed term.
    """

    variables: tuple[str, ...]
    levels: dict[str, tuple[str, ...]]
    named: bool
    ordered: tuple[str, ...] = ()
    formula: FormulaTerms | None = None

    @property
    def categories(self) -> dict[str, tuple[str, ...]]:
        """The levels of the variables that are categories, in the order of the variables."""
        return {name: self.levels[name] for name in self.variables if name in self.levels}

    def select(self, X: Any, owner: str = "the model") -> pd.DataFrame:
        """The variables of training, uncoded and in their order.

        Parameters
        ----------
        X : data frame or array-like
            Covariates. For a fit from R they may also be the columns of its `model.matrix()`.
        owner : str, default "the model"
            The model's name, for an error.

        Returns
        -------
        pandas.DataFrame
            A column for each of `variables`.
        """
        frame = as_frame(X)
        by_name = self.named and has_names(frame)
        if self.formula and self.categories:
            coded = read.model_matrix_names(self.variables, self.levels)
            if by_name and set(coded).issubset(frame.columns):
                frame = read.by_name(frame, coded)
                return read.from_model_matrix(frame, self.categories)
            if not by_name and not read.not_plain_numbers(frame):
                frame = read.by_position(frame, len(coded), owner).set_axis(coded, axis=1)
                return read.from_model_matrix(frame, self.categories)
        if by_name:
            return read.by_name(frame, self.variables)
        return read.by_position(frame, len(self.variables), owner)

    @classmethod
    def _of(cls, frame: pd.DataFrame) -> Self:
        if frame.shape[1] > MAX_COLUMNS:
            raise ValueError(
                f"`X` has {frame.shape[1]} columns; the limit is {MAX_COLUMNS}. Screen them first."
            )
        named, formula = has_names(frame), frame.attrs.get("formula")
        formula = formula if isinstance(formula, FormulaTerms) else None
        frame = frame if named else in_position(frame)
        variables = tuple(str(label) if named else f"x{label}" for label in frame.columns)
        read.refuse_repeated(variables, variables)
        others = {variables[j]: frame.iloc[:, j] for j in read.not_plain_numbers(frame)}
        categories = {
            name: as_category(column)
            for name, column in others.items()
            if not read.is_numeric(column)
        }
        # R has learned its levels from all the rows, and a fold keeps those that it lacks.
        levels = {
            name: tuple(column.cat.categories)
            if formula and isinstance(column.dtype, pd.CategoricalDtype)
            else learn_levels(name, column)
            for name, column in categories.items()
        }
        ordered = tuple(name for name in levels if getattr(categories[name].dtype, "ordered", 0))
        return cls(variables, levels, named, ordered, formula)

    @cached_property
    def _variables_of(self) -> dict[str, list[int]]:
        """The positions of each term's variables."""
        computed = self.formula.columns if self.formula else {}
        term_of = {name: term for term, names in computed.items() for name in names}
        terms: dict[str, list[int]] = {}
        for position, name in enumerate(self.variables):
            terms.setdefault(term_of.get(name, name), []).append(position)
        return terms

    @cached_property
    def _is_plain(self) -> Booleans:
        """Which variables are numbers as the user gave them: no category, and no term of R's."""
        computed = self.formula.columns.values() if self.formula else ()
        others = set(self.levels).union(*computed)
        return np.array([name not in others for name in self.variables], dtype=bool)

    def _terms_named(self, name: Any, setting: str) -> list[str]:
        is_position = isinstance(name, Integral) and not isinstance(name, bool)
        if is_position and not self.formula and 0 <= name < len(self.variables):
            return [self.variables[name]]
        sources = self.formula.sources if self.formula else {}
        terms = list(self._variables_of)
        found = [term for term in terms if name in (term, sources.get(term))]
        if not found and self.formula and isinstance(name, str):
            found = [term for term in terms if _spelling(term) == _spelling(name)]
        if not found:
            close = get_close_matches(str(name), terms, n=1)
            raise ValueError(
                f"`{setting}` names {name!r}, which is not among the model's covariates: "
                f"{listed(terms) or 'it has none'}."
                + (f" Did you mean {close[0]!r}?" if close else "")
            )
        return found

    def _read(self, frame: pd.DataFrame) -> Floats:
        """(n, n_variables): numbers, the positions of levels, and NaN for gaps."""
        is_number = np.array([name not in self.levels for name in self.variables], dtype=bool)
        is_number[read.not_plain_numbers(frame)] = False
        if is_number.all():
            values = np.array(frame.to_numpy(np.float64, na_value=np.nan), order="C")
        else:
            values = np.zeros(frame.shape)
            # Plain numbers go in one step, so that a category beside 5,000 genes costs little.
            values[:, is_number] = frame.iloc[:, is_number].to_numpy(np.float64, na_value=np.nan)
        # R's NA is a signalling NaN, on which numpy warns.
        values[np.isnan(values)] = np.nan
        for j in np.flatnonzero(~is_number).tolist():
            name, column = self.variables[j], frame.iloc[:, j]
            if name in self.levels:
                codes = read.read_levels(name, column, self.levels[name])
                values[:, j] = np.where(codes < 0, np.nan, codes)
            else:
                values[:, j] = read.read_numbers(name, column)
        return values

    def _by_term(self, flags: Booleans, terms: Any) -> Booleans:
        """(n, len(terms)): whether any of each term's variables is flagged."""
        members = [self._variables_of[term] for term in terms]
        starts = np.cumsum([0, *map(len, members[:-1])])
        return np.logical_or.reduceat(flags[:, np.concatenate(members)], starts, axis=1)

    def _count_by_term(self, flags: Booleans) -> dict[str, int]:
        counts = self._by_term(flags, self._variables_of).sum(axis=0).tolist()
        return {term: n for term, n in zip(self._variables_of, counts, strict=True) if n}


def _spelling(term: str) -> list[str]:
    """An R term without its spaces and backticks, or the order of an interaction's parts."""
    return sorted("".join(term.replace("`", "").split()).split(":"))
