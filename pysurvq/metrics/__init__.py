"""Scores of predicted distributions against censored outcomes, with Kaplan-Meier weights."""

from pysurvq.metrics.antolini import antolini_concordance
from pysurvq.metrics.brier import brier_score, integrated_brier_score
from pysurvq.metrics.ipcw import ipcw_scores
from pysurvq.metrics.quantiles import (
    crossing_rate,
    interval_coverage,
    pinball_by_level,
    pinball_loss,
    quantile_calibration,
)
from pysurvq.metrics.ranking import auc, concordance, uno_concordance
from pysurvq.metrics.scorers import scorer

__all__ = [
    "antolini_concordance",
    "auc",
    "brier_score",
    "concordance",
    "crossing_rate",
    "integrated_brier_score",
    "interval_coverage",
    "ipcw_scores",
    "pinball_by_level",
    "pinball_loss",
    "quantile_calibration",
    "scorer",
    "uno_concordance",
]
