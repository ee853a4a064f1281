"""Updating any fitted model to a cohort."""

import os
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from pysurvq._utils.checks import check_same_index
from pysurvq.adapters import as_distribution
from pysurvq.data.covariates import Encoding
from pysurvq.data.outcomes import Kind, Outcome, as_outcome
from pysurvq.distributions import Distribution
from pysurvq.distributions.recalibrated import Recalibration
from pysurvq.estimator.cohort import MIN_EVENTS
from pysurvq.estimator.entry import adequate_start
from pysurvq.estimator.predictions import SurvivalPredictor
from pysurvq.estimator.training_summary import TrainingSummary


class Recalibrated(SurvivalPredictor):
    """A fitted model whose predictions are corrected to match a cohort. See `recalibrate`.

    Parameters
    ----------
    model : fitted model
        The model to correct. Fitting never changes it, so cross-validation refits only the
        correction.
    weight_type : {"frequency", "sampling"}, optional
        What the cohort's weights mean. By default whole numbers are counts.

    Attributes
    ----------
    n_rows_, n_events_ : int
        The size of the cohort.
    start_time_, max_time_ : float
        The stretch of time that both the model and the cohort cover.
    causes_ : list
        The labels of the competing causes, if there are any.
    """

    _takes = tuple(Kind)

    def __init__(self, model: Any, *, weight_type: str | None = None) -> None:
        self.model = model
        self.weight_type = weight_type

    @property
    def encoding_(self) -> Encoding:
        """The coding of the model's variables, if it is one of ours."""
        return self.model.encoding_

    def fit(
        self, X: Any, y: Any, sample_weight: ArrayLike | None = None, groups: Any = None
    ) -> Self:
        """Estimate the correction.

        Parameters
        ----------
        X : data frame or (n, p) array-like
            The cohort's covariates, as the model takes them.
        y : structured array
            Its outcomes, from `pysurvq.surv`.
        sample_weight : (n,) array-like, optional
            Weights of 0 or more.
        groups : (n,) array-like, optional
            A label of each row's subject.

        Returns
        -------
        self
            The corrected model.
        """
        check_same_index(X=X, sample_weight=sample_weight, groups=groups)
        outcome = as_outcome(
            y, sample_weight, groups, self.weight_type, takes=tuple(Kind), announce=True
        )
        distribution = as_distribution(self.model, X)
        if len(distribution) != len(outcome):
            raise ValueError(f"`X` has {len(distribution)} rows but `y` has {len(outcome)}.")
        whole, counted = outcome.without_zero_weights()
        start = max(float(np.max(distribution.start)), adequate_start(whole))
        outcome, followed = whole.given(start)
        _check_events(outcome, distribution.causes)
        rows = np.flatnonzero(counted)[followed]
        self.recalibration_ = Recalibration.estimate(distribution[rows], outcome)
        training, end = TrainingSummary.of(whole, start), self.recalibration_.end
        times = np.append(training.unique_times[training.unique_times < end], end)
        self._describe(replace(training, unique_times=times))
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model and its correction to one file, which `pysurvq.load` reads.

        Parameters
        ----------
        path : str or path
            Where to write. Only a corrected CNQ or NSOTree can be saved.
        """
        from pysurvq.estimator.saving import save  # it reads this class too

        save(self, path)

    def __sklearn_clone__(self) -> Self:
        return type(self)(self.model, weight_type=self.weight_type)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "recalibration_")

    def _export(self) -> dict[str, Any]:
        summary = {"weight_type": self.weight_type, "training": self._training.export()}
        return summary | self.recalibration_.export()

    @classmethod
    def _restore(cls, model: Any, state: dict[str, Any]) -> Self:
        restored = cls(model, weight_type=state["weight_type"])
        restored.recalibration_ = Recalibration.restore(state)
        restored._describe(TrainingSummary.restore(state["training"]))
        return restored

    def _predict(self, X: Any) -> Distribution:
        return self.recalibration_(as_distribution(self.model, X)).given(self.start_time_)


def recalibrate(
    model: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: ArrayLike | None = None,
    groups: Any = None,
    weight_type: str | None = None,
) -> Recalibrated:
    """Update a fitted model so that its quantiles hold in a cohort.

    The new model reads the old one at other levels, chosen so that a share `tau` of the cohort
    fails by its `tau` quantile. Quantiles still cannot cross, and the ranking of patients at any
    time stays as it was. The 0.1 quantile becomes a 90% lower bound for a patient's own time,
    approximately and on average over patients.

    Parameters
    ----------
    model : fitted model
        Any model that `as_distribution` reads. It is not changed.
    X : data frame or (n, p) array-like
        The covariates of rows that the model was not fitted to.
    y : structured array
        Their outcomes, from `pysurvq.surv`. With competing risks, each cause's hazard is corrected.
    sample_weight : (n,) array-like, optional
        Weights of 0 or more.
    groups : (n,) array-like, optional
        A label of each row's subject.
    weight_type : {"frequency", "sampling"}, optional
        What the weights mean. By default whole numbers are counts.

    Returns
    -------
    Recalibrated
        A model with every `predict` method. It can be saved if `model` can.

    Examples
    --------
    >>> import pysurvq as sq
    >>> old, new = (sq.simulate.cohort(n=200, random_state=seed) for seed in (0, 1))
    >>> model = sq.NSOTree(depth=1, random_state=0).fit(old.X, old.y)
    >>> recalibrate(model, new.X, new.y).predict_quantiles(new.X[:3], 0.1).shape
    (3, 1)
    """
    return Recalibrated(model, weight_type=weight_type).fit(X, y, sample_weight, groups)


def _check_events(outcome: Outcome, causes: tuple[Any, ...]) -> None:
    if outcome.causes != list(causes):
        theirs, ours = (
            f"the causes {', '.join(map(repr, each))}" if each else "one kind of event"
            for each in (outcome.causes, causes)
        )
        raise ValueError(f"`y` has {theirs}, but the model predicts {ours}.")
    for cause in causes or [None]:
        events = outcome.event if cause is None else outcome.of_cause(cause).event
        if (n_events := int(outcome.count @ events)) < MIN_EVENTS:
            raise ValueError(
                f"Recalibration needs at least {MIN_EVENTS} events, but has {n_events}"
                + ("." if cause is None else f" of the cause {cause!r}.")
            )
