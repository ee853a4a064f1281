"""Missing covariates, imputed from a Gaussian copula (see docs/inputs.md for the formulas)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Self

import numpy as np
from scipy.special import ndtr, ndtri

from pysurvq._utils.arrays import Booleans, Floats, Integers, row_chunks
from pysurvq._utils.thinning import even_positions

# More completions give smoother tails, and cost a prediction each.
N_COMPLETIONS = 16
# The normal scores at which each column's quantiles are kept, and the probability of each.
_GRID = np.linspace(-3, 3, 48)
_GRID_EDGES = (_GRID[1:] + _GRID[:-1]) / 2
_GRID_MASS = np.diff(ndtr(_GRID_EDGES), prepend=0, append=1)
# A larger block can use more covariates, but its covariance grows with the square. Four patients
# a column keep that covariance estimable, and keep it from spanning the training rows.
_BLOCK_SIZES = (10, 200)
_PATIENTS_PER_COLUMN = 4
# Enough rows and steps of EM for correlations within about 0.01.
_EM_ROWS = 10_000
_EM_STEPS = 25
# With fewer gaps than this, an indicator could only fit noise.
_GAPS_FOR_INDICATOR = 10


@dataclass(frozen=True, eq=False)
class _Block:
    """The joint normal distribution of some columns' normal scores."""

    columns: Integers
    mean: Floats
    precision: Floats

    @classmethod
    def learn(cls, columns: Integers, scores: Floats, weight: Floats, n_patients: float) -> Self:
        """EM, with the covariance shrunk to the identity by one prior patient for each column."""
        size, share = len(columns), weight / weight.sum()
        prior = size / (size + n_patients)
        block = cls(columns, np.zeros(size), np.eye(size))
        for _ in range(_EM_STEPS if np.isnan(scores).any() else 1):
            filled, unexplained = scores.copy(), np.zeros(size * size)
            for rows, gaps, mean, covariance in block.conditionals(scores):
                filled[rows[:, None], gaps] = mean
                cells = gaps[:, :, None] * size + gaps[:, None, :]
                weighted = share[rows, None, None] * covariance
                unexplained += np.bincount(cells.ravel(), weighted.ravel(), size * size)
            mean = share @ filled
            filled -= mean
            covariance = (filled.T * share) @ filled + unexplained.reshape(size, size)
            block = cls(
                columns, mean, np.linalg.inv((1 - prior) * covariance + prior * np.eye(size))
            )
        return block

    def conditionals(self, scores: Floats) -> Iterator[tuple[Integers, Integers, Floats, Floats]]:
        """For rows with equally many gaps: the rows, their gaps, and the mean and covariance there.

        With precision P, gaps m and observed o, the covariance is C = inv(P[m, m]) and the mean is
        mu[m] - C P[m, o] (z[o] - mu[o]).
        """
        is_gap = np.isnan(scores)
        n_gaps = is_gap.sum(axis=1)
        for size in np.unique(n_gaps[n_gaps > 0]).tolist():
            alike = np.flatnonzero(n_gaps == size)
            for chunk in row_chunks(len(alike), size * size + scores.shape[1]):
                rows = alike[chunk]
                gaps = np.nonzero(is_gap[rows])[1].reshape(-1, size)
                covariance = np.linalg.inv(self.precision[gaps[:, :, None], gaps[:, None, :]])
                evidence = np.where(is_gap[rows], 0, scores[rows] - self.mean) @ self.precision
                shift = covariance @ np.take_along_axis(evidence, gaps, axis=1)[:, :, None]
                yield (
                    rows,
                    gaps,
                    self.mean[gaps] - shift[:, :, 0],
                    np.asarray(covariance, np.float64),
                )


@dataclass(frozen=True, eq=False)
class Imputation:
    """What the training covariates say about a missing one. It never sees the outcome.

    Attributes
    ----------
    quantiles : (p, 48) array
        Each column's quantiles, which map its values to normal scores and back.
    blocks : tuple
        The groups of columns that predict each other. Any other column is imputed by itself.
    order : (p,) array of int
        The columns in an order that depends on their values alone, in which they are dealt noise.
    categories : tuple of int arrays
        The indicator columns of each category.
    """

    quantiles: Floats
    blocks: tuple[_Block, ...]
    order: Integers
    categories: tuple[Integers, ...]

    @classmethod
    def learn(
        cls, matrix: Floats, categories: Sequence[Sequence[int]], weight: Floats, count: Floats
    ) -> Self:
        """Learn from a matrix with NaN for its gaps, and the `weight` and `count` of each row."""
        quantiles = np.array([_quantiles(column, weight) for column in matrix.T])
        quantiles = quantiles.reshape(-1, len(_GRID))
        scores = np.empty(matrix.shape)
        for column, knots in enumerate(map(_knots, quantiles)):
            scores[:, column] = _to_scores(matrix[:, column], *knots)
        # Neither the order of rows and columns nor the sign of a column changes these two keys.
        distance = np.nansum(scores**2, axis=1)
        order = np.argsort(-np.abs((weight * distance) @ np.nan_to_num(scores)), kind="stable")
        rows = np.argsort(distance)[even_positions(len(matrix), _EM_ROWS)]
        scores, weight, count = scores[rows], weight[rows], count[rows]
        n_patients = weight.sum() ** 2 / np.sum(weight**2 / count)
        size = int(np.clip(n_patients / _PATIENTS_PER_COLUMN, *_BLOCK_SIZES))
        blocks = tuple(
            _Block.learn(columns, scores[:, columns], weight, n_patients)
            for columns in _correlated_columns(scores, weight, order, size)
        )
        return cls(quantiles, blocks, order, tuple(np.array(c, dtype=np.intp) for c in categories))

    def fill(self, matrix: Floats) -> None:
        """Replace each NaN by its expected value: for a category, each level's probability."""
        incomplete = np.flatnonzero(np.isnan(matrix).any(axis=1))
        for chunk in row_chunks(len(incomplete), matrix.shape[1]):
            rows = matrix[incomplete[chunk]]
            scores = np.zeros(rows.shape)
            for picked, columns, mean, _ in self._conditionals(rows):
                scores[picked[:, None], columns] = mean
            is_gap = np.isnan(rows)
            for column in np.flatnonzero(is_gap.any(axis=0)).tolist():
                values, knots = self._knots[column]
                gaps = is_gap[:, column]
                rows[gaps, column] = np.interp(scores[gaps, column], knots, values)
            for columns in self.categories:
                cells = np.ix_(is_gap[:, columns[0]], columns)
                rows[cells] /= rows[cells].sum(axis=1, keepdims=True)
            matrix[incomplete[chunk]] = rows

    def completions(self, rows: Floats) -> Floats:
        """(n, 16, p): each row, with values of training in place of its NaN, as they are likely."""
        is_gap, filled = np.isnan(rows), rows.copy()
        self.fill(filled)
        completed = np.repeat(filled[:, None, :], N_COMPLETIONS, axis=1)
        is_number = np.ones(rows.shape[1], dtype=bool)
        for columns in self.categories:
            is_number[columns] = False
        dealt = self._deal_noise(is_gap)
        noise = _noise(int(dealt.max(initial=0)) + 1)
        for picked, columns, mean, covariance in self._conditionals(rows):
            numbers = is_number[columns]
            root = _square_root(covariance * numbers[:, :, None] * numbers[:, None, :])
            scores = mean[:, :, None] + root @ noise[dealt[picked[:, None], columns]]
            drawn = self.quantiles[columns[:, :, None], np.searchsorted(_GRID_EDGES, scores)]
            completed[picked[:, None], :, columns] = drawn
        for columns in self.categories:
            picked = np.flatnonzero(is_gap[:, columns[0]])
            uniform = ndtr(noise[dealt[picked, columns[0]]])
            levels = _draw_levels(filled[np.ix_(picked, columns)], uniform)
            completed[np.ix_(picked, np.arange(N_COMPLETIONS), columns)] = np.eye(len(columns))[
                levels
            ]
        return completed

    def export(self) -> dict[str, Any]:
        """The arrays for a saved model."""
        return {
            "quantiles": self.quantiles,
            "blocks": [
                {"columns": block.columns, "mean": block.mean, "precision": block.precision}
                for block in self.blocks
            ],
            "order": self.order,
            "categories": self.categories,
        }

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        """The inverse of `export`."""
        blocks = tuple(
            _Block(block["columns"], block["mean"], block["precision"]) for block in state["blocks"]
        )
        return cls(state["quantiles"], blocks, state["order"], tuple(state["categories"]))

    @cached_property
    def _knots(self) -> list[tuple[Floats, Floats]]:
        return [_knots(quantiles) for quantiles in self.quantiles]

    def _conditionals(self, rows: Floats) -> Iterator[tuple[Integers, Integers, Floats, Floats]]:
        """As `_Block.conditionals`, over all the blocks and the columns that are in none."""
        is_left = np.isnan(rows)
        for block in self.blocks:
            if is_left[:, block.columns].any():
                scores = [_to_scores(rows[:, j], *self._knots[j]) for j in block.columns]
                for picked, gaps, mean, covariance in block.conditionals(np.column_stack(scores)):
                    yield picked, block.columns[gaps], mean, covariance
                is_left[:, block.columns] = False
        picked, columns = np.nonzero(is_left)
        yield picked, columns[:, None], np.zeros((len(picked), 1)), np.ones((len(picked), 1, 1))

    def _deal_noise(self, is_gap: Booleans) -> Integers:
        """Number each row's missing variables from 0, and give each column its variable's."""
        place = np.argsort(self.order)
        for columns in self.categories:
            place[columns] = place[columns].min()
        _, first, variable = np.unique(place, return_index=True, return_inverse=True)
        return np.cumsum(is_gap[:, first], axis=1)[:, variable] - 1


def shared_gaps(is_gap: Booleans, count: Floats) -> list[list[int]]:
    """The columns of `is_gap` that get an indicator. Those with the same gaps share one."""
    patterns: dict[bytes, list[int]] = {}
    for column in np.flatnonzero(count @ is_gap >= _GAPS_FOR_INDICATOR).tolist():
        patterns.setdefault(np.packbits(is_gap[:, column]).tobytes(), []).append(column)
    return list(patterns.values())


def _quantiles(column: Floats, weight: Floats) -> Floats:
    seen = ~np.isnan(column)
    levels = np.r_[0, ndtr(_GRID[1:-1]), 1]
    return np.asarray(
        np.quantile(column[seen], levels, method="inverted_cdf", weights=weight[seen])
    )


def _knots(quantiles: Floats) -> tuple[Floats, Floats]:
    """The distinct quantiles and their standardised normal scores. Ties get their mean score."""
    values, tie = np.unique(quantiles, return_inverse=True)
    if len(values) == 1:
        return values, np.zeros(1)
    mass = np.bincount(tie, _GRID_MASS)
    scores = np.bincount(tie, _GRID_MASS * _GRID) / mass
    return values, scores / np.sqrt(mass @ scores**2)


def _to_scores(column: Floats, values: Floats, scores: Floats) -> Floats:
    return np.where(np.isnan(column), np.nan, np.interp(column, values, scores))


def _correlated_columns(
    scores: Floats, weight: Floats, order: Integers, size: int
) -> Iterator[Integers]:
    """All the columns, if they fit in a block. Otherwise each column that has gaps, from the one
    with most, takes the free columns that it is most correlated with."""
    if len(order) <= size:
        yield order
        return
    gaps = weight @ np.isnan(scores)
    weighted = np.nan_to_num(scores) * np.sqrt(weight)[:, None]
    is_free = np.ones(len(order), dtype=bool)
    for column in order[np.argsort(-gaps[order], kind="stable")].tolist():
        if gaps[column] and is_free[column]:
            closeness = np.abs(weighted[:, column] @ weighted)
            closeness[column] = np.inf
            free = order[is_free[order]]
            columns = free[np.argsort(-closeness[free], kind="stable")[:size]]
            is_free[columns] = False
            yield columns


@cache
def _noise(n_variables: int) -> Floats:
    """(at least n_variables, 16) fixed normal values, in pairs of opposite sign.

    Each run of eight rows has exactly the identity for its covariance, so the completions give a
    linear score its exact conditional mean and variance.
    """
    half = N_COMPLETIONS // 2
    # Unlike a Generator's, this stream is the same in every version of numpy.
    random = np.random.RandomState(0)
    sizes = ndtri((half + np.arange(half) + 0.5) / N_COMPLETIONS)
    runs = []
    for _ in range(-(-n_variables // half)):
        start = [random.permutation(sizes) * random.choice([-1, 1], half) for _ in range(half)]
        basis, triangle = np.linalg.qr(np.column_stack(start))
        runs.append((basis * np.copysign(np.sqrt(half), np.diag(triangle))).T)
    return np.hstack([np.vstack(runs), -np.vstack(runs)])


def _square_root(covariance: Floats) -> Floats:
    """The symmetric root, which unlike Cholesky's does not depend on the order of the columns."""
    variances, axes = np.linalg.eigh(covariance)
    return (axes * np.sqrt(np.maximum(variances, 0))[:, None, :]) @ axes.transpose(0, 2, 1)


def _draw_levels(probability: Floats, uniform: Floats) -> Integers:
    """Each row's levels at its `uniform` values, counted from the likeliest and not the first."""
    likeliest = np.argsort(-probability, axis=1)
    bounds = np.cumsum(np.take_along_axis(probability, likeliest, axis=1), axis=1)[:, :-1]
    return np.take_along_axis(likeliest, (uniform[:, :, None] > bounds[:, None]).sum(axis=2), 1)
