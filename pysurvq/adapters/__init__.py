"""Fitting and reading models of any supported library. Each library's quirks stay in its file."""

from pysurvq.adapters.fitting import fit_model, seeded
from pysurvq.adapters.predicting import as_distribution

__all__ = ["as_distribution", "fit_model", "seeded"]
