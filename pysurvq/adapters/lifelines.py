"""lifelines' models as distributions."""

import warnings
from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd

from pysurvq._utils.arrays import Floats
from pysurvq.adapters.common import MAX_STEPS, kept_steps, read_curves, step_times
from pysurvq.data.covariates import as_frame
from pysurvq.distributions import Curves, Distribution, ProportionalHazards, QuantileGrid
from pysurvq.nonparametric.curves import StepCurve

# Quantiles are exact at these levels: every half percent, and steps into both tails.
_TAIL = np.geomspace(1e-6, 0.004, 16)
_LEVELS = np.unique(np.concatenate([_TAIL, np.arange(1, 200) / 200, 1 - _TAIL]))


def fit(fitter: Any, X: pd.DataFrame, y: Any, sample_weight: Floats | None = None) -> Any:
    """Fit a copy of a regression fitter to every column of `X`."""
    if hasattr(fitter, "durations"):
        raise TypeError(
            f"This {type(fitter).__name__} is already fitted, and a new fit would not have its "
            "formula. Pass a function fit(X, y) that fits it."
        )
    frame = X.assign(_time=y["time"], _event=y["event"])
    if sample_weight is None:
        return deepcopy(fitter).fit(frame, "_time", "_event")
    frame = frame.assign(_weight=sample_weight)
    return deepcopy(fitter).fit(frame, "_time", "_event", weights_col="_weight", robust=True)


def strata(fitter: Any) -> list[Any]:
    return list(np.ravel(getattr(fitter, "strata", None) or []).tolist())


def distribution(model: Any, X: Any) -> Distribution:
    from formulaic.errors import DataMismatchWarning
    from lifelines import CoxPHFitter, CoxTimeVaryingFitter
    from lifelines.fitters import ParametericAFTRegressionFitter, RegressionFitter

    if not isinstance(model, RegressionFitter) or isinstance(model, CoxTimeVaryingFitter):
        raise TypeError(
            f"lifelines' {type(model).__name__} does not predict curves from baseline covariates. "
            "Use a regression model such as CoxPHFitter or WeibullAFTFitter."
        )
    if not hasattr(model, "durations"):
        raise ValueError(f"This {type(model).__name__} is not fitted yet. Call its `fit` first.")
    frame = as_frame(X).reset_index(drop=True)  # lifelines aligns its results by index
    _check_columns(model, frame)
    with warnings.catch_warnings():
        # Otherwise a level that training did not have is coded as the reference.
        warnings.simplefilter("error", DataMismatchWarning)
        try:
            if isinstance(model, CoxPHFitter) and model.baseline_estimation_method == "breslow":
                return _proportional_hazards(model, frame)
            if isinstance(model, ParametericAFTRegressionFitter):
                return _quantile_grid(model, frame)
            return _curves(model, frame)
        except DataMismatchWarning as mismatch:
            raise ValueError(f"`X` has a level not seen in training. {mismatch}") from None


def _proportional_hazards(model: Any, frame: pd.DataFrame) -> ProportionalHazards:
    log_risk = model.predict_log_partial_hazard(frame).to_numpy()
    hazards = model.baseline_cumulative_hazard_
    times, values = step_times(hazards.index), hazards.to_numpy().T
    if not model.strata:
        return ProportionalHazards([StepCurve(times, values[0], 0.0)], log_risk)
    # Every stratum's baseline runs to the last time of all, past its own follow-up.
    ends = model._predicted_partial_hazards_.groupby(model.strata, observed=True)["T"].max()
    names = ends.index.names
    followed = hazards.index.to_numpy() <= np.array([[ends[key]] for key in hazards.columns])
    baselines = [StepCurve(times[s], h[s], 0.0) for s, h in zip(followed, values, strict=True)]
    keys = frame.set_index(names).index.to_flat_index()
    stratum = pd.Index(list(hazards.columns), tupleize_cols=False).get_indexer(keys)
    if (stratum < 0).any():
        raise ValueError(
            f"The stratum {keys[stratum.argmin()]!r} of {', '.join(map(repr, names))} was not seen "
            "in training. Recode or drop those rows."
        )
    return ProportionalHazards(baselines, log_risk, stratum)


def _quantile_grid(model: Any, frame: pd.DataFrame) -> QuantileGrid:
    def log_quantiles(rows: pd.DataFrame, levels: Floats) -> Floats:
        # lifelines' p is the share that survives.
        return np.log(np.asarray(model.predict_percentile(rows, p=1 - levels)))

    # Each call evaluates the formula anew. On log time, all rows share one shape.
    shape = log_quantiles(frame.iloc[[0] * len(_LEVELS)].reset_index(drop=True), _LEVELS)
    shape = (shape - shape[0]) / (shape[-1] - shape[0])
    first, last = (log_quantiles(frame, level)[:, None] for level in _LEVELS[[0, -1]])
    return QuantileGrid(_LEVELS, first + (last - first) * shape, float(model.durations.max()))


def _curves(model: Any, frame: pd.DataFrame) -> Curves:
    observed = np.unique(step_times(model.durations))
    # Times between the observed ones resolve a smooth curve when there are few of those.
    between = np.quantile(np.append(0, observed), np.linspace(0, 1, MAX_STEPS)[1:])
    times = np.union1d(observed[kept_steps(len(observed))], between)

    def predict(rows: slice) -> Floats:
        part = frame.iloc[rows]
        # Aalen's model ignores `times`, and answers at its own steps.
        curves = model.predict_survival_function(part, times=times)
        steps = np.searchsorted(curves.index, times, side="right")
        return np.vstack([np.ones(len(part)), curves.to_numpy()])[steps].T

    return Curves(times, read_curves(predict, len(frame), len(times)), float(times[-1]))


def _check_columns(model: Any, frame: pd.DataFrame) -> None:
    """lifelines answers a missing covariate with NaN, or drops the row."""
    used = set(strata(model))
    for source in model.regressors.mappings.values():
        used |= set(source if isinstance(source, list) else source.required_variables)
    used.discard("Intercept")
    if absent := [repr(name) for name in used if name not in frame]:
        listed = ", ".join(sorted(absent))
        raise ValueError(f"`X` lacks the column(s) {listed}, which the model uses.")
    if gaps := [repr(name) for name in frame if name in used and frame[name].isna().any()]:
        raise ValueError(
            f"`X` has missing values in column(s) {', '.join(gaps)}. Impute or drop those rows."
        )
