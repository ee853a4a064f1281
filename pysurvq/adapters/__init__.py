"""Fitting and reading models of any supported library. Each library's quirks stay in its file."""

from pysurvq.adapters.fitting import fit_model, seeded, share_imputation
from pysurvq.adapters.predicting import as_distribution, is_training_data, used_columns

__all__ = [
    "as_distribution",
    "fit_model",
    "is_training_data",
    "seeded",
    "share_imputation",
    "used_columns",
]
