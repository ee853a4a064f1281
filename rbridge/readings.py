"""From what baselines.R reads off a fit to a predicted distribution.

rpy2 and reticulate both deliver readings. One gives a single value as an array and the other as
a scalar, so every field is read in a way that takes either.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import stats

from pysurvq._utils.arrays import Floats
from pysurvq.data.outcomes import as_outcome, surv
from pysurvq.distributions import (
    Distribution,
    LinearQuantiles,
    LocationScale,
    ProportionalHazards,
    ResponseAxis,
)
from pysurvq.nonparametric.curves import StepCurve, baseline_hazard

Reading = Mapping[str, Any]

_NOISE = {
    "extreme": stats.gumbel_l,
    "gaussian": stats.norm,
    "logistic": stats.logistic,
    "t": stats.t,
}


def read_distribution(reading: Reading) -> Distribution:
    kind = _single(reading["kind"])
    if kind == "coxph":
        baselines = cox_baselines(reading["training"])
        stratum = _copy(reading["stratum"]).astype(np.intp) - 1 if len(baselines) > 1 else None
        return ProportionalHazards(baselines, _copy(reading["log_risk"]), stratum)
    axis = ResponseAxis.of(_copy(reading["time"]), logged=_single(reading["logged"]))
    if kind == "crq":
        design, levels, coefficients = (
            _copy(reading[field]) for field in ("design", "levels", "coefficients")
        )
        return LinearQuantiles(design, levels, coefficients, axis)
    noise = _NOISE[_single(reading["family"])](*_copy(reading["df"]))
    return LocationScale(_copy(reading["location"]), _copy(reading["scale"]), noise, axis)


def cox_baselines(training: Reading) -> list[StepCurve]:
    """The cumulative hazard of each stratum, from `coxph_training` of baselines.R."""
    outcome = as_outcome(surv(training["time"], training["event"]), training["weight"])
    log_risk, stratum = _copy(training["log_risk"]), _copy(training["stratum"])
    order = np.argsort(stratum, kind="stable")
    return [
        baseline_hazard(outcome[rows], log_risk[rows], ties=_single(training["ties"]))
        for rows in np.split(order, np.flatnonzero(np.diff(stratum[order])) + 1)
    ]


def _single(value: Any) -> Any:
    return np.asarray(value).item()


def _copy(values: Any) -> Floats:
    return np.array(values, dtype=np.float64, ndmin=1)
