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

from pysurvq.distributions import Distribution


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


def run(name: str, /, *args: Any, **settings: Any) -> dict[str, Any]:
    """Run an analysis. Its result holds no reference to Python, so R can save it."""
    return dict(vars(resolve_name(f"pysurvq.{name}")(*args, **settings)))
