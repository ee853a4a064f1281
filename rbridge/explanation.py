"""Entry points behind the R package's analyses.

Formulas live in R, so Python never sees the covariates. Its `X` holds row numbers, which R turns
back into rows. Permuting a column of them permutes a variable, and R then rebuilds every spline,
indicator and interaction that depends on it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

import pandas as pd

from pysurvq import explanation, metrics
from pysurvq.analysis.inputs import Analysis, for_each
from pysurvq.distributions import Distribution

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
    """A model whose R function takes the columns of `X` and gives a distribution, or why not."""

    predict: Callable[[list[Any]], Distribution | str]

    def predict_distribution(self, X: pd.DataFrame) -> Distribution:
        columns = [
            column.to_numpy(copy=True) if column.dtype.kind in "biuf" else column.tolist()
            for _, column in X.items()
        ]
        answer = self.predict(columns)
        if isinstance(answer, str):
            raise ValueError(answer)
        return answer


def ipcw_scores(
    models: dict[str, PredictedInR], X: pd.DataFrame, y: Any, y_train: Any, **settings: Any
) -> Analysis:
    """The CNQ paper's scores, with a row per model."""
    notes = [_IPCW_NOTE]
    predicted = for_each(models, lambda model: model.predict_distribution(X), notes)
    scores = {
        name: metrics.ipcw_scores(y_train, y, predicted[name], **settings) for name in predicted
    }
    table = pd.DataFrame(scores).T.reset_index(names="model")
    return Analysis("The CNQ paper's IPCW scores", table, tuple(notes))


def residuals(model: PredictedInR, X: pd.DataFrame, y: Any) -> Analysis:
    return Analysis("Residuals", explanation.residuals(model, X, y), (_RESIDUAL_NOTE,))


def run(name: str, /, *args: Any, **settings: Any) -> dict[str, Any]:
    """Run an analysis. Its result holds no reference to Python, so R can save it."""
    return dict(vars(resolve_name(name)(*args, **settings)))
