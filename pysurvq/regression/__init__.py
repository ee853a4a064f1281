"""A generalised odds-rate (Royston-Parmar) regression with empirical-Bayes shrinkage.

It is CNQ's base model, and the model of censoring times. docs/regression.md has its equations.
"""

from pysurvq.regression.fitting import fit_regression
from pysurvq.regression.model import Regression

__all__ = ["Regression", "fit_regression"]
