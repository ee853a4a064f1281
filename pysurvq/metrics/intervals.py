"""Confidence intervals from each row's influence. docs/validation.md has the formulas."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import expit, logit, stdtrit

from pysurvq._utils.arrays import Floats, row_chunks
from pysurvq.data.outcomes import Outcome

# A standard error that rests on fewer patients than this, in effect, is itself mostly noise.
_FEWEST_PATIENTS = 1.5
_ROUNDING = 1e-13


@dataclass(frozen=True, eq=False)
class Scale:
    """A scale on which an estimate is nearly normal: the map to it, back, and its derivative."""

    to: Callable[[Any], Any]
    back: Callable[[Any], Any]
    slope: Callable[[Any], Any]
    is_skewed: bool = False


COEFFICIENT = Scale(lambda x: x, lambda x: x, lambda x: 1.0)
# For a mean of terms of either sign, such as a difference of losses, which no scale makes normal.
PLAIN = replace(COEFFICIENT, is_skewed=True)
POSITIVE = Scale(np.log, np.exp, lambda x: 1 / x)
SHARE = Scale(logit, expit, lambda x: 1 / (x * (1 - x)))
BELOW_ONE = Scale(lambda x: -np.log1p(-x), lambda x: -np.expm1(-x), lambda x: 1 / (1 - x))


@dataclass(frozen=True, eq=False)
class Patients:
    """The independent patients behind some rows: `count` of them for each subject."""

    subject: Any
    count: Floats

    @classmethod
    def of(cls, outcome: Outcome) -> Self:
        codes, subject = np.unique(outcome.subject, return_inverse=True)
        count = np.full(len(codes), np.inf)
        np.minimum.at(count, subject, outcome.count)
        return cls(subject, count)

    def each(self, influence: Floats) -> Floats:
        """From (n,) or (n, k) influences of rows, that of one patient of each subject."""
        if influence.ndim == 2:
            return np.column_stack([self.each(column) for column in influence.T])
        return np.bincount(self.subject, influence, len(self.count)) / self.count

    def covariance(self, influence: Floats) -> Floats:
        """(k, k) from (n, k) influences."""
        each = self.each(influence)
        return (each.T * self.count) @ each

    def t_quantile(self, each: Floats, confidence: float) -> float:
        """With Satterthwaite's degrees of freedom for the variance that these influences give."""
        squares, total = each * each, self.count.sum()
        concentration = self.count @ squares**2 / ((self.count @ squares) ** 2 or 1)
        degrees = 2 / max(concentration - 1 / total, 2 / max(total - 1, 1))
        return float(stdtrit(degrees, (1 + confidence) / 2))


def interval(
    value: float,
    influence: Floats,
    patients: Outcome | Patients,
    confidence: float,
    scale: Scale = PLAIN,
) -> tuple[float, float]:
    """The two ends, or NaN if too few patients carry the score or it lies at the end of its scale.

    With few events a few patients carry the variance. The t quantile then has few degrees of
    freedom, and the interval reaches further on the side of their long tail.
    """
    patients = Patients.of(patients) if isinstance(patients, Outcome) else patients
    each = patients.each(influence)
    squares = patients.count * each * each
    variance = squares.sum()
    if not variance > _ROUNDING**2:
        return _ends(value, variance * 0, variance * 0, scale)
    # One outlying prediction can carry a coefficient's variance, which the t quantile allows for.
    if scale is not COEFFICIENT and variance**2 < _FEWEST_PATIENTS * (squares * each) @ each:
        return np.nan, np.nan
    quantile, error = patients.t_quantile(each, confidence), np.sqrt(variance)
    skewness = (squares @ each) / error**3 if scale.is_skewed else 0.0
    shift = skewness * (2 * quantile**2 + 1) / 6
    return _ends(
        value, error * (quantile + max(-shift, 0)), error * (quantile + max(shift, 0)), scale
    )


def bootstrap_intervals(
    values: Floats,
    influence: Floats,
    patients: Patients,
    confidence: float,
    scales: list[Scale],
    n_resamples: int,
    rng: np.random.Generator,
) -> list[tuple[float, float]]:
    """Symmetric bootstrap-t intervals of k scores, from their (n, k) influences."""
    each, count = patients.each(influence), patients.count
    total, statistics = round(count.sum()), []
    errors = np.sqrt(count @ each**2)
    for chunk in row_chunks(n_resamples, len(count)):
        copies = rng.multinomial(total, count / count.sum(), len(range(n_resamples)[chunk]))
        change = (copies - count) @ each
        variance = np.maximum(copies @ each**2 - change**2 / total, _ROUNDING**2)
        statistics.append(np.abs(change) / np.sqrt(variance))
    # NumPy's default interpolation would make the intervals too narrow when resamples are few.
    margins = errors * np.quantile(np.concatenate(statistics), confidence, axis=0, method="weibull")
    margins[errors <= _ROUNDING] = 0
    return [_ends(v, m, m, scale) for v, m, scale in zip(values, margins, scales, strict=True)]


def _ends(value: float, below: float, above: float, scale: Scale) -> tuple[float, float]:
    with np.errstate(all="ignore"):
        centre, slope = scale.to(np.float64(value)), scale.slope(np.float64(value))
        if not np.isfinite(centre):
            return np.nan, np.nan
        if below == above == 0:
            return value, value
        return float(scale.back(centre - slope * below)), float(scale.back(centre + slope * above))
