"""The terms of the regression, their regressors, and the order of their coefficients."""

from dataclasses import dataclass, field, fields, replace
from enum import Enum
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from pysurvq._utils.arrays import Floats, Integers
from pysurvq.regression.link import USUAL_FRAILTY
from pysurvq.regression.normal_scores import NormalScores
from pysurvq.regression.spline import TimeSpline

N_WAVES = 4
# A product of two outlying scores would dominate the fit, so each is bounded smoothly by this.
_BOUND = 2.0


class TermKind(Enum):
    """The blocks of coefficients, in their order."""

    SLOPE = "slope of time"
    BEND = "bend of time"
    INTERCEPT = "intercept"
    RIDGE = "ridge score"
    LINEAR = "linear"
    SKEW = "skew"
    CURVE = "curve"
    THRESHOLD = "threshold"
    PAIR = "interaction"
    SPREAD = "spread"
    VARYING = "changes with time"
    FRAILTY = "frailty"


_OF_LOCATION = list(TermKind)[2:9]


class Regressors(NamedTuple):
    """Each has a column per row of the data."""

    offset: Floats
    location: Floats
    spread: Floats
    varying: Floats


class Parameters(NamedTuple):
    """The parameters of equation 2 for some rows."""

    location: Floats
    inverse_spread: Floats
    slopes: Floats  # (segments, n), or (segments, 1) if no effect changes with time
    log_frailty: float


def _no_columns() -> Integers:
    return np.arange(0)


@dataclass(frozen=True, eq=False)
class Terms:
    """Which columns have which terms. A threshold rises between the two scores of its `cuts`."""

    spline: TimeSpline
    skews: NormalScores  # from each column's score to its skew
    has_ridge: bool
    linear: Integers
    curved: Integers = field(default_factory=_no_columns)
    stepped: Integers = field(default_factory=_no_columns)
    cuts: Floats = field(default_factory=lambda: np.empty((0, 2)))
    pairs: Integers = field(default_factory=lambda: _no_columns().reshape(0, 2))
    spread: Integers = field(default_factory=_no_columns)
    varying: Integers = field(default_factory=_no_columns)

    @cached_property
    def shapes(self) -> dict[TermKind, tuple[int, int]]:
        """Each kind's number of terms, and of coefficients in a term."""
        n_segments = self.spline.n_segments
        return {
            TermKind.SLOPE: (1, 1),
            TermKind.BEND: (1, n_segments - 1),
            TermKind.INTERCEPT: (1, 1),
            TermKind.RIDGE: (int(self.has_ridge), 1),
            TermKind.LINEAR: (len(self.linear), 1),
            TermKind.SKEW: (len(self.curved), 1),
            TermKind.CURVE: (len(self.curved), N_WAVES),
            TermKind.THRESHOLD: (len(self.stepped), 1),
            TermKind.PAIR: (len(self.pairs), 1),
            TermKind.SPREAD: (len(self.spread), 1),
            TermKind.VARYING: (len(self.varying), n_segments),
            TermKind.FRAILTY: (1, 1),
        }

    @cached_property
    def blocks(self) -> dict[TermKind, slice]:
        """Where each kind's coefficients lie in the vector of all of them."""
        ends = np.cumsum([0, *(n * size for n, size in self.shapes.values())]).tolist()
        return dict(zip(TermKind, map(slice, ends[:-1], ends[1:]), strict=True))

    @property
    def columns(self) -> dict[TermKind, Integers]:
        """For each kind of covariate effect, a row per term with its column or two."""
        single = {
            TermKind.LINEAR: self.linear,
            TermKind.CURVE: self.curved,
            TermKind.THRESHOLD: self.stepped,
            TermKind.SPREAD: self.spread,
            TermKind.VARYING: self.varying,
        }
        return {kind: each[:, None] for kind, each in single.items()} | {TermKind.PAIR: self.pairs}

    @property
    def size(self) -> int:
        return self.blocks[TermKind.FRAILTY].stop

    @property
    def of_time(self) -> slice:
        return slice(self.spline.n_segments)

    @property
    def of_location(self) -> slice:
        return slice(self.blocks[_OF_LOCATION[0]].start, self.blocks[_OF_LOCATION[-1]].stop)

    def adding(self, **more: np.ndarray) -> Self:
        """With more terms after those of each kind. A column in any term has a linear one too."""
        longer: dict[str, Any] = {k: np.concatenate([getattr(self, k), more[k]]) for k in more}
        added = replace(self, **longer)
        used = [added.curved, added.stepped, added.pairs.ravel(), added.spread, added.varying]
        return replace(
            added, linear=np.append(self.linear, np.setdiff1d(np.concatenate(used), self.linear))
        )

    def positions(self, kind: TermKind) -> Integers:
        """A row per term of a kind, with the positions of its coefficients."""
        return np.arange(self.size)[self.blocks[kind]].reshape(self.shapes[kind])

    def positions_in(self, larger: Self) -> Integers:
        """Where these coefficients lie among those of terms that were made by `adding`."""
        return np.concatenate(
            [
                larger.blocks[kind].start + np.arange(block.stop - block.start)
                for kind, block in self.blocks.items()
            ]
        )

    def by_importance(self, coefficients: Floats) -> Integers:
        """The columns that have a term, by the falling sum of their squared coefficients."""
        sizes = np.zeros(len(self.skews.knots))
        for kind, columns in self.columns.items():
            squares = coefficients[self.positions(kind)] ** 2
            np.add.at(sizes, columns, squares.mean(axis=1, keepdims=True))
        return self.linear[np.argsort(-sizes[self.linear], kind="stable")]

    def location_parts(self, coefficients: Floats, regressors: Regressors) -> Floats:
        """(2, n): what the linear terms add to each row's location, and what the others add."""
        is_linear = np.arange(self.size) < self.blocks[TermKind.CURVE].start
        parts = coefficients * [is_linear, ~is_linear]
        parts[:, self.blocks[TermKind.RIDGE]] = 0
        return parts[:, self.of_location] @ regressors.location

    def nonlinear_variance(self, coefficients: Floats, information: Floats) -> float:
        """The variance over rows that the terms beyond the linear ones add to the predictor."""
        linear = slice(self.blocks[TermKind.CURVE].start)
        rest = slice(linear.stop, -1)
        shared = information[linear, rest] @ coefficients[rest]
        total = coefficients[rest] @ information[rest, rest] @ coefficients[rest]
        explained = shared @ np.linalg.solve(
            information[linear, linear] + np.eye(linear.stop), shared
        )
        intercept = self.blocks[TermKind.INTERCEPT].start
        return max(0.0, float(total - explained)) / information[intercept, intercept]

    def regressors(self, scores: np.ndarray, ridge: Floats) -> Regressors:
        """From (n, columns) normal scores, and each row's ridge score."""

        def pick(columns: Integers) -> Floats:
            return scores.T[columns].astype(np.float64, copy=False)

        curved = pick(self.curved)
        paired, position = np.unique(self.pairs, return_inverse=True)
        first, second = bounded(pick(paired))[position.reshape(-1, 2).T]
        low, high = self.cuts.T[..., None]
        location = [
            np.ones((1, len(scores))),
            ridge[None][: self.has_ridge],
            pick(self.linear),
            self.skews[self.curved].transform(curved.T).T,
            waves(curved).reshape(len(curved) * N_WAVES, len(scores)),
            2 * np.clip((pick(self.stepped) - low) / (high - low), 0, 1) - 1,
            first * second,
        ]
        spread, varying = bounded(pick(self.spread)), bounded(pick(self.varying))
        return Regressors(-ridge, np.vstack(location), spread, varying)

    def parameters(self, coefficients: Floats, regressors: Regressors) -> Parameters:
        spline, blocks = self.spline, self.blocks
        log_slopes = (spline.changes @ coefficients[self.of_time])[:, None]
        if len(self.varying):
            by_wave = coefficients[blocks[TermKind.VARYING]].reshape(len(self.varying), -1).T
            log_slopes = log_slopes + (spline.waves @ by_wave) @ regressors.varying
        return Parameters(
            regressors.offset + coefficients[self.of_location] @ regressors.location,
            np.exp(-coefficients[blocks[TermKind.SPREAD]] @ regressors.spread),
            np.exp(log_slopes),
            np.log(USUAL_FRAILTY) + coefficients[-1],
        )

    def export(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)[2:]}


def bounded(scores: np.ndarray) -> np.ndarray:
    return _BOUND * np.tanh(scores / _BOUND)


def waves(scores: np.ndarray) -> np.ndarray:
    """(columns, waves, n) cosines of (columns, n) scores, smaller as they get rougher."""
    cosine = np.cos((np.clip(scores, -3.5, 3.5) + 3.5) * (np.pi / 7))
    multiples = [np.ones_like(cosine), cosine]
    for _ in range(N_WAVES):
        multiples.append(2 * cosine * multiples[-1] - multiples[-2])
    return np.stack([multiples[k] * (2 / k) ** 2 for k in range(2, 2 + N_WAVES)], axis=1)
