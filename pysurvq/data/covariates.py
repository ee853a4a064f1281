"""From users' arrays and data frames to a numeric matrix, with the coding of training."""

import warnings
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from itertools import compress
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd

from pysurvq._utils.arrays import Booleans, Floats, Integers, row_chunks
from pysurvq._utils.checks import check_choice
from pysurvq.data import columns as read
from pysurvq.data.categories import indicator_name, learn_levels
from pysurvq.data.columns import listed
from pysurvq.data.frames import FormulaTerms, as_frame, has_names, in_position
from pysurvq.data.missing import N_COMPLETIONS, Imputation, shared_gaps
from pysurvq.data.outcomes import Outcome
from pysurvq.data.ranges import ExtrapolationWarning, ranges_of, warn_far_values

__all__ = ["MAX_COLUMNS", "Encoding", "ExtrapolationWarning", "as_frame", "imputes"]

MAX_COLUMNS = 100_000


def imputes(missing: Any) -> bool:
    """Check the setting `missing`, and say whether it asks for imputation."""
    check_choice(missing, "missing", ("error", "impute"))
    return bool(missing == "impute")


@dataclass(frozen=True, eq=False)
class Encoding:
    """The variables of training, and how they become the columns of a model's matrix.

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
    every_level : bool
        Whether a category of three or more levels has an indicator for its first level too. A
        model that shrinks needs that, or it would pull the first level to the others.
    formula : FormulaTerms or None
        For a fit from R, which variables make up each computed term.
    ranges : (2, n_variables) array or None
        The smallest and largest value of each numeric variable, and NaN for the others.
    imputation : Imputation or None
        With `missing="impute"`, the model of the covariates.
    imputed : tuple of str
        The terms that had missing values in training.
    indicators : tuple of tuples of str
        For each indicator of missing values, the terms that share it.
    """

    variables: tuple[str, ...]
    levels: dict[str, tuple[str, ...]]
    named: bool
    ordered: tuple[str, ...] = ()
    every_level: bool = False
    formula: FormulaTerms | None = None
    ranges: Floats | None = None
    imputation: Imputation | None = None
    imputed: tuple[str, ...] = ()
    indicators: tuple[tuple[str, ...], ...] = ()

    @classmethod
    def learn(
        cls,
        X: Any,
        *,
        every_level: bool = False,
        impute: bool = False,
        outcome: Outcome | None = None,
    ) -> Self:
        """Learn the coding from the training covariates.

        Parameters
        ----------
        X : data frame or array-like
            The training covariates.
        every_level : bool, default False
            Whether a category of three or more levels gets an indicator for its first level too.
        impute : bool, default False
            Whether to learn how to impute missing values, which are otherwise refused.
        outcome : Outcome, optional
            Lends the rows' weights to the imputation, which reads nothing else of it.

        Returns
        -------
        Encoding
            The coding.
        """
        frame = as_frame(X)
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
        categories = {name: others[name] for name in others if not read.is_numeric(others[name])}
        # R has learned its levels from all the rows, and a fold keeps those that it lacks.
        levels = {
            name: tuple(column.cat.categories)
            if formula and isinstance(column.dtype, pd.CategoricalDtype)
            else learn_levels(name, column)
            for name, column in categories.items()
        }
        ordered = tuple(name for name in levels if getattr(categories[name].dtype, "ordered", 0))
        encoding = cls(variables, levels, named, ordered, every_level, formula)
        values = encoding._read(frame)
        encoding = replace(encoding, ranges=np.where(encoding._is_plain, ranges_of(values), np.nan))
        return encoding._with_imputation(values, outcome) if impute and variables else encoding

    @property
    def columns(self) -> list[str]:
        """The name of each column of the matrix: `age`, `sex=male`, `missing(albumin)`."""
        coded = [
            name if level is None else indicator_name(name, level)
            for name in self.variables
            for level in (self.indicated(name) if name in self.levels else [None])
        ]
        return coded + [_indicator_name(terms) for terms in self.indicators]

    @cached_property
    def terms(self) -> dict[str, list[int]]:
        """The columns of the matrix that make up each variable, or each term of an R formula."""
        starts = _starts(self._widths)
        terms = {
            term: [column for j in members for column in range(starts[j], starts[j + 1])]
            for term, members in self._variables_of.items()
        }
        return terms | {
            _indicator_name(shared): [starts[-1] + k] for k, shared in enumerate(self.indicators)
        }

    def indicated(self, name: str) -> tuple[str, ...]:
        """The level behind each of a category's columns.

        Parameters
        ----------
        name : str
            The category.

        Returns
        -------
        tuple of str
            Every level, or all but the first.
        """
        levels = self.levels[name]
        return levels if self.every_level and len(levels) > 2 else levels[1:]

    def columns_of(self, names: Any, setting: str = "unpenalized") -> Integers:
        """The columns of the matrix that a setting names.

        Parameters
        ----------
        names : str, int, sequence of these, or None
            Variables, terms of an R formula, or positions in `X`. In R a variable also stands for
            the terms that are computed from it alone, such as `factor(trt)` or `ns(age, 3)`.
        setting : str, default "unpenalized"
            The setting's name, for an error.

        Returns
        -------
        array of int
            The columns, sorted.
        """
        names = [] if names is None else [names] if np.ndim(names) == 0 else names
        terms = [term for name in names for term in self._terms_named(name, setting)]
        return np.unique([j for term in terms for j in self.terms[term]]).astype(np.intp)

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
        if self.formula and self.levels:
            coded = read.model_matrix_names(self.variables, self.levels)
            if by_name and set(coded).issubset(frame.columns):
                frame = read.by_name(frame, coded)
                return read.from_model_matrix(frame, self.levels)
            if not by_name and not read.not_plain_numbers(frame):
                frame = read.by_position(frame, len(coded), owner).set_axis(coded, axis=1)
                return read.from_model_matrix(frame, self.levels)
        if by_name:
            return read.by_name(frame, self.variables)
        return read.by_position(frame, len(self.variables), owner)

    def transform(self, X: Any, owner: str = "the model") -> Floats:
        """Code covariates, with the expected value in place of any that is missing.

        Parameters
        ----------
        X : data frame or array-like
            Covariates.
        owner : str, default "the model"
            The model's name, for an error.

        Returns
        -------
        (n, n_columns) array
            A new row-major matrix that shares no memory with `X`.
        """
        values = self._checked(X, owner)
        if self.imputation is None:
            return self._expand(values, self._widths)
        is_gap, matrix = np.isnan(values), self._expand(values, self._all_widths)
        self.imputation.fill(matrix)
        return np.hstack([matrix[:, self._is_kept], self._indicate(is_gap)])

    def completions(self, X: Any, owner: str = "the model") -> tuple[Floats, Integers]:
        """Code covariates, with several plausible values in place of any that is missing.

        Parameters
        ----------
        X : data frame or array-like
            Covariates.
        owner : str, default "the model"
            The model's name, for an error.

        Returns
        -------
        matrix : (m, n_columns) array
            A complete row once, and an incomplete row 16 times running.
        patient : (m,) array of int
            The row of `X` behind each row of the matrix.
        """
        values = self._checked(X, owner)
        if self.imputation is None:
            return self._expand(values, self._widths), np.arange(len(values))
        is_gap, coded = np.isnan(values), self._expand(values, self._all_widths)
        is_incomplete = is_gap.any(axis=1)
        patient = np.repeat(np.arange(len(values)), np.where(is_incomplete, N_COMPLETIONS, 1))
        matrix = np.hstack([coded[:, self._is_kept], self._indicate(is_gap)])[patient]
        incomplete = np.flatnonzero(is_incomplete)
        for chunk in row_chunks(len(incomplete), N_COMPLETIONS * coded.shape[1]):
            places = np.searchsorted(patient, incomplete[chunk])[:, None] + np.arange(N_COMPLETIONS)
            completed = self.imputation.completions(coded[incomplete[chunk]])
            matrix[places, : self._is_kept.sum()] = completed[:, :, self._is_kept]
        return matrix, patient

    def imputation_note(self) -> str:
        """What a reader of a model's rules needs to know about missing values.

        Returns
        -------
        str
            A few sentences, or none if the model refuses missing values.
        """
        if self.imputation is None:
            return ""
        note = (
            "A missing value is predicted from the other covariates. A score or leaf uses the "
            "expected value (for a category, each level's probability), and a predicted curve "
            f"is the average over {N_COMPLETIONS} plausible values."
        )
        if self.imputed:
            note += f" Missing in training: {listed(self.imputed, quote=False)}."
        if self.indicators:
            note += " missing(x) is 1 if x is missing; for several, it is the share that are."
        return note

    def export(self) -> dict[str, Any]:
        """The keys that a saved model's header has for its covariates.

        Returns
        -------
        dict
            Plain values and arrays, as docs/saved-format.md lists them.
        """
        formula, imputation = self.formula, self.imputation
        return {
            "variables": self.variables,
            # Pairs, since a user's name is no safe key of the header.
            "levels": list(self.levels.items()),
            "named": self.named,
            "ordered": self.ordered,
            "every_level": self.every_level,
            "formula": formula
            and {
                "columns": list(formula.columns.items()),
                "sources": list(formula.sources.items()),
            },
            "ranges": self.ranges,
            "imputation": imputation and imputation.export(),
            "imputed": self.imputed,
            "indicators": self.indicators,
        }

    @classmethod
    def restore(cls, header: dict[str, Any]) -> Self:
        """Rebuild the coding of a saved model.

        Parameters
        ----------
        header : dict
            Holds the keys of `export`.

        Returns
        -------
        Encoding
            The coding.
        """
        formula, imputation = header["formula"], header["imputation"]
        return cls(
            tuple(header["variables"]),
            _tuples(header["levels"]),
            header["named"],
            tuple(header["ordered"]),
            header["every_level"],
            formula and FormulaTerms(_tuples(formula["columns"]), dict(formula["sources"])),
            header["ranges"],
            imputation and Imputation.restore(imputation),
            tuple(header["imputed"]),
            tuple(map(tuple, header["indicators"])),
        )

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

    @cached_property
    def _widths(self) -> list[int]:
        return [len(self.indicated(name)) if name in self.levels else 1 for name in self.variables]

    @cached_property
    def _all_widths(self) -> list[int]:
        """The imputation sees an indicator for every level, so that it favours none."""
        return [len(self.levels[name]) if name in self.levels else 1 for name in self.variables]

    @cached_property
    def _is_kept(self) -> Booleans:
        """Which of the imputation's columns the model has."""
        pairs = zip(self._widths, self._all_widths, strict=True)
        return np.array([k >= full - width for width, full in pairs for k in range(full)])

    def _terms_named(self, name: Any, setting: str) -> list[str]:
        is_position = isinstance(name, Integral) and not isinstance(name, bool)
        if is_position and not self.formula and 0 <= name < len(self.variables):
            return [self.variables[name]]
        sources = self.formula.sources if self.formula else {}
        found = [term for term in self.terms if name in (term, sources.get(term))]
        if not found and self.formula and isinstance(name, str):
            found = [term for term in self.terms if _spelling(term) == _spelling(name)]
        if not found:
            terms = list(self._variables_of)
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
            return np.array(frame.to_numpy(np.float64, na_value=np.nan), order="C")
        values = np.empty(frame.shape)
        # Plain numbers go in one step, so that a category beside 5,000 genes costs little.
        values[:, is_number] = frame.iloc[:, is_number].to_numpy(np.float64, na_value=np.nan)
        for j in np.flatnonzero(~is_number).tolist():
            name, column = self.variables[j], frame.iloc[:, j]
            if name in self.levels:
                codes = read.read_levels(name, column, self.levels[name])
                values[:, j] = np.where(codes < 0, np.nan, codes)
            else:
                values[:, j] = read.read_numbers(name, column)
        return values

    def _checked(self, X: Any, owner: str) -> Floats:
        values = self._read(self.select(X, owner))
        if not np.isfinite(values).all():
            self._refuse_infinite(values)
            self._check_gaps(np.isnan(values))
        if self.ranges is not None:
            warn_far_values(values, self.variables, self.ranges)
        return values

    def _refuse_infinite(self, values: Floats) -> None:
        if infinite := self._count_by_term(np.isinf(values)):
            raise ValueError(
                f"`X` has infinite values in column(s) {_counted(infinite)}. Correct or drop "
                "those rows."
            )

    def _check_gaps(self, is_gap: Booleans) -> None:
        gaps = self._count_by_term(is_gap)
        if self.imputation is None:
            raise ValueError(
                f"`X` has missing (NaN) values in column(s) {_counted(gaps)}. Drop those rows or "
                'columns, or fit CNQ or NSOTree with missing="impute".'
            )
        imputed = set(self.imputed)
        if new := {term: count for term, count in gaps.items() if term not in imputed}:
            warnings.warn(
                f"Column(s) {_counted(new)} had no missing value in training, but have now. They "
                "are imputed, as if being missing said nothing about the patient.",
                stacklevel=5,
            )

    def _by_term(self, flags: Booleans, terms: Any) -> Booleans:
        """(n, len(terms)): whether any of each term's variables is flagged."""
        members = [self._variables_of[term] for term in terms]
        starts = _starts([len(positions) for positions in members])[:-1]
        return np.logical_or.reduceat(flags[:, np.concatenate(members)], starts, axis=1)

    def _count_by_term(self, flags: Booleans) -> dict[str, int]:
        counts = self._by_term(flags, self._variables_of).sum(axis=0).tolist()
        return {term: n for term, n in zip(self._variables_of, counts, strict=True) if n}

    def _expand(self, values: Floats, widths: list[int]) -> Floats:
        """Write each category as indicators of its last `width` levels."""
        if not self.levels:
            return values
        starts, is_number = _starts(widths), [name not in self.levels for name in self.variables]
        matrix = np.empty((len(values), starts[-1]))
        matrix[:, list(compress(starts, is_number))] = values[:, is_number]
        for j, name in enumerate(self.variables):
            if name in self.levels:
                n_levels, block = len(self.levels[name]), matrix[:, starts[j] : starts[j + 1]]
                block[:] = values[:, [j]] == np.arange(n_levels - widths[j], n_levels)
                block[np.isnan(values[:, j])] = np.nan
        return matrix

    def _indicate(self, is_gap: Booleans) -> Floats:
        shares = [self._by_term(is_gap, terms).mean(axis=1) for terms in self.indicators]
        return np.column_stack(shares) if shares else np.empty((len(is_gap), 0))

    def _with_imputation(self, values: Floats, outcome: Outcome | None) -> Self:
        self._refuse_infinite(values)
        if empty := list(compress(self.variables, np.isnan(values).all(axis=0))):
            raise ValueError(
                f"Column(s) {listed(empty)} are missing in every row, so there is nothing to "
                "impute them from. Leave them out."
            )
        ones = np.ones(len(values))
        weight, count = (ones, ones) if outcome is None else (outcome.weight, outcome.count)
        starts, terms = _starts(self._all_widths), list(self._variables_of)
        categories = [
            range(starts[j], starts[j + 1])
            for j, name in enumerate(self.variables)
            if name in self.levels
        ]
        is_gap = self._by_term(np.isnan(values), terms)
        matrix = self._expand(values, self._all_widths)
        return replace(
            self,
            imputation=Imputation.learn(matrix, categories, weight, count),
            imputed=tuple(compress(terms, is_gap.any(axis=0))),
            indicators=tuple(tuple(terms[j] for j in js) for js in shared_gaps(is_gap, count)),
        )


def _starts(widths: list[int]) -> list[int]:
    return np.cumsum([0, *widths]).tolist()


def _tuples(pairs: Any) -> dict[str, tuple[str, ...]]:
    return {name: tuple(values) for name, values in pairs}


def _indicator_name(terms: tuple[str, ...]) -> str:
    return f"missing({listed(terms, quote=False, most=3)})"


def _spelling(term: str) -> list[str]:
    """An R term without its spaces and backticks, or the order of an interaction's parts."""
    return sorted("".join(term.replace("`", "").split()).split(":"))


def _counted(counts: dict[str, int]) -> str:
    return listed([f"{name!r} ({count})" for name, count in counts.items()], quote=False)
