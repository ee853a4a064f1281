"""A tree's splits and scores as formulas, in the user's own names and units."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pysurvq._utils.arrays import Floats, Integers
from pysurvq.data.covariates import Encoding
from pysurvq.nsotree.tree import Tree, tidy

SHARED = "shared"
# A name such as `age` or `log(bili)`, which cannot be misread inside a sum.
_PLAIN_NAME = re.compile(r"[^\W\d][\w.]*(\([^()]*\)\d*)?")
_BETWEEN_TERMS = re.compile(r" (?=[-+] |>= |< )")


@dataclass(frozen=True, eq=False)
class Variable:
    """One column of a tree or, for a category, its columns and the levels that they mark."""

    name: str
    places: Integers
    levels: tuple[str, ...] = ()
    marked: Integers | None = None

    def by_level(self, slopes: Floats) -> Floats:
        values = np.zeros(len(self.levels))
        values[self.marked] = slopes[self.places]
        return values

    def level_groups(self, values: Floats) -> Iterator[tuple[float, str]]:
        """Each value but 0, with the levels that have it: `stage=III or IV`."""
        for value in dict.fromkeys(values[values != 0].tolist()):
            levels = [self.levels[position] for position in np.flatnonzero(values == value)]
            # The level ">50" would make `size=>50`, which reads as an inequality.
            equals = " = " if levels[0].startswith(("<", ">")) else "="
            yield value, f"{self.name}{equals}{' or '.join(levels)}"


class Wording:
    """Puts the nodes of one tree into words."""

    def __init__(self, tree: Tree, encoding: Encoding) -> None:
        self.tree, self.variables = tree, list(_variables(tree, encoding))
        leaves = tree.coefficients[tree.is_leaf]
        common = leaves[0] * (leaves == leaves[0]).all(axis=0)
        self.shared = common * (len(leaves) > 1)  # the terms that all leaves have alike

    def conditions(self, node: int) -> tuple[str, str]:
        """The conditions for going to a split's first child and to its second."""
        slopes, cut = self.tree.coefficients[node], -self.tree.constant[node]
        used = [variable for variable in self.variables if slopes[variable.places].any()]
        if len(used) == 1 and used[0].levels:
            yes = used[0].by_level(slopes) >= cut
            if 0 < yes.sum() < len(yes):
                no_levels, yes_levels = (
                    next(used[0].level_groups(side))[1] for side in (~yes, yes)
                )
                return no_levels, yes_levels
        # Levels only ever add to a split's sum, so it reads the same however they were coded.
        by_level = [variable.by_level(slopes) for variable in used if variable.levels]
        cut = tidy(cut - sum(values.min() for values in by_level))
        caps = np.array([self.tree.low, self.tree.high])
        if len(used) == len(by_level) + 1:
            # With one number among levels, a cap past every value that decides can be left out.
            (place,) = next(variable.places for variable in used if not variable.levels)
            deciding = np.array([cut, cut - sum(map(np.ptp, by_level))]) / slopes[place]
            is_idle = caps[0, place] < deciding.min(), caps[1, place] > deciding.max()
            caps[:, place] = np.where(is_idle, np.inf, caps[:, place])
        total = _sum(sorted(self._terms(slopes, caps), key=lambda term: term[0] != 1))
        return f"{total} < {number(cut)}", f"{total} >= {number(cut)}"

    def score(self, node: int) -> str:
        """A leaf's whole log hazard."""
        return _sum(self._terms(self.tree.coefficients[node]), self.tree.constant[node])

    def short_score(self, node: int) -> str:
        """A leaf's log hazard, with one word for the terms that all leaves share."""
        terms = self._terms(self.tree.coefficients[node] - self.shared)
        return _sum([(1.0, SHARED)] * int(self.shared.any()) + terms, self.tree.constant[node])

    def shared_score(self) -> str:
        return f"{SHARED} = {_sum(self._terms(self.shared))}" if self.shared.any() else ""

    def _terms(self, slopes: Floats, split_caps: Floats | None = None) -> list[tuple[float, str]]:
        caps = np.array([self.tree.low, self.tree.high]) if split_caps is None else split_caps
        terms = []
        for variable in self.variables:
            if variable.levels:
                values = variable.by_level(slopes)
                values = values if split_caps is None else tidy(values - values.min())
                terms += [(value, f"[{text}]") for value, text in variable.level_groups(values)]
            elif slope := slopes[place := variable.places[0]]:
                terms.append((slope, _capped(_bracketed(variable.name), *caps[:, place])))
        return terms


def wrap_terms(formula: str, width: int) -> list[str]:
    """Break a formula into lines between its terms."""
    lines: list[str] = []
    for term in _BETWEEN_TERMS.split(formula):
        if lines and len(lines[-1]) + len(term) < width:
            lines[-1] += f" {term}"
        else:
            lines.append(term)
    return lines


def number(value: float | Floats) -> str:
    """Every digit that the model holds, so that the rule as printed is the rule that predicts."""
    return repr(float(value) + 0.0).removesuffix(".0")


def _variables(tree: Tree, encoding: Encoding) -> Iterator[Variable]:
    names, place_of = encoding.columns, {j: place for place, j in enumerate(tree.columns.tolist())}
    for name, columns in encoding.terms.items():
        used = {position: place_of[j] for position, j in enumerate(columns) if j in place_of}
        if used and (levels := encoding.levels.get(name)):
            marked = np.array(list(used)) + len(levels) - len(columns)
            yield Variable(name, np.array(list(used.values())), levels, marked)
        else:
            yield from (Variable(names[columns[j]], np.array([used[j]])) for j in used)


def _bracketed(name: str) -> str:
    return name if _PLAIN_NAME.fullmatch(name) and name != SHARED else f"[{name}]"


def _capped(term: str, low: float, high: float) -> str:
    if np.isfinite(low):
        term = f"max({term}, {number(low)})"
    return f"min({term}, {number(high)})" if np.isfinite(high) else term


def _sum(terms: list[tuple[float, str]], constant: float = 0.0) -> str:
    parts = [(c, term if abs(c) == 1 else f"{number(abs(c))}*{term}") for c, term in terms]
    if constant or not parts:
        parts.append((constant, number(abs(constant))))
    (sign, first), *rest = parts
    return "-" * int(sign < 0) + first + "".join(f" {'-' if s < 0 else '+'} {t}" for s, t in rest)
