"""The splits of a small tree: short sums of covariates, compared with a round cut."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, permutations, product
from typing import Self

import numpy as np

from pysurvq._utils.arrays import Booleans, Floats
from pysurvq.nsotree.scaling import round_to

_MAX_DIGITS = 6
_MOST_ORDERS = 24  # every order in which four terms can be added


@dataclass(frozen=True, eq=False)
class Question:
    """Is `coefficients @ terms(x)` at least `cut`? The first coefficient is 1.

    A term is `selectors @ x + offsets`: one covariate, or 1 for some levels of a category.
    """

    selectors: Floats
    offsets: Floats
    is_level: Booleans
    coefficients: Floats
    cut: float = 0.0

    @classmethod
    def along(cls, selectors: Floats, is_level: Booleans, slopes: Floats, spread: Floats) -> Self:
        """The question along `slopes`, led by its strongest number and adding for its levels."""
        order = np.lexsort((-np.abs(slopes * spread), is_level))
        selectors, is_level, slopes = selectors[order], is_level[order], slopes[order]
        coefficients = slopes / (abs(slopes[0]) if is_level[0] else slopes[0])
        other_levels = is_level & (coefficients < 0)
        sign = np.where(other_levels, -1, 1)
        return cls(selectors * sign[:, None], other_levels * 1.0, is_level, coefficients * sign)

    def terms(self, x: Floats) -> Floats:
        return x @ self.selectors.T + self.offsets

    def values(self, x: Floats) -> Floats:
        return self.terms(x) @ self.coefficients

    def answers(self, x: Floats) -> Booleans:
        return self.values(x) >= self.cut

    def form(self) -> Floats:
        """The constant and the slopes of a sum that is 0 or more where the answer is yes."""
        constant = self.coefficients @ self.offsets - self.cut
        return np.append(round_to(constant, constant, 12), self.coefficients @ self.selectors)

    def nudged(self, term: int, factor: float) -> Self:
        coefficients = self.coefficients.copy()
        coefficients[term] *= factor
        return replace(self, coefficients=coefficients)

    def roundings(self, term: int) -> Iterator[Self]:
        """This question with one coefficient left out, then rounded to one digit and to more."""
        yield self.nudged(term, 0)
        for digits in range(1, _MAX_DIGITS):
            coefficients = self.coefficients.copy()
            coefficients[term] = round_to(coefficients[term], coefficients[term], digits)
            yield replace(self, coefficients=coefficients)

    def round_cuts(self, x: Floats) -> Iterator[list[Self]]:
        """This question with the cuts on either side of its own, from the roundest on."""
        parts = self.terms(x) * self.coefficients
        if not self.coefficients[1:].any() and self.is_level[0]:
            yield [replace(self, cut=0.5)]
        top = int(np.floor(np.log10(np.ptp(parts.sum(axis=1)))))
        for place, size in product(range(top, top - 2 * _MAX_DIGITS, -1), (10, 5)):
            step = size * 10.0 ** (place - 1)
            cuts = [round((np.floor(self.cut / step) + up) * step, 1 - place) for up in (0, 1)]
            yield [replace(self, cut=float(cut)) for cut in cuts if _is_clear(parts, cut, step)]


def _is_clear(parts: Floats, cut: float, step: float) -> bool:
    """Whether the rows that sit on a cut reach it in binary too, which 0.7 + 0.1 does not 0.8."""
    tied = parts[np.abs(parts.sum(axis=1) - cut) < 1e-6 * step]
    orders = islice(permutations(range(parts.shape[1])), _MOST_ORDERS)
    return all((tied[:, order].cumsum(axis=1)[:, -1] >= cut).all() for order in orders)


def sums_by_cut(values: Floats, *parts: Floats) -> tuple[Floats, Floats]:
    """Each cut midway between distinct values, and the sum below it of each of `parts`."""
    order = np.argsort(values)
    ordered = values[order]
    last_below = np.flatnonzero(np.diff(ordered) > 1e-9 * (ordered[-1] - ordered[0]))
    sums = np.array([np.cumsum(part[order])[last_below] for part in parts])
    return (ordered[last_below] + ordered[last_below + 1]) / 2, sums
