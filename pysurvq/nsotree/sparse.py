"""A network with few weights, and the derivatives of its score in them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pysurvq._utils.arrays import Booleans, Floats, Integers, row_chunks
from pysurvq.nsotree.network import with_constant


@dataclass(frozen=True, eq=False)
class SparseNetwork:
    """One member of an `ObliqueNetwork`, laid out as there, of which only `free` weights move.

    One weight of each split is fixed, which sets the split's scale.
    """

    weights: Floats
    free: Booleans

    @property
    def n_splits(self) -> int:
        return len(self.weights) - 1

    @property
    def n_inputs(self) -> int:
        """How many columns of the weights are the constant and the covariates."""
        return self.weights.shape[1] - self.n_splits

    def forward(self, inputs: Floats, softness: float = 0.0) -> tuple[Floats, Floats]:
        """The inputs followed by each split's output, and each split's slope, a column per row.

        Within `softness` of a split, a parabola rounds the corner of max(0, z).
        """
        features = np.empty((self.weights.shape[1], inputs.shape[1]))
        features[: len(inputs)] = inputs
        slopes = np.empty((self.n_splits, inputs.shape[1]))
        for split, seen in enumerate(range(len(inputs), len(features))):
            z = self.weights[split, :seen] @ features[:seen]
            slopes[split] = np.clip(z / (2 * softness) + 0.5, 0, 1) if softness else z >= 0
            features[seen] = np.maximum(z - softness, 0) + softness * slopes[split] ** 2
        return features, slopes

    def outputs(self, scaled: Floats) -> Floats:
        """(rows, splits) from covariates that have a row per subject."""
        chunks = row_chunks(len(scaled), self.weights.shape[1])
        parts = (self.forward(with_constant(scaled[rows]))[0] for rows in chunks)
        return np.concatenate([features[self.n_inputs :].T.copy() for features in parts])

    def score(self, scaled: Floats) -> Floats:
        constant, slopes, outputs = np.split(self.weights[-1], [1, self.n_inputs])
        return constant + scaled @ slopes + self.outputs(scaled) @ outputs

    def sensitivity(self, slopes: Floats) -> Floats:
        """The slope of the score in the sum that each row of the weights makes."""
        result = np.ones((len(self.weights), slopes.shape[1]))
        for split in reversed(range(self.n_splits)):
            readers = self.weights[split + 1 :, self.n_inputs + split]
            result[split] = slopes[split] * (readers @ result[split + 1 :])
        return result

    def jacobian(self, features: Floats, slopes: Floats, of: Booleans | None = None) -> Floats:
        """The slope of the score in each free weight, or in each weight marked in `of`."""
        places, sensitivity = np.argwhere(self.free if of is None else of), self.sensitivity(slopes)
        result = np.empty((len(places), features.shape[1]))
        for slope, (row, column) in zip(result, places.tolist(), strict=True):
            np.multiply(sensitivity[row], features[column], out=slope)
        return result

    def moved(self, change: Floats) -> Self:
        weights = self.weights.copy()
        weights[self.free] += change
        return type(self)(weights, self.free)

    def with_split(self, form: Floats, output: float, lead: int) -> Self:
        """Add a last split, with `form` as its weights, that the score reads with `output`."""
        movable = form != 0
        movable[0], movable[lead] = True, False
        weights = np.pad(np.insert(self.weights, -1, form, axis=0), ((0, 0), (0, 1)))
        free = np.pad(np.insert(self.free, -1, movable, axis=0), ((0, 0), (0, 1)))
        weights[-1, -1], free[-1, -1] = output, True
        return type(self)(weights, free)

    def turned_over(self) -> Self:
        """The same score with the last split's other side on: max(0, z) = z + max(0, -z)."""
        weights = self.weights.copy()
        weights[-1, 1:] += weights[-1, -1] * weights[-2, 1:]
        weights[-2] *= -1
        free = self.free.copy()
        free[-1] |= weights[-1] != 0
        return type(self)(weights, free)

    def without_unread(self) -> Self:
        """Drop the splits that nothing reads."""
        kept = np.ones(len(self.weights), dtype=bool)
        for split in reversed(range(self.n_splits)):
            kept[split] = self.weights[kept, self.n_inputs + split].any()
        index = np.ix_(kept, np.append(np.ones(self.n_inputs, dtype=bool), kept[:-1]))
        return type(self)(self.weights[index], self.free[index])

    def without_unused(self) -> tuple[Integers, Self]:
        """The covariates that some weight reads, and the network of those alone."""
        used = np.flatnonzero(((self.weights != 0) | self.free)[:, 1 : self.n_inputs].any(axis=0))
        columns = np.r_[0, 1 + used, self.n_inputs : self.weights.shape[1]]
        return used, type(self)(self.weights[:, columns], self.free[:, columns])

    def among(self, positions: Integers, n_covariates: int) -> Self:
        """The same network, when its covariates lie at `positions` of a larger set."""
        columns = np.r_[0, 1 + positions, 1 + n_covariates + np.arange(self.n_splits)]
        weights = np.zeros((len(self.weights), 1 + n_covariates + self.n_splits))
        free = np.zeros(weights.shape, dtype=bool)
        weights[:, columns], free[:, columns] = self.weights, self.free
        return type(self)(weights, free)

    def reach(self) -> Booleans:
        """(splits, covariates) what each split depends on, itself or through earlier splits."""
        read = (self.weights != 0) | self.free
        reach = read[:-1, 1 : self.n_inputs].copy()
        for split in range(self.n_splits):
            reach[split] |= reach[read[split, self.n_inputs :]].any(axis=0)
        return reach
