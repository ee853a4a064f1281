"""Every kind of prediction, from the one distribution that a model gives."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from pysurvq._utils.arrays import Floats
from pysurvq._utils.checks import check_same_index, check_times
from pysurvq.data.outcomes import Kind, Outcome, as_outcome
from pysurvq.data.times import just_after
from pysurvq.distributions import Distribution, Interval
from pysurvq.estimator.training_summary import TrainingSummary, checksum
from pysurvq.metrics import concordance
from pysurvq.metrics.pairs import risk_ranks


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
        return float(np.max(self.distribution.start)), self.distribution.max_time

    def __call__(self, times: ArrayLike) -> Any:
        survival = self.distribution.survival(times)[0]
        return survival if np.ndim(times) else float(survival[0])


class SurvivalPredictor(BaseEstimator, ABC):
    """The methods that every fitted model has. A subclass gives `_predict`."""

    @abstractmethod
    def _predict(self, X: Any) -> Distribution:
        """Each row's distribution, from `start_time_` on."""

    def predict_distribution(
        self, X: Any, *, cause: Any = None, given: ArrayLike | None = None
    ) -> Distribution:
        """Predict each row's whole distribution, to ask several questions of one pass.

        Parameters
        ----------
        X : data frame or (n, p) array-like
            The covariates. Named columns are matched by name.
        cause : label, optional
            With competing risks, the cause to predict. By default, an event of any kind.
        given : float or (n,) array-like, optional
            A time at which the subjects are known to be free of every event.

        Returns
        -------
        Distribution
            The predicted distributions, on the original time axis.
        """
        check_is_fitted(self)
        distribution = self._predict(X)
        if given is not None:
            check_same_index(X=X, given=given)
            self._refuse_before_start(check_times(given, "given"), "given")
            distribution = distribution.given(given)
        return distribution if cause is None else distribution.of_cause(cause)

    @overload
    def predict_quantiles(
        self,
        X: Any,
        taus: ArrayLike | None = ...,
        *,
        cause: Any = ...,
        given: ArrayLike | None = ...,
        confidence: None = ...,
    ) -> Floats: ...
    @overload
    def predict_quantiles(
        self,
        X: Any,
        taus: ArrayLike | None = ...,
        *,
        cause: Any = ...,
        given: ArrayLike | None = ...,
        confidence: float,
    ) -> Interval: ...
    def predict_quantiles(
        self,
        X: Any,
        taus: ArrayLike | None = None,
        *,
        cause: Any = None,
        given: ArrayLike | None = None,
        confidence: float | None = None,
    ) -> Floats | Interval:
        """Predict the times by which a share of such subjects will have had the event.

        Parameters
        ----------
        X : data frame or (n, p) array-like
            The covariates.
        taus : (k,) array-like, optional
            Levels between 0 and 1, in any order. The default is 0.1, 0.25, 0.5, 0.75 and 0.9, and
            for a cause, those shares of its incidence in training: `cause_taus_[cause]`.
        cause : label, optional
            With competing risks, the cause to predict. By default, an event of any kind.
        given : float or (n,) array-like, optional
            A time at which the subjects are known to be free of every event. The quantiles stay
            on the original time axis.
        confidence : float, optional
            A level such as 0.95, to get confidence limits too.

        Returns
        -------
        (n, k) array or Interval
            The quantiles, where `inf` means not reached within follow-up. With `confidence`, a
            named tuple `(estimate, lower, upper)` of such arrays.
        """
        distribution = self.predict_distribution(X, cause=cause, given=given)
        return distribution.quantiles(taus, confidence=confidence)

    @overload
    def predict_survival(
        self, X: Any, times: ArrayLike, *, given: ArrayLike | None = ..., confidence: None = ...
    ) -> Floats: ...
    @overload
    def predict_survival(
        self, X: Any, times: ArrayLike, *, given: ArrayLike | None = ..., confidence: float
    ) -> Interval: ...
    def predict_survival(
        self,
        X: Any,
        times: ArrayLike,
        *,
        given: ArrayLike | None = None,
        confidence: float | None = None,
    ) -> Floats | Interval:
        """Predict the probabilities of being free of every event at each time.

        Parameters
        ----------
        X : data frame or (n, p) array-like
            The covariates.
        times : (m,) array-like
            Times in the unit of training, in any order, and none before `given`.
        given : float or (n,) array-like, optional
            A time at which the subjects are known to be free of every event.
        confidence : float, optional
            A level such as 0.95, to get confidence limits too.

        Returns
        -------
        (n, m) array or Interval
            The probabilities, which are NaN past follow-up. With `confidence`, a named tuple
            `(estimate, lower, upper)` of such arrays.

        Examples
        --------
        >>> import pysurvq as sq
        >>> cohort = sq.simulate.cohort(n=100, random_state=0)
        >>> model = sq.NSOTree(depth=1, random_state=0).fit(cohort.X, cohort.y)
        >>> model.predict_survival(cohort.X[:3], [0.5], given=0.1, confidence=0.95).lower.shape
        (3, 1)
        """
        distribution = self._distribution_for(X, times, "times", given)
        return distribution.survival(times, confidence=confidence)

    @overload
    def predict_incidence(
        self,
        X: Any,
        times: ArrayLike,
        *,
        cause: Any = ...,
        given: ArrayLike | None = ...,
        confidence: None = ...,
    ) -> Floats: ...
    @overload
    def predict_incidence(
        self,
        X: Any,
        times: ArrayLike,
        *,
        cause: Any = ...,
        given: ArrayLike | None = ...,
        confidence: float,
    ) -> Interval: ...
    def predict_incidence(
        self,
        X: Any,
        times: ArrayLike,
        *,
        cause: Any = None,
        given: ArrayLike | None = None,
        confidence: float | None = None,
    ) -> Floats | Interval:
        """Predict the cumulative incidence: the probability of the event by each time.

        Parameters
        ----------
        X : data frame or (n, p) array-like
            The covariates.
        times : (m,) array-like
            Times in the unit of training, in any order, and none before `given`.
        cause : label, optional
            One of `causes_`, which competing risks require. With one kind of event, the incidence
            is one minus survival.
        given : float or (n,) array-like, optional
            A time at which the subjects are known to be free of every event.
        confidence : float, optional
            A level such as 0.95, to get confidence limits too.

        Returns
        -------
        (n, m) array or Interval
            The probabilities, which are NaN past follow-up. With `confidence`, a named tuple
            `(estimate, lower, upper)` of such arrays.
        """
        distribution = self._distribution_for(X, times, "times", given).of_cause(cause)
        return distribution.incidence(times, confidence=confidence)

    @overload
    def predict_rmst(
        self,
        X: Any,
        horizon: float,
        *,
        cause: Any = ...,
        given: ArrayLike | None = ...,
        confidence: None = ...,
    ) -> Floats: ...
    @overload
    def predict_rmst(
        self,
        X: Any,
        horizon: float,
        *,
        cause: Any = ...,
        given: ArrayLike | None = ...,
        confidence: float,
    ) -> Interval: ...
    def predict_rmst(
        self,
        X: Any,
        horizon: float,
        *,
        cause: Any = None,
        given: ArrayLike | None = None,
        confidence: float | None = None,
    ) -> Floats | Interval:
        """Predict the restricted mean: the expected time free of the event, up to a horizon.

        Parameters
        ----------
        X : data frame or (n, p) array-like
            The covariates.
        horizon : float
            The time at which the means are cut off.
        cause : label, optional
            With competing risks, count only the time lost to this cause. By default, to any.
        given : float or (n,) array-like, optional
            A time at which the subjects are known to be free of every event. The means include
            it, so subtract it to get the time that remains.
        confidence : float, optional
            A level such as 0.95, to get confidence limits too.

        Returns
        -------
        (n,) array or Interval
            The means, which are NaN past follow-up. With `confidence`, a named tuple
            `(estimate, lower, upper)` of such arrays.
        """
        distribution = self._distribution_for(X, horizon, "horizon", given, cause)
        return distribution.rmst(horizon, confidence=confidence)

    def predict(self, X: Any, *, cause: Any = None, given: ArrayLike | None = None) -> Floats:
        """Predict risk scores, which rank the subjects.

        Parameters
        ----------
        X : data frame or (n, p) array-like
            The covariates.
        cause : label, optional
            With competing risks, the cause to rank by. By default, an event of any kind.
        given : float or (n,) array-like, optional
            A time at which the subjects are known to be free of every event.

        Returns
        -------
        (n,) array
            The scores. Higher is riskier.
        """
        risk = self.predict_distribution(X, cause=cause, given=given).risk()
        if not len(risk) or np.isnan(risk).any():
            return risk
        # Scores that differ only by rounding take one value, so that equal rows tie everywhere.
        ranks = risk_ranks(risk)
        return risk[np.unique(ranks, return_index=True)[1]][ranks]

    def predict_survival_function(
        self, X: Any, return_array: bool = False, *, given: ArrayLike | None = None
    ) -> NDArray[Any]:
        """Predict survival curves in the form that scikit-survival gives them.

        Parameters
        ----------
        X : data frame or (n, p) array-like
            The covariates.
        return_array : bool, default False
            Whether to give the values at `unique_times_` in place of functions.
        given : float or (n,) array-like, optional
            A time at which the subjects are known to be free of every event.

        Returns
        -------
        array
            A callable curve for each row or, with `return_array`, a row of probabilities.
        """
        distribution = self.predict_distribution(X, given=given)
        if return_array:
            return distribution.survival(self.unique_times_)
        rows = (distribution[row : row + 1] for row in range(len(distribution)))
        return np.array([SurvivalFunction(self.unique_times_, row) for row in rows], dtype=object)

    def score(
        self, X: Any, y: Any, sample_weight: ArrayLike | None = None, *, cause: Any = None
    ) -> float:
        """Measure Harrell's concordance of the risk scores with outcomes.

        Parameters
        ----------
        X : data frame or (n, p) array-like
            The covariates.
        y : structured array
            The outcomes, from `pysurvq.surv`.
        sample_weight : (n,) array-like, optional
            The rows' weights.
        cause : label, optional
            With competing risks, the cause to score. By default, an event of any kind.

        Returns
        -------
        float
            The concordance, which is NaN if no pair is comparable.
        """
        check_same_index(X=X, sample_weight=sample_weight)
        risk, outcome = (
            self.predict(X, cause=cause),
            as_outcome(y, sample_weight, takes=tuple(Kind)),
        )
        if cause is None:
            return concordance(replace(outcome, cause=None), risk)
        return concordance(outcome, risk, cause=cause)

    def is_training_data(self, outcome: Outcome) -> bool:
        """Tell whether outcomes are those that the model was fitted to.

        Parameters
        ----------
        outcome : Outcome
            Checked outcomes, in any order.

        Returns
        -------
        bool
            True if their times and events are those of training.
        """
        return self._training.checksum == checksum(outcome)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.categorical = tags.input_tags.string = True
        return tags

    def _describe(self, training: TrainingSummary) -> None:
        self._training = training
        self.n_rows_, self.n_events_ = training.n_rows, training.n_events
        self.unique_times_ = training.unique_times
        self.start_time_, self.max_time_ = training.start_time, float(training.unique_times[-1])
        self.causes_, self.cause_taus_ = list(training.causes), training.cause_taus

    def _distribution_for(
        self, X: Any, times: ArrayLike, name: str, given: ArrayLike | None, cause: Any = None
    ) -> Distribution:
        distribution = self.predict_distribution(X, cause=cause, given=given)
        asked = check_times(times, name)
        if given is None:
            self._refuse_before_start(asked[asked > 0], name)
            return distribution
        latest = check_times(given, "given").max(initial=0)
        if len(early := asked[just_after(asked) < latest]):
            raise ValueError(
                f"`given` holds {latest:g}, which is after the time {early[0]:g} in `{name}`. "
                f"Times stay on the original axis: for {early[0]:g} more, ask for "
                f"{latest + early[0]:g}."
            )
        return distribution

    def _refuse_before_start(self, times: Floats, name: str) -> None:
        if len(early := times[just_after(times) < self.start_time_]):
            raise ValueError(
                f"`{name}` holds {early[0]:g}, but with delayed entry too few subjects were at "
                f"risk before {self.start_time_:.8g}, where predictions start. Ask for later times."
            )
