"""The fitted start: a map for each row between the time scale and its log cumulative hazard."""

from dataclasses import dataclass

import numpy as np
import torch

from pysurvq._utils.arrays import Floats, Integers
from pysurvq.cnq.start.likelihood import log_hazard_at, standardised_time
from pysurvq.cnq.start.terms import regressors

# A logistic has variance pi**2 / 3. Doubt counts twice: it is added to new rows' errors, and it
# was taken out of the training rows'.
_WIDENING = 2 * 3 / np.pi**2


@dataclass(frozen=True, eq=False)
class Start:
    leading: Integers
    pivot: float
    location: Floats
    covariance: Floats  # of the location's coefficients
    spread: Floats
    log_frailty: float

    def place(self, log_hazards: Floats, inputs: np.ndarray) -> Floats:
        """Where on the time scale each row reaches each of its (n, k) log cumulative hazards."""
        centre, width = self._locate(inputs)
        return centre + width * (standardised_time(log_hazards, self.log_frailty) - self.pivot)

    def log_hazard(self, places: Floats, inputs: np.ndarray) -> Floats:
        """The inverse of `place`."""
        centre, width = self._locate(inputs)
        return log_hazard_at(self.pivot + (places - centre) / width, self.log_frailty)

    def _locate(self, inputs: np.ndarray) -> tuple[Floats, Floats]:
        # torch does these products because numpy's threads would fight the networks' for the cores.
        location, spread = map(torch.from_numpy, regressors(inputs, self.leading))
        # What is not known of a row's location widens its distribution.
        doubt = torch.linalg.vecdot(location @ torch.tensor(self.covariance), location)
        width = (spread @ torch.tensor(self.spread)).exp() * (1 + _WIDENING * doubt).sqrt()
        return (location @ torch.tensor(self.location)).numpy()[:, None], width.numpy()[:, None]
