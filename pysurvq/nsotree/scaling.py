"""Putting covariates on one scale, so that no unit, wild value, order or coding changes the fit."""

import math
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from pysurvq._utils.arrays import Floats, Integers, row_chunks
from pysurvq.data.covariates import Encoding

DIGITS = 4
# How far past the bulk of a covariate a cap lies: this share of the bulk's width, or this many of
# its steps, so that the rare top grade of a short scale is no outlier.
_FENCE, _FENCE_STEPS = 0.5, 3


def round_to(values: Floats | float, scale: Floats | float, digits: int = DIGITS) -> Floats:
    """Round to the decimal place of `scale`'s last significant digit, exactly as it will print."""
    values, scale = np.broadcast_arrays(values, scale)
    places = digits - 1 - np.floor(np.log10(np.where(scale == 0, 1, np.abs(scale)))).astype(int)
    rounded = map(round, values.ravel().tolist(), places.ravel().tolist())
    return np.fromiter(rounded, dtype=np.float64).reshape(values.shape)


def single(values: Floats) -> Floats:
    """Round to single precision, in which a file can hold the values in half the room."""
    limit = np.finfo(np.float32).max
    return np.clip(values, -limit, limit).astype(np.float32).astype(np.float64)


@dataclass(frozen=True, eq=False)
class Scaling:
    """The inputs of the network: each is a capped covariate, less a centre, over a spread.

    An input sums the columns of the matrix from `columns` up to `stops`. That is one column,
    except in an ordered category, whose inputs each mark one level and all those above it.
    """

    columns: Integers
    stops: Integers
    low: Floats
    high: Floats
    centre: Floats
    spread: Floats

    @classmethod
    def learn(cls, matrix: Floats, patients: Floats, stops: Integers, digits: int = DIGITS) -> Self:
        """Scale the columns that vary. A column whose stop is not after it is left out."""
        columns = np.flatnonzero(stops > np.arange(len(stops)))
        share = patients / patients.sum()
        # The bulk is the central 90% of a small cohort, and nearly all of a large one.
        tail = min(0.05, 1 / math.sqrt(patients.sum()))
        low, high, centre, spread = np.zeros((4, len(columns)))
        for part in row_chunks(len(columns), len(matrix)):
            values = _sum_columns(matrix, columns[part], stops[columns[part]])
            low[part], high[part] = _caps(values, share, tail, digits)
            np.clip(values, low[part], high[part], out=values)
            centre[part] = share @ values
            spread[part] = np.sqrt(share @ np.square(values - centre[part]))
        varies = spread > 1e-10 * np.abs(centre)  # by more than rounding
        return cls(columns, stops[columns], low, high, centre, spread)[np.flatnonzero(varies)]

    def __getitem__(self, positions: Integers) -> Self:
        return type(self)(*(getattr(self, field.name)[positions] for field in fields(self)))

    def capped(self, matrix: Floats) -> Floats:
        values = _sum_columns(matrix, self.columns, self.stops)
        return np.clip(values, self.low, self.high, out=values)

    def __call__(self, matrix: Floats) -> Floats:
        scaled = self.capped(matrix)
        scaled -= self.centre
        scaled /= self.spread
        return scaled

    def oriented(self, matrix: Floats, residual: Floats) -> Self:
        """The inputs in falling order of their link with the outcome, each rising with risk.

        The network then sees the same inputs whatever the order of columns or of levels.
        """
        link = residual @ self(matrix)
        order = np.argsort(-np.abs(link), kind="stable")
        turned = self[order]
        turned.spread[link[order] < 0] *= -1
        return turned


def input_stops(encoding: Encoding, skip: Integers) -> Integers:
    """For each column of the matrix, where its input's sum stops. Columns in `skip` get none."""
    stops, terms = np.arange(1, len(encoding.columns) + 1), encoding.terms
    for name in encoding.ordered:
        if len(terms[name]) > 1:
            stops[terms[name]] = terms[name][-1] + 1
    stops[skip] = 0
    return stops


def weighted_quantiles(values: Floats, share: Floats, levels: Floats) -> Floats:
    """(levels, columns) the first value of each column at which `share` adds up to each level."""
    if np.ptp(share) == 0:
        return np.sort(values, axis=0)[np.searchsorted(np.cumsum(share), levels - 1e-9)]
    order = np.argsort(values, axis=0)
    totals = np.cumsum(share[order], axis=0)
    rows = np.array([(totals < level - 1e-9).sum(axis=0) for level in levels])
    return np.take_along_axis(values, np.take_along_axis(order, rows, axis=0), axis=0)


def _sum_columns(matrix: Floats, columns: Integers, stops: Integers) -> Floats:
    values = matrix.take(columns, axis=1)
    for position in np.flatnonzero(stops > columns + 1):
        values[:, position] = matrix[:, columns[position] : stops[position]].sum(axis=1)
    return values


def _caps(values: Floats, share: Floats, tail: float, digits: int) -> tuple[Floats, Floats]:
    """Limits for the columns that have outliers, and infinite ones for the others."""
    (bottom,) = weighted_quantiles(values, share, np.array([tail]))
    (top,) = -weighted_quantiles(-values, share, np.array([tail]))
    n_steps = (np.diff(np.sort(values.clip(bottom, top), axis=0), axis=0) > 0).sum(axis=0)
    reach = (top - bottom) * np.maximum(_FENCE, _FENCE_STEPS / np.maximum(n_steps, 1))
    low, high = round_to(bottom - reach, reach, digits), round_to(top + reach, reach, digits)
    return (
        np.where((reach > 0) & (values.min(axis=0) < low), low, -np.inf),
        np.where((reach > 0) & (values.max(axis=0) > high), high, np.inf),
    )
