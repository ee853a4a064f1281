"""What every model shares in fitting: its input checks, and one fit for each competing cause."""

from abc import abstractmethod
from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from pysurvq._utils.arrays import Floats
from pysurvq._utils.checks import check_same_index
from pysurvq.data.covariates import Encoding, imputes
from pysurvq.data.outcomes import Kind, as_outcome
from pysurvq.distributions import CompetingRisks, Distribution
from pysurvq.distributions.base import find_cause
from pysurvq.distributions.mixture import Mixture
from pysurvq.estimator.cohort import Cohort, check_cohort
from pysurvq.estimator.entry import adequate_start
from pysurvq.estimator.predictions import SurvivalPredictor
from pysurvq.estimator.training_summary import TrainingSummary


class SurvivalEstimator(SurvivalPredictor):
    """A scikit-learn estimator of survival time.

    A subclass writes `_fit(cohort)` and `_distribution(matrix)`, and gets the input checks and
    every `predict` method from here.

    Attributes
    ----------
    n_features_in_ : int
        The number of variables in training.
    feature_names_in_ : array of str
        Their names, if they had any.
    n_rows_, n_events_ : int
        The numbers of training rows of positive weight, and of events among them.
    unique_times_ : array
        Up to 1,000 event times of training, and the end of follow-up.
    start_time_ : float
        The time from which predictions start. It is 0 unless subjects entered late.
    max_time_ : float
        The end of follow-up, past which nothing is predicted.
    causes_ : list
        The labels of the competing causes. It is empty with one kind of event.
    cause_taus_ : dict
        The default quantile levels of each cause.
    cause_models_ : dict
        The model of each cause's hazard. Its curves ignore the other causes, so they are no risks.
    encoding_ : Encoding
        How variables become the columns of the model's matrix.
    """

    # A model that offers these settings takes them in its constructor.
    missing: str = "error"
    weight_type: str | None = None
    # Whether a category gets an indicator for every level, as a model that shrinks needs.
    _every_level = False
    # The kinds of outcome taken besides plain right censoring. Causes are handled here.
    _takes: Collection[Kind] = ()

    @abstractmethod
    def _fit(self, cohort: Cohort) -> None:
        """Set the fitted attributes. `encoding_` and `max_time_` are already in place."""

    @abstractmethod
    def _distribution(self, matrix: Floats) -> Distribution:
        """Predict from a checked matrix, which is the model's own to change."""

    def fit(
        self, X: Any, y: Any, sample_weight: ArrayLike | None = None, groups: Any = None
    ) -> Self:
        """Fit the model. A fit that fails or is interrupted leaves the model as it was.

        Parameters
        ----------
        X : data frame or (n, p) array-like
            The covariates. A data frame may hold categories.
        y : structured array
            The outcomes, from `pysurvq.surv`. With competing risks, the model is fitted once for
            each cause.
        sample_weight : (n,) array-like, optional
            Weights of 0 or more. A row of weight 0 is dropped.
        groups : (n,) array-like, optional
            A label of each row's subject. A subject's rows stay together in every internal split.

        Returns
        -------
        self
            The fitted model.
        """
        check_same_index(X=X, sample_weight=sample_weight, groups=groups)
        outcome = as_outcome(
            y,
            sample_weight,
            groups,
            self.weight_type,
            takes=self._takes,
            user=self._name,
            announce=True,
        )
        encoding, cohort = check_cohort(
            X,
            outcome,
            every_level=self._every_level,
            impute=imputes(self.missing),
            strata=self._strata(),
        )
        previous, settings = dict(vars(self)), self.get_params(deep=False)
        self.__dict__ = {k: v for k, v in previous.items() if k in settings or not k.endswith("_")}
        try:
            self.encoding_ = encoding
            training = TrainingSummary.of(cohort.outcome, self._start_time(cohort))
            self._describe_training(encoding, training)
            with _torch_defaults(), torch.inference_mode(False):
                for cause, model in self.cause_models_.items():
                    model._fit_cause(replace(cohort, matrix=cohort.matrix.copy()), cause)
                if not self.causes_:
                    self._fit(cohort)
        except BaseException:
            self.__dict__ = previous
            raise
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing == "impute"
        return tags

    @property
    def _name(self) -> str:
        """What errors call the model."""
        return type(self).__name__

    def _strata(self) -> Collection[Any]:
        """The variables, by name or position, that pick a baseline and must stay as they are."""
        return ()

    def _start_time(self, cohort: Cohort) -> float:
        return adequate_start(cohort.outcome)

    def _fit_cause(self, cohort: Cohort, cause: Any) -> None:
        """Fit the hazard of one cause, which the other causes censor."""
        self._fit(replace(cohort, outcome=cohort.outcome.of_cause(cause)))

    def _of_cause(self, cause: Any) -> Self:
        """The model of one cause's hazard, to describe. Its own curves are not risks."""
        check_is_fitted(self)
        position = find_cause(cause, tuple(self.causes_))
        return self if position is None else self.cause_models_[self.causes_[position]]

    def _predict(self, X: Any) -> Distribution:
        matrix, patient = self.encoding_.completions(X, type(self).__name__)
        with _torch_defaults():
            if (steps := self._training.steps) is None:
                distribution = self._distribution(matrix)
            else:
                parts = (
                    model._distribution(matrix.copy()) for model in self.cause_models_.values()
                )
                distribution = CompetingRisks(tuple(self.causes_), tuple(parts), steps)
        if self.start_time_:
            distribution = distribution._given(np.array([[self.start_time_]]))
        is_complete = not len(patient) or patient[-1] == len(patient) - 1
        return distribution if is_complete else Mixture.of(distribution, patient)

    def _describe_training(self, encoding: Encoding, training: TrainingSummary) -> None:
        self._describe(training)
        self.encoding_ = encoding
        self.n_features_in_ = len(encoding.variables)
        if encoding.named:
            self.feature_names_in_ = np.array(encoding.variables, dtype=object)
        self.cause_models_: dict[Any, Self] = {cause: clone(self) for cause in training.causes}
        for cause, model in self.cause_models_.items():
            alone = replace(training, n_events=training.causes[cause], causes={}, steps=None)
            model._describe_training(encoding, alone)


@contextmanager
def _torch_defaults() -> Iterator[None]:
    """Make tensors on the CPU, whatever the user's own code has set as the default."""
    # Setting a device slows every call of torch, so it is only done where needed.
    with nullcontext() if torch.get_default_device().type == "cpu" else torch.device("cpu"):
        yield
