"""What every model shares: its input checks, and its predictions from one distribution."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from pysurvq._utils.arrays import Floats
from pysurvq._utils.checks import DEFAULT_TAUS
from pysurvq.data.covariates import Encoding
from pysurvq.data.outcomes import Kind, Outcome, as_outcome
from pysurvq.distributions import Distribution
from pysurvq.estimator.cohort import Cohort, check_cohort
from pysurvq.metrics import concordance

_CURVE_POINTS = 1000


@dataclass(frozen=True, eq=False)
class SurvivalFunction:
    """One subject's curve, to call or to plot from `x` and `y` as scikit-survival's."""

    x: Floats
    distribution: Distribution

    @property
    def y(self) -> Floats:
        return self.distribution.survival(self.x)[0]

    @property
    def domain(self) -> tuple[float, float]:
        return 0.0, self.distribution.max_time

    def __call__(self, times: ArrayLike) -> Any:
        survival = self.distribution.survival(times)[0]
        return survival if np.ndim(times) else float(survival[0])


class SurvivalEstimator(BaseEstimator, ABC):
    """A scikit-learn estimator for right-censored data. Subclasses fit and give a distribution."""

    # The kinds of outcome that `_fit` takes besides plain right censoring.
    _takes: tuple[Kind, ...] = ()

    @abstractmethod
    def _fit(self, cohort: Cohort) -> None:
        """Set the fitted attributes. `encoding_` and `max_time_` are already in place."""

    @abstractmethod
    def _distribution(self, matrix: Floats) -> Distribution:
        """Predict from a checked matrix, which is the model's own to change."""

    def fit(
        self, X: Any, y: Any, sample_weight: ArrayLike | None = None, groups: Any = None
    ) -> Self:
        """Fit to covariates `X` (an array or a data frame) and `y` from `pysurvq.surv`.

        A row of weight 0 is dropped. Rows that share a label in `groups` stay together in every
        internal split. A fit that fails or is interrupted leaves the model as it was.
        """
        outcome = as_outcome(y, sample_weight, groups, takes=self._takes, user=type(self).__name__)
        encoding, cohort = check_cohort(X, outcome)
        previous = dict(vars(self))
        try:
            self._describe_training(encoding, _summarise(cohort.outcome))
            self._fit(cohort)
        except BaseException:
            self.__dict__ = previous
            raise
        return self

    def predict_distribution(self, X: Any) -> Distribution:
        """Each row's predicted distribution, to ask several questions of one pass."""
        check_is_fitted(self)
        return self._distribution(self.encoding_.transform(X, type(self).__name__))

    def predict_quantiles(self, X: Any, taus: ArrayLike = DEFAULT_TAUS) -> Floats:
        """(n, k) survival-time quantiles; `inf` means not reached within follow-up."""
        return self.predict_distribution(X).quantiles(taus)

    def predict_survival(self, X: Any, times: ArrayLike) -> Floats:
        """(n, m) survival probabilities, in the order asked; NaN past follow-up."""
        return self.predict_distribution(X).survival(times)

    def predict_rmst(self, X: Any, horizon: float) -> Floats:
        """(n,) restricted mean survival times; NaN past follow-up."""
        return self.predict_distribution(X).rmst(horizon)

    def predict(self, X: Any) -> Floats:
        """(n,) risk scores: higher is riskier."""
        return self.predict_distribution(X).risk()

    def predict_survival_function(self, X: Any, return_array: bool = False) -> NDArray[Any]:
        """A callable curve per row or, with `return_array`, survival at `unique_times_`."""
        distribution = self.predict_distribution(X)
        if return_array:
            return distribution.survival(self.unique_times_)
        rows = (distribution[row : row + 1] for row in range(len(distribution)))
        return np.array([SurvivalFunction(self.unique_times_, row) for row in rows], dtype=object)

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """Harrell's concordance of `predict(X)` with `y`; NaN if no pair is comparable."""
        return concordance(y, self.predict(X), sample_weight=sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.categorical = tags.input_tags.string = True
        return tags

    def _describe_training(self, encoding: Encoding, summary: Mapping[str, Any]) -> None:
        self.encoding_ = encoding
        self.n_features_in_ = len(encoding.variables)
        self.__dict__.pop("feature_names_in_", None)
        if encoding.named:
            self.feature_names_in_ = np.array(encoding.variables, dtype=object)
        self.n_rows_: int = summary["n_rows"]
        self.n_events_: int = summary["n_events"]
        self.unique_times_: Floats = summary["unique_times"]
        self.max_time_ = float(self.unique_times_[-1])


def _summarise(outcome: Outcome) -> dict[str, Any]:
    times = np.union1d(outcome.time[outcome.event], outcome.time.max())
    picked = np.linspace(0, len(times) - 1, min(len(times), _CURVE_POINTS)).round().astype(np.intp)
    return {
        "n_rows": len(outcome),
        "n_events": int(outcome.event.sum()),
        "unique_times": times[picked],
    }
