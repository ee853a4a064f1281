"""From what R reads off a fit to a predicted distribution.

rpy2 and reticulate both deliver readings. One gives a single value as an array and the other as
a scalar, so every field is read in a way that takes either.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import stats

from pysurvq._utils.arrays import Floats, Integers
from pysurvq.adapters.common import read_curves, step_times
from pysurvq.data.outcomes import Kind, as_outcome, surv
from pysurvq.distributions import (
    Curves,
    Distribution,
    LinearQuantiles,
    LocationScale,
    NoPosterior,
    ProportionalHazards,
    ResponseAxis,
)
from pysurvq.distributions.by_cause import ByCause
from pysurvq.distributions.cox_posterior import CoxError
from pysurvq.distributions.posterior import covariance_root
from pysurvq.distributions.survreg_posterior import LocationScalePosterior
from pysurvq.nonparametric.curves import cox_baselines

Reading = Mapping[str, Any]

_NOISE = {
    "extreme": stats.gumbel_l,
    "gaussian": stats.norm,
    "logistic": stats.logistic,
    "t": stats.t,
}


class ModelReading:
    """The `model` of baselines.R's `read_fit`, ready to predict any rows."""

    def __init__(self, reading: Reading) -> None:
        training = reading["training"]
        y = surv(training["time"], training["event"], entry=training.get("entry"))
        # As in survival, weights are counts unless the fit has a robust variance.
        robust = _single(reading.get("error", {}).get("robust", False))
        weight_type = "sampling" if robust else "frequency"
        self.outcome = as_outcome(y, training.get("weights"), None, weight_type, takes=[Kind.ENTRY])
        self.coefficients = _copy(reading["coefficients"])

    def distribution(self, rows: Reading) -> Distribution:
        """Predict from what baselines.R's `read_rows` gives."""
        return self._distribution(_copy(rows["design"]), _codes(rows["stratum"]))

    def _distribution(self, design: Floats, stratum: Integers) -> Distribution:
        raise NotImplementedError


class _Coxph(ModelReading):
    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        self.means, ties = _copy(reading["means"]), _single(reading["ties"])
        log_risk, stratum = _copy(reading["log_risk"]), _codes(reading["stratum"])
        self.baselines = cox_baselines(self.outcome, log_risk, stratum, ties)
        error = reading.get("error", {"reason": "The error of this coxph fit was not read."})
        self.error: CoxError | NoPosterior
        if "reason" in error:
            self.error = NoPosterior(_single(error["reason"]))
            return
        n_columns = len(self.coefficients)
        self.error = CoxError.estimate(
            replace(self.outcome, subject=_codes(error["subject"])),
            log_risk,
            _copy(error["design"]).reshape(len(log_risk), n_columns),
            stratum,
            covariance=_copy(error["covariance"]).reshape(n_columns, n_columns),
            ties=ties,
        )

    def _distribution(self, design: Floats, stratum: Integers) -> Distribution:
        design = design.reshape(len(stratum), len(self.coefficients))
        estimate = ProportionalHazards(
            self.baselines,
            (design - self.means) @ self.coefficients,
            stratum if len(self.baselines) > 1 else None,
        )
        if isinstance(self.error, NoPosterior):
            return replace(estimate, posterior=self.error)
        return self.error.attach(estimate, design)


class _Crq(ModelReading):
    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        self.axis = ResponseAxis.of(self.outcome.time, logged=_single(reading["logged"]))
        self.levels = _copy(reading["levels"])

    def _distribution(self, design: Floats, stratum: Integers) -> Distribution:
        design = design.reshape(len(stratum), len(self.coefficients))
        return LinearQuantiles(design, self.levels, self.coefficients, self.axis)


class _Survreg(ModelReading):
    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        self.axis = ResponseAxis.of(self.outcome.time, logged=_single(reading["logged"]))
        self.noise = _NOISE[_single(reading["family"])](*_copy(reading["df"]))
        self.scales = _copy(reading["scales"])
        self.root = covariance_root(_copy(reading["covariance"]))

    def _distribution(self, design: Floats, stratum: Integers) -> Distribution:
        design = design.reshape(len(stratum), len(self.coefficients))
        location = design @ self.coefficients
        estimate = LocationScale(location, self.scales[stratum], self.noise, self.axis)
        posterior = LocationScalePosterior(estimate, design, stratum, self.root)
        return replace(estimate, posterior=posterior)


def read_model(reading: Reading) -> ModelReading:
    """Prepare a `coxph`, `crq` or `survreg` fit to predict."""
    return {"coxph": _Coxph, "crq": _Crq, "survreg": _Survreg}[_single(reading["kind"])](reading)


def read_risks(risks: Sequence[Floats], times: Floats, causes: Sequence[str]) -> Distribution:
    """Curves from `predictRisk`: one (n, m) matrix of risks, or one for each of `causes`."""
    points = step_times(times)

    def curves(table: Floats) -> Curves:
        table = np.reshape(table, (-1, len(points)))
        values = read_curves(lambda rows: 1 - table[rows], len(table), len(points))
        return Curves(points, values, float(points[-1]))

    parts = tuple(map(curves, risks))
    return ByCause(tuple(causes), parts) if causes else parts[0]


def relabelled(distribution: ByCause, causes: Sequence[str]) -> ByCause:
    """The same incidences, under the labels that the outcome gives their causes."""
    return replace(distribution, labels=tuple(causes))


def _single(value: Any) -> Any:
    return np.asarray(value).item()


def _copy(values: Any) -> Floats:
    return np.array(values, dtype=np.float64, ndmin=1)


def _codes(values: Any) -> Integers:
    return _copy(values).astype(np.intp) - 1
