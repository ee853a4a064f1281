"""Fitting lifelines' regression models, and reading them as distributions."""

import warnings
from copy import deepcopy
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd

from pysurvq._utils.arrays import Floats
from pysurvq._utils.thinning import even_positions
from pysurvq.adapters.common import MAX_STEPS, read_curves, step_times
from pysurvq.data.frames import as_frame
from pysurvq.data.outcomes import Kind, Outcome, as_outcome, surv
from pysurvq.distributions import Curves, Distribution, ProportionalHazards, QuantileGrid
from pysurvq.nonparametric.curves import cox_baselines

# Quantiles are exact at these levels: every half percent, and steps into both tails.
_TAIL = np.geomspace(1e-6, 0.004, 16)
_LEVELS = np.unique(np.concatenate([_TAIL, np.arange(1, 200) / 200, 1 - _TAIL]))


def fit(fitter: Any, X: pd.DataFrame, outcome: Outcome) -> Any:
    """Fit a copy of a regression fitter to every column of `X`."""
    name = f"lifelines' {type(fitter).__name__}"
    _require_regression(fitter)
    if hasattr(fitter, "event_observed"):
        raise TypeError(
            f"This {type(fitter).__name__} is already fitted, and a new fit would not have its "
            "formula. Pass a function fit(X, y) that fits it."
        )
    parameters = signature(fitter.fit).parameters
    outcome.require([Kind.ENTRY] if "entry_col" in parameters else [], name)
    outcome, kept = outcome.without_zero_weights()
    fitter, frame = deepcopy(fitter), X[kept].assign(_time=outcome.time, _event=outcome.event)
    settings = _regressors(fitter, list(X)) if "regressors" in parameters else {}
    if outcome.entry is not None:
        frame["_entry"], settings["entry_col"] = outcome.entry, "_entry"
    if (outcome.weight != 1).any():
        frame["_weight"], settings["weights_col"] = outcome.weight, "_weight"
    if "robust" in parameters and (outcome.weight != outcome.count).any():
        settings["robust"] = True
    return fitter.fit(frame, "_time", "_event", **settings)


def _regressors(fitter: Any, columns: list[str]) -> dict[str, Any]:
    """By default, lifelines gives every column to each parameter, and some no intercept."""
    from lifelines import CRCSplineFitter, GeneralizedGammaRegressionFitter

    if fitter.regressors is not None:
        return {}
    if fitter.fit_intercept and not isinstance(fitter, CRCSplineFitter):
        return {}
    if not isinstance(fitter, GeneralizedGammaRegressionFitter):
        raise TypeError(
            f"lifelines' {type(fitter).__name__} must be told which covariates each of its "
            "parameters has. Pass a function fit(X, y) that fits it with `regressors`."
        )
    fitter.fit_intercept = True
    return {"regressors": {"mu_": columns, "sigma_": "1", "lambda_": "1"}}


def strata(fitter: Any) -> list[Any]:
    """The names of the columns that a fitter is stratified by."""
    return list(np.ravel(getattr(fitter, "strata", None) or []).tolist())


def _require_regression(model: Any) -> None:
    from lifelines import CoxTimeVaryingFitter
    from lifelines.fitters import RegressionFitter

    if not isinstance(model, RegressionFitter) or isinstance(model, CoxTimeVaryingFitter):
        raise TypeError(
            f"lifelines' {type(model).__name__} does not predict curves from baseline covariates. "
            "Use a regression model such as CoxPHFitter or WeibullAFTFitter."
        )


def distribution(model: Any, X: Any) -> Distribution:
    """What a fitted regression model predicts for the rows of `X`."""
    from formulaic.errors import DataMismatchWarning
    from lifelines import CoxPHFitter, LogLogisticAFTFitter, LogNormalAFTFitter, WeibullAFTFitter

    _require_regression(model)
    if not hasattr(model, "event_observed"):
        raise ValueError(f"This {type(model).__name__} is not fitted yet. Call its `fit` first.")
    if not hasattr(model, "durations"):
        raise ValueError(
            f"This {type(model).__name__} was fitted to interval-censored times, which are not "
            "supported. Pass its risks to pysurvq.predicted_risks."
        )
    frame = as_frame(X).reset_index(drop=True)  # lifelines aligns its results by index
    _check_columns(model, frame)
    with warnings.catch_warnings():
        # Otherwise a level that training did not have is coded as the reference.
        warnings.simplefilter("error", DataMismatchWarning)
        try:
            if isinstance(model, CoxPHFitter) and model.baseline_estimation_method == "breslow":
                return _proportional_hazards(model, frame)
            if isinstance(model, LogLogisticAFTFitter | LogNormalAFTFitter | WeibullAFTFitter):
                return _quantile_grid(model, frame)
            return _curves(model, frame)
        except DataMismatchWarning as mismatch:
            raise ValueError(f"`X` has a level not seen in training. {mismatch}") from None


def _proportional_hazards(model: Any, frame: pd.DataFrame) -> ProportionalHazards:
    log_risk = model.predict_log_partial_hazard(frame).to_numpy()
    # lifelines' own baseline is this one, but it ignores entry times and the end of each stratum.
    training = model._predicted_partial_hazards_
    entry = None if model.entries is None else model.entries.to_numpy()
    y = surv(training["T"].to_numpy(), training["E"].to_numpy(), entry=entry)
    outcome = as_outcome(y, training["W"].to_numpy(), weight_type="sampling", takes=[Kind.ENTRY])
    fitted = np.log(training["P"].to_numpy())
    if not model.strata:
        return ProportionalHazards(cox_baselines(outcome, fitted, None, "breslow"), log_risk)
    codes, known = training.index.to_flat_index().factorize()
    names = training.index.names
    keys = frame.set_index(names).index.to_flat_index()
    stratum = known.get_indexer(keys)
    if (stratum < 0).any():
        raise ValueError(
            f"The stratum {keys[stratum.argmin()]!r} of {', '.join(map(repr, names))} was not seen "
            "in training. Recode or drop those rows."
        )
    return ProportionalHazards(cox_baselines(outcome, fitted, codes, "breslow"), log_risk, stratum)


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
    times = np.union1d(observed[even_positions(len(observed), MAX_STEPS)], between)

    def predict(rows: slice) -> Floats:
        part = frame.iloc[rows]
        # Curves come grouped by stratum, and Aalen's model answers at its own steps, not `times`.
        curves = model.predict_survival_function(part, times=times)[part.index]
        steps = np.searchsorted(curves.index, times, side="right")
        return np.vstack([np.ones(len(part)), curves.to_numpy()])[steps].T

    return Curves(times, read_curves(predict, len(frame), len(times)), float(times[-1]))


def variables(model: Any) -> set[Any]:
    """The columns that a fitted model reads."""
    used = set(strata(model))
    for source in model.regressors.mappings.values():
        used |= set(source if isinstance(source, list) else source.required_variables)
    return used - {"Intercept"}


def _check_columns(model: Any, frame: pd.DataFrame) -> None:
    """lifelines answers a missing covariate with NaN, or drops the row."""
    used = variables(model)
    if absent := [repr(name) for name in used if name not in frame]:
        listed = ", ".join(sorted(absent))
        raise ValueError(f"`X` lacks the column(s) {listed}, which the model uses.")
    if gaps := [repr(name) for name in frame if name in used and frame[name].isna().any()]:
        raise ValueError(
            f"`X` has missing values in column(s) {', '.join(gaps)}. Impute or drop those rows."
        )
