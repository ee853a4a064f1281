"""Sums over all the training rows, a block at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from pysurvq._utils.arrays import Booleans, Floats, Integers
from pysurvq.data.outcomes import Outcome
from pysurvq.regression.likelihood import LOCATION, Expansion, Likelihood
from pysurvq.regression.priors import Columns
from pysurvq.regression.screening import Screen
from pysurvq.regression.terms import Terms
from pysurvq.regression.time_axis import Intervals

# A block's arrays stay in the processor's cache. Past so many, blocks are rebuilt for each pass.
_BLOCK_ROWS, _KEPT_BLOCKS = 2500, 50


@dataclass(frozen=True, eq=False)
class TrainingRows:
    """The rows as the regression sees them. Weights average 1 per patient."""

    scores: np.ndarray
    ridge: Floats
    intervals: Intervals
    outcome: Outcome


class Blocks:
    """The likelihood of all the rows, a block at a time, with each subject's rows together."""

    def __init__(self, terms: Terms, rows: TrainingRows) -> None:
        self.terms, self.rows, outcome = terms, rows, rows.outcome
        # Subjects are dealt out in turn, so that any block is a fair sample of sorted rows.
        n_blocks = min(-(-len(outcome) // _BLOCK_ROWS), outcome.n_subjects)
        block = outcome.subject % n_blocks
        self.pieces = np.split(np.argsort(block, kind="stable"), np.bincount(block).cumsum()[:-1])
        self.kept = [self._build(piece) for piece in self.pieces[:_KEPT_BLOCKS]]
        self.is_plain = outcome.n_subjects == len(outcome) and np.allclose(
            outcome.weight, outcome.count
        )

    def __iter__(self) -> Iterator[Likelihood]:
        yield from self.kept
        yield from map(self._build, self.pieces[len(self.kept) :])

    def expand(self, coefficients: Floats) -> Expansion:
        return reduce(add, (block.expand(coefficients) for block in self))

    def fold_scores(self, coefficients: Floats, folds: Integers) -> Floats:
        """(folds, coefficients): each fold's part of the score."""
        weights = np.equal.outer(np.arange(folds.max() + 1), folds) * self.rows.outcome.weight
        blocks = zip(self.pieces, self, strict=True)
        return reduce(add, (weights[:, rows] @ b.scores(coefficients).T for rows, b in blocks))

    def dispersion(self, coefficients: Floats) -> float:
        """How many times more the score varies than for independent rows of equal weight."""
        if self.is_plain:
            return 1.0
        squares = [[np.square(root).sum() for root in b.score_roots(coefficients)] for b in self]
        modelled, *seen = np.sum(squares, axis=0)
        return float(max(seen) / modelled)

    def screen(
        self, coefficients: Floats, dispersion: float, graded: Booleans, columns: Columns
    ) -> Screen:
        """The residuals of the rows, or of an even sample of very many."""
        step = -(-len(self.pieces) // _KEPT_BLOCKS)
        pieces = self.pieces[::step]
        parts, residuals, information = [], [], []
        for block in self.kept if step == 1 else map(self._build, pieces):
            rows, weight = block.by_row(coefficients), block.outcome.weight / dispersion
            of_location = rows.hazard_root[LOCATION] ** 2
            of_location[block.events] += rows.event_root[LOCATION] ** 2
            parts.append(self.terms.location_parts(coefficients, block.regressors))
            residuals.append(rows.score * weight)
            # Among few expected events, one early event would look like strong evidence.
            information.append((of_location + rows.score[LOCATION] ** 2) * weight / 2)
        scores = self.rows.scores[np.concatenate(pieces)].T.copy()
        return Screen(
            self.terms,
            scores,
            np.hstack(parts),
            np.hstack(residuals),
            np.concatenate(information),
            graded,
            columns.variable,
        )

    def covariance_root(
        self, coefficients: Floats, at_mode: Expansion, dispersion: float, variances: Floats
    ) -> Floats:
        """Equation 9."""
        penalty = np.diag(dispersion / variances)
        covariance = np.linalg.inv(at_mode.information + penalty)
        if not self.is_plain:
            roots = (block.score_roots(coefficients)[2] for block in self)
            meat = sum(root @ root.T for root in roots)
            covariance = covariance @ (meat + dispersion * penalty) @ covariance
        values, vectors = np.linalg.eigh(covariance)
        root = vectors * np.sqrt(np.maximum(values, 0))
        # Directions go in the order of their share in the predictions' variance, and with signs
        # that the fit fixes, so that a few draws hold most of it whatever the order of the columns.
        root = root @ np.linalg.eigh(root.T @ at_mode.information @ root)[1][:, ::-1]
        signs = np.where(coefficients @ at_mode.information @ root < 0, -1, 1)
        return (root * signs).astype(np.float32, order="C").astype(np.float64)

    def _build(self, piece: Integers) -> Likelihood:
        rows = self.rows
        return Likelihood(
            self.terms,
            self.terms.regressors(rows.scores[piece], rows.ridge[piece]),
            rows.intervals[piece],
            rows.outcome[piece],
        )
