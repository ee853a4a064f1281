"""From users' arrays and data frames to a numeric matrix, with the coding of training."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, Self

import numpy as np

from pysurvq._utils.arrays import Booleans, Floats, Integers, row_chunks
from pysurvq._utils.callers import warn_caller
from pysurvq._utils.checks import check_choice
from pysurvq.data.categories import indicator_name
from pysurvq.data.columns import listed
from pysurvq.data.dummies import OTHER, category_name, find_dummies
from pysurvq.data.frames import FormulaTerms, as_frame, in_position
from pysurvq.data.leakage import check_observed
from pysurvq.data.missing import N_COMPLETIONS, Imputation, shared_gaps
from pysurvq.data.outcomes import Outcome
from pysurvq.data.ranges import ranges_of, warn_far_values
from pysurvq.data.variables import Variables


def imputes(missing: Any) -> bool:
    """Check the setting `missing`, and say whether it asks for imputation."""
    check_choice(missing, "missing", ("error", "impute"))
    return bool(missing == "impute")


@dataclass(frozen=True, eq=False)
class Encoding(Variables):
    """How the variables of training become the columns of a model's matrix.

    It has the attributes of `Variables` too.

    Attributes
    ----------
    every_level : bool
        Whether a category of three or more levels has an indicator for its first level too. A
        model that shrinks needs that, or it would pull the first level to the others.
    dummies : tuple of str
        The categories that `X` held as 0/1 columns. Their `levels` are those columns' names, after
        "(other)" if one level had no column.
    ranges : (5, n_variables) array or None
        Each numeric variable's minimum, maximum, mean, standard deviation and number of values.
    imputation : Imputation or None
        With `missing="impute"`, the model of the covariates.
    imputed : tuple of str
        The terms that had missing values in training.
    indicators : tuple of tuples of str
        For each indicator of missing values, the terms that share it.
    """

    every_level: bool = False
    dummies: tuple[str, ...] = ()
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
        strata: Collection[Any] = (),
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
            Gives the rows' weights. Its times serve only to refuse a covariate that copies them.
        strata : collection, optional
            The names or positions of variables that are no covariates, and so join no category.

        Returns
        -------
        Encoding
            The coding.
        """
        frame = as_frame(X)
        encoding = replace(cls._of(frame), every_level=every_level)
        values = encoding._read(frame if encoding.named else in_position(frame))
        encoding = replace(encoding, ranges=np.where(encoding._is_plain, ranges_of(values), np.nan))
        ones = np.ones(len(values))
        weight, count = (ones, ones) if outcome is None else (outcome.weight, outcome.count)
        if impute and values.size:
            encoding = encoding._with_imputation(values, weight, count)
            if outcome is not None:
                check_observed(values, encoding.variables, outcome.time)
        return encoding._with_dummies(values, count, strata) if every_level else encoding

    @property
    def columns(self) -> list[str]:
        """The name of each column of the matrix: `age`, `sex=male`, `missing(albumin)`."""
        return [name for columns in self._layout.values() for name, _ in columns]

    @cached_property
    def terms(self) -> dict[str, list[int]]:
        """The columns of the matrix that make up each variable, or each term of an R formula."""
        starts = _starts([len(columns) for columns in self._layout.values()])
        return {term: list(range(*starts[k : k + 2])) for k, term in enumerate(self._layout)}

    @property
    def two_valued(self) -> Booleans:
        """Which columns had only two values before an imputation put others between them."""
        if self.imputation is None:
            return np.zeros(len(self._places), dtype=bool)
        n_steps = np.count_nonzero(np.diff(self.imputation.quantiles), axis=1)[self._is_kept]
        return np.append(n_steps == 1, [True] * (len(self.indicators) + 1))[self._places]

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
        terms = [
            term
            for name in names
            for term in ([name] if name in self.dummies else self._terms_named(name, setting))
        ]
        terms = [self._category_of.get(term, term) for term in terms]
        return np.unique([j for term in terms for j in self.terms[term]]).astype(np.intp)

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
            return self._arrange(self._expand(values, self._widths))
        is_gap, matrix = np.isnan(values), self._expand(values, self._all_widths)
        self.imputation.fill(matrix)
        return self._arrange(np.hstack([matrix[:, self._is_kept], self._indicate(is_gap)]))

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
            return self._arrange(self._expand(values, self._widths)), np.arange(len(values))
        is_gap, coded = np.isnan(values), self._expand(values, self._all_widths)
        is_incomplete = is_gap.any(axis=1)
        patient = np.repeat(np.arange(len(values)), np.where(is_incomplete, N_COMPLETIONS, 1))
        matrix = np.hstack([coded[:, self._is_kept], self._indicate(is_gap)])[patient]
        incomplete = np.flatnonzero(is_incomplete)
        for chunk in row_chunks(len(incomplete), N_COMPLETIONS * coded.shape[1]):
            places = np.searchsorted(patient, incomplete[chunk])[:, None] + np.arange(N_COMPLETIONS)
            completed = self.imputation.completions(coded[incomplete[chunk]])
            matrix[places, : self._is_kept.sum()] = completed[:, :, self._is_kept]
        return self._arrange(matrix), patient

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
            "dummies": self.dummies,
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
            formula and FormulaTerms(_tuples(formula["columns"]), dict(formula["sources"])),
            header["every_level"],
            tuple(header["dummies"]),
            header["ranges"],
            imputation and Imputation.restore(imputation),
            tuple(header["imputed"]),
            tuple(map(tuple, header["indicators"])),
        )

    @cached_property
    def _category_of(self) -> dict[str, str]:
        """The category of each variable that is one of its dummies."""
        pairs = ((level, name) for name in self.dummies for level in self.levels[name])
        return {level: name for level, name in pairs if level != OTHER}

    @cached_property
    def _layout(self) -> dict[str, list[tuple[str, int]]]:
        """Each term's columns: their names, and their places before `_arrange` (-1 if none)."""
        starts = _starts(self._widths)
        layout: dict[str, list[tuple[str, int]]] = {}
        for term, members in self._variables_of.items():
            term = self._category_of.get(term, term)
            has_other = term in self.dummies and self.levels[term][0] == OTHER
            columns = layout.setdefault(term, [(indicator_name(term, OTHER), -1)] * has_other)
            for j in members:
                name = self.variables[j]
                levels = self.indicated(name) if name in self.levels else None
                names = [name] if levels is None else [indicator_name(name, v) for v in levels]
                columns += zip(names, range(starts[j], starts[j + 1]), strict=True)
        for place, name in enumerate(map(_indicator_name, self.indicators), starts[-1]):
            layout[name] = [(name, place)]
        return layout

    @cached_property
    def _places(self) -> Integers:
        return np.array([j for columns in self._layout.values() for _, j in columns], dtype=np.intp)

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
            warn_caller(
                f"Column(s) {_counted(new)} had no missing value in training, but lack values "
                "here (in brackets: how many). These are imputed as if being missing said nothing "
                "about the patient."
            )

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

    def _arrange(self, matrix: Floats) -> Floats:
        """Bring each term's columns together, and add the indicator that dummies left out."""
        if np.array_equal(self._places, np.arange(matrix.shape[1])):
            return matrix
        matrix = matrix.take(self._places, axis=1)
        for name in self.dummies:
            if self.levels[name][0] == OTHER:
                first, *others = self.terms[name]
                matrix[:, first] = 1 - matrix[:, others].sum(axis=1)
        return matrix

    def _with_dummies(self, values: Floats, count: Floats, strata: Collection[Any]) -> Self:
        alone = set(self._variables_of).difference(self.levels, strata, [OTHER])
        candidates = [
            j for j, name in enumerate(self.variables) if name in alone and j not in strata
        ]
        found: dict[str, tuple[str, ...]] = {}
        for members in find_dummies(values, np.array(candidates, dtype=np.intp), count):
            levels = tuple(self.variables[j] for j in members)
            name = category_name(levels, {*self.variables, *self._variables_of, *found})
            levels = levels if values[:, members].any(axis=1).all() else (OTHER, *levels)
            if len(levels) > 2:
                found[name] = levels
        return replace(self, levels=self.levels | found, dummies=tuple(found))

    def _indicate(self, is_gap: Booleans) -> Floats:
        shares = [self._by_term(is_gap, terms).mean(axis=1) for terms in self.indicators]
        return np.column_stack(shares) if shares else np.empty((len(is_gap), 0))

    def _with_imputation(self, values: Floats, weight: Floats, count: Floats) -> Self:
        self._refuse_infinite(values)
        if empty := list(compress(self.variables, np.all(np.isnan(values), axis=0))):
            raise ValueError(
                f"Column(s) {listed(empty)} are missing in every row, so there is nothing to "
                "impute them from. Leave them out."
            )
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
            imputed=tuple(compress(terms, np.any(is_gap, axis=0))),
            indicators=tuple(tuple(terms[j] for j in js) for js in shared_gaps(is_gap, count)),
        )


def _starts(widths: list[int]) -> list[int]:
    return np.cumsum([0, *widths]).tolist()


def _tuples(pairs: Any) -> dict[str, tuple[str, ...]]:
    return {name: tuple(values) for name, values in pairs}


def _indicator_name(terms: tuple[str, ...]) -> str:
    return f"missing({listed(terms, quote=False, most=3)})"


def _counted(counts: dict[str, int]) -> str:
    return listed([f"{name!r} ({count})" for name, count in counts.items()], quote=False)
