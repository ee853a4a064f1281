"""Whether a model shrank or left out a variable, which biases its adjusted contrast towards 0."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pysurvq._utils.wrappers import comes_from, fitted_model
from pysurvq.analysis.results import report
from pysurvq.distributions import Distribution
from pysurvq.estimator import Recalibrated
from pysurvq.explanation.refits import Coded

_ROWS_COMPARED = 1000


def check_unshrunken(model: Any, variable: str, notes: list[str]) -> None:
    """Refuse one of our models that shrank `variable`, and say so of any other that may have."""
    while isinstance(model, Coded | Recalibrated):
        model = model.model
    final = fitted_model(model)
    # A pipeline may have renamed the variable.
    if hasattr(final, "unpenalized") and (final is model or variable in final.encoding_.terms):
        _require_unpenalized(final, variable)
    elif shrinks := _shrinks(final):
        report(
            notes,
            f"This model shrinks the effect of {variable!r}, so the contrast is biased towards 0. "
            "Use a CNQ with that variable in `unpenalized`, or a regression with no penalty.",
        )
    elif shrinks is None:
        notes.append(
            f"If this model shrinks the effect of {variable!r}, as forests and penalised "
            "regressions do, the contrast is biased towards 0."
        )


def check_used(predictions: Iterator[Distribution], variable: str) -> None:
    """Refuse predictions that are the same at every value, which would read as a sure 0."""
    first = next(predictions)[:_ROWS_COMPARED]
    times = np.minimum(np.median(first.quantiles([0.05, 0.5]), axis=0), first.max_time)
    curves = first.survival(times)
    if all(np.array_equal(each[:_ROWS_COMPARED].survival(times), curves) for each in predictions):
        raise ValueError(
            f"The model's predictions do not depend on {variable!r}, so it gives no adjusted "
            "contrast. Fit it again with that variable among its covariates."
        )


def _require_unpenalized(model: Any, variable: str) -> None:
    columns_of = model.encoding_.columns_of
    try:
        columns = columns_of([variable])
    except ValueError:  # it is a stratum of an R formula, or else `check_used` refuses it
        return
    spared = [*columns_of(model.unpenalized), *columns_of(getattr(model, "strata", None))]
    if not np.isin(columns, spared).all():
        raise ValueError(
            f"The model shrinks the effect of {variable!r} towards 0, which would bias an adjusted "
            f"contrast. Fit it again with {variable!r} in the setting `unpenalized`."
        )


def _shrinks(model: Any) -> bool | None:
    """None where that cannot be told. R's own fits, and any other model, may say in `shrinks`."""
    if comes_from(model, "lifelines"):
        return bool(np.any(getattr(model, "penalizer", 0)))
    if comes_from(model, "sksurv"):
        return type(model).__name__ != "CoxPHSurvivalAnalysis" or bool(np.any(model.alpha))
    return getattr(model, "shrinks", None)
