"""The error of a fit, as draws of its predicted distribution (see docs/predictions.md)."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from pysurvq._utils.arrays import Floats, ratio

if TYPE_CHECKING:
    from pysurvq.distributions.base import Distribution

# More draws give the exact variance of larger models, and an interval takes longer.
N_DRAWS = 64
# Independent parts of a model, such as its causes, take their draws this many indices apart.
STREAM = N_DRAWS * 2**16


class NoDrawsError(ValueError):
    """A model does not know the error of its fit, so it gives no draws and no intervals."""


class Posterior(ABC):
    """What a model knows of the error of its fit, for the rows of one predicted distribution.

    A subclass is indexed by rows, as its distribution is, and takes all its randomness from
    `standard_normals`.
    """

    @abstractmethod
    def __getitem__(self, rows: Any) -> Self: ...

    @abstractmethod
    def draw(self, index: int) -> "Distribution":
        """Predict these rows from one draw of the model.

        Parameters
        ----------
        index : int
            Which draw. It is the same draw of the model whatever the rows.

        Returns
        -------
        Distribution
            The prediction of that draw.
        """


@dataclass(frozen=True)
class NoPosterior(Posterior):
    """The posterior of a model that has none.

    Parameters
    ----------
    reason : str
        What the user is told on asking for draws or intervals.
    """

    reason: str

    def __getitem__(self, rows: Any) -> Self:
        return self

    def draw(self, index: int) -> "Distribution":
        """Refuse, with the reason.

        Parameters
        ----------
        index : int
            Which draw was asked for.

        Returns
        -------
        Distribution
            Nothing is ever returned: this raises `NoDrawsError`.
        """
        raise NoDrawsError(self.reason)


UNKNOWN_ERROR = NoPosterior(
    "This model does not give the error of its fit, so it has no intervals."
)
OLD_FILE = NoPosterior(
    "This model was saved by pysurvq 0.1, whose files do not hold the error of the fit. "
    "Refit the model to get intervals."
)


def standard_normals(index: int, size: int) -> Floats:
    """Give the standard normal numbers behind one draw of a model.

    Within each block of 64 draws, every coordinate has a mean of exactly 0, and coordinates 0 to
    62 have exactly the identity as their covariance, as do 63 to 125, and so on. A few draws
    then give the variance that would otherwise take thousands.

    Parameters
    ----------
    index : int
        Which draw.
    size : int
        How many numbers. Asking for more leaves the first ones as they are.

    Returns
    -------
    (size,) array
        The same numbers at every call.
    """
    block, row = divmod(index, N_DRAWS)
    groups = range(size // (N_DRAWS - 1) + 1)
    return np.concatenate([_balanced_normals(block, group)[row] for group in groups])[:size]


@lru_cache(maxsize=256)
def _balanced_normals(block: int, group: int) -> Floats:
    # RandomState's streams never change, so a saved model keeps its intervals.
    normals = np.random.RandomState([block, group]).standard_normal((N_DRAWS, N_DRAWS - 1))
    orthonormal, triangle = np.linalg.qr(normals - normals.mean(axis=0))
    return np.sqrt(N_DRAWS) * orthonormal * np.sign(np.diag(triangle))


def covariance_root(covariance: Floats) -> Floats:
    """A matrix R with R R' = `covariance`, which unlike eigenvectors never flips by rounding."""
    scale = np.sqrt(np.abs(np.diag(covariance)))
    values, vectors = np.linalg.eigh(ratio(covariance, np.outer(scale, scale)))
    return scale[:, None] * (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T
