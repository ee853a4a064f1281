"""The regression that the default backbone starts from, and falls back on when data are few."""

from pysurvq.cnq.start.model import Start
from pysurvq.cnq.start.regression import fit_start

__all__ = ["Start", "fit_start"]
