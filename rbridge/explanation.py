"""Entry points behind the R package's analyses.

Formulas live in R, so Python never sees the covariates. Its `X` holds row numbers, which R turns
back into rows. Permuting a column of them permutes a variable, and R then rebuilds every spline,
indicator and interaction that depends on it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pkgutil import resolve_name
from typing import Any, TypeVar

import pandas as pd

from pysurvq import explanation, metrics
from pysurvq.analysis.attempts import Survivors
from pysurvq.analysis.results import Analysis
from pysurvq.distributions import Distribution
from pysurvq.explanation.refits import Coded

T = TypeVar("T")
_IPCW_NOTE = (
    "These scores count observed events only. When subjects outlive follow-up they reward "
    "quantiles that are too short, so rank models with validate_models()."
)
_RESIDUAL_NOTE = (
    "`residual` is log time - log median: a lower bound for a censored subject, and -Inf where the "
    "median is not reached."
)


@dataclass(frozen=True)
class PredictedInR:
    """A model whose R function takes the columns of `X` and gives a distribution, or why not.

    `shrinks` says whether it shrank the variable of an adjusted contrast, if R can tell.
    """

    predict: Callable[[list[Any]], Distribution | str]
    shrinks: bool | None = None

    def predict_distribution(self, X: pd.DataFrame) -> Distribution:
        return _ask(self.predict, X)


def coded_in_r(model: Any, code: Callable[[list[Any]], pd.DataFrame | str]) -> Coded:
    """One of our models, with the R function that turns the columns of `X` into its own."""
    return Coded(model, partial(_ask, code))


def _ask(function: Callable[[list[Any]], T | str], X: pd.DataFrame) -> T:
    answer = function([_for_r(column) for _, column in X.items()])
    if isinstance(answer, str):
        raise ValueError(answer)
    return answer


def _for_r(column: pd.Series) -> Any:
    if column.dtype.kind in "biuf":
        return column.to_numpy(copy=True)
    return column.astype(object).where(column.notna(), None).tolist()


def ipcw_scores(
    models: dict[str, PredictedInR], X: pd.DataFrame, y: Any, y_train: Any, **settings: Any
) -> Analysis:
    """The CNQ paper's scores, with a row per model."""
    notes = [_IPCW_NOTE]
    predicted = Survivors(len(models), notes).each(
        lambda model: model.predict_distribution(X), models
    )
    scores = {
        name: metrics.ipcw_scores(y_train, y, predicted[name], **settings) for name in predicted
    }
    table = pd.DataFrame(scores).T.reset_index(names="model")
    return Analysis("The CNQ paper's IPCW scores", table, tuple(notes))


def residuals(model: PredictedInR, X: pd.DataFrame, y: Any, cause: Any = None) -> Analysis:
    return Analysis("Residuals", explanation.residuals(model, X, y, cause=cause), (_RESIDUAL_NOTE,))


def run(name: str, /, *args: Any, **settings: Any) -> dict[str, Any]:
    """Run an analysis. Its result holds no reference to Python, so R can save it."""
    return dict(vars(resolve_name(name)(*args, **settings)))
