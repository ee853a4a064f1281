"""The training rows as the start and the networks see them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pysurvq._utils.arrays import Floats, Integers
from pysurvq.data.outcomes import Outcome


@dataclass(frozen=True)
class Sample:
    inputs: NDArray[np.floating]
    places: Floats  # each row's time on the time scale
    outcome: Outcome  # with weights that average 1
    subjects: Integers
    folds: Integers

    @property
    def n_folds(self) -> int:
        return int(self.folds.max()) + 1
