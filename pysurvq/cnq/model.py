"""The CNQ estimator."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pysurvq._utils.arrays import Floats
from pysurvq._utils.checks import as_generator, check_confidence, check_duration
from pysurvq.cnq.fitting import fit_predictor
from pysurvq.cnq.posterior import CNQPosterior
from pysurvq.cnq.predictor import Predictor
from pysurvq.cnq.settings import Settings, resolve
from pysurvq.cnq.summary import (
    Summary,
    contrasts,
    describe,
    hazard_ratios,
    term_table,
    typical_values,
)
from pysurvq.cnq.version_1 import Version1Grid, Version1Predictor
from pysurvq.data.outcomes import Kind
from pysurvq.distributions import (
    OLD_FILE,
    NoDrawsError,
    NoPosterior,
    Posterior,
    QuantileGrid,
)
from pysurvq.estimator import Cohort, SavableEstimator
from pysurvq.estimator.training import History, check_device
from pysurvq.regression import Regression
from pysurvq.regression.priors import Columns

_BIASED = NoPosterior(
    'A CNQ with loss "ipcw" has no intervals, since its quantiles are biased when subjects outlive '
    "follow-up. Refit it with the default loss."
)


class CNQ(SavableEstimator):
    """Predict survival-time quantiles that cannot cross, from censored data.

    By default, a flexible regression with empirical-Bayes shrinkage is fitted first. Where its
    residuals show that it misses something, an ensemble of quantile networks is trained too, and
    held-out rows decide the weight of each. The defaults need no tuning. A setting that is left
    at None takes the value that docs/cnq.md lists for the backbone.

    Parameters
    ----------
    backbone : {"auto", "regression", "mlp", "kan", "transformer", "transkan"}, default "auto"
        "auto" combines the regression with networks, and "regression" is the regression alone.
        The others are networks alone; the last three are those of the CNQ paper.
    loss : {"portnoy", "ipcw"}, default "portnoy"
        How the networks treat censoring. "ipcw" is the paper's, and is biased when subjects
        outlive follow-up. It uses no regression, and takes no delayed entry or competing risks.
    unpenalized : list of str or int, optional
        The variables, by name or position, whose effects are not shrunk, such as a trial's arm.
    shrinkage : float, default 1
        Divides the prior variance of every covariate term of the regression.
    missing : {"error", "impute"}, default "error"
        Whether a missing covariate is refused or imputed, in fitting and in prediction.
    weight_type : {"frequency", "sampling"}, optional
        Whether weights count patients. By default whole numbers do, as in `coxph`.
    levels : array-like, optional
        The 2 to 200 quantile levels that the networks learn. Any level can be predicted.
    n_members : int, optional
        The number of networks in the ensemble.
    width : int, optional
        The number of units in a layer, or the length of a token.
    depth : int, optional
        The number of layers.
    n_heads : int, optional
        The number of attention heads, for "transformer" and "transkan" only.
    grid_size : int, optional
        The number of spline intervals, for "kan" and "transkan" only.
    dropout : float, default 0
        The share of units that are dropped in training.
    learning_rate : float, optional
        AdamW's peak rate, which has a warm-up and a cosine decay.
    weight_decay : float, optional
        AdamW's decay.
    batch_size : int, optional
        The number of rows that each member sees in a step.
    max_steps : int, optional
        The most steps of training. Giving this or `patience` trains the networks of "auto" even
        if the regression seems to fit.
    patience : int, optional
        The number of checks without a new best held-out loss after which training stops.
    validation_fraction : float, default 0.125
        The share of rows that each member holds out, rounded to one fold of a whole number.
    weight_truncation : float, optional
        With loss "ipcw", the percentile at which censoring weights are capped.
    device : str, default "cpu"
        Where the networks train, such as "cuda". Prediction is always on the CPU.
    random_state : int or numpy.random.Generator, optional
        The seed of the networks' first weights and batches. The regression uses none.

    Attributes
    ----------
    network_share_ : float
        The share of the prediction that comes from the networks, from 0 to 1.
    settings_ : Settings
        The settings that were used, with every default filled in.
    levels_ : array
        The levels that the networks learn.
    n_steps_ : int
        The steps for which the networks were trained; 0 if they were not needed.
    best_step_ : int
        The step whose networks were kept; 0 if none were.
    max_time_ : float
        The end of follow-up in training, past which nothing is predicted.
    causes_ : list
        With competing risks, the labels of the causes. Each then has a fit of its own, which
        `summary` describes, and the five attributes that are listed first are absent.

    References
    ----------
    Huang, Qu, Hua, Shen, Tang and Zhu, "Non-crossing deep quantile regression for distributional
    survival prediction", arXiv 2608.16864.

    Examples
    --------
    >>> import pysurvq as sq
    >>> cohort = sq.simulate.cohort("weibull", n=500, random_state=0)
    >>> model = sq.CNQ(random_state=0).fit(cohort.X, cohort.y)
    >>> model.predict_quantiles(cohort.X[:3], [0.1, 0.5]).shape
    (3, 2)
    """

    _every_level = True

    def __init__(
        self,
        backbone: str = "auto",
        *,
        loss: str = "portnoy",
        unpenalized: Any = None,
        shrinkage: float = 1.0,
        missing: str = "error",
        weight_type: str | None = None,
        levels: ArrayLike | None = None,
        n_members: int | None = None,
        width: int | None = None,
        depth: int | None = None,
        n_heads: int | None = None,
        grid_size: int | None = None,
        dropout: float = 0.0,
        learning_rate: float | None = None,
        weight_decay: float | None = None,
        batch_size: int | None = None,
        max_steps: int | None = None,
        patience: int | None = None,
        validation_fraction: float = 0.125,
        weight_truncation: float | None = None,
        device: str = "cpu",
        random_state: Any = None,
    ) -> None:
        self.backbone = backbone
        self.loss = loss
        self.unpenalized = unpenalized
        self.shrinkage = shrinkage
        self.missing = missing
        self.weight_type = weight_type
        self.levels = levels
        self.n_members = n_members
        self.width = width
        self.depth = depth
        self.n_heads = n_heads
        self.grid_size = grid_size
        self.dropout = dropout
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.batch_size = batch_size
        self.max_steps = max_steps
        self.patience = patience
        self.validation_fraction = validation_fraction
        self.weight_truncation = weight_truncation
        self.device = device
        self.random_state = random_state

    def summary(
        self, *, time: float | None = None, confidence: float = 0.95, cause: Any = None
    ) -> Summary:
        """Report each variable's effect with its interval, and what the model is made of.

        Parameters
        ----------
        time : float, optional
            When the effects are read. The default is the middle one of the event times.
        confidence : float, default 0.95
            The level of the intervals.
        cause : optional
            With competing risks, the cause whose own hazard is described.

        Returns
        -------
        Summary
            It prints as a report, and has the tables `effects` and `terms`, and `network_share`.

        Examples
        --------
        >>> import pysurvq as sq
        >>> cohort = sq.simulate.cohort("linear_hazard", n=500, random_state=0)
        >>> sq.CNQ().fit(cohort.X, cohort.y).summary().terms["term"][0]
        'x1'
        """
        model = self._of_cause(cause)
        used = model._regression().terms.linear
        return self._summary(
            *contrasts(self.encoding_, model.typical_, used), time, confidence, cause
        )

    def _summary(
        self, labels: pd.DataFrame, pairs: Floats, time: float | None, confidence: float, cause: Any
    ) -> Summary:
        """With the effects of given contrasts, since only R can vary a variable in a formula."""
        model, time = self._of_cause(cause), self._time_of_effects(time)
        confidence = check_confidence(confidence)
        # An effect is the model's own, as a Cox coefficient is, so the model's form is given.
        predicted = model._distribution(pairs, with_discrepancy=False).given(self.start_time_)
        effects = labels.join(hazard_ratios(predicted, time, confidence))
        return Summary(effects, model._terms(), model.network_share_, time, confidence)

    def _regression(self) -> Regression:
        if self.predictor_.regression is None:
            raise NoDrawsError(self._no_posterior.reason)
        return self.predictor_.regression

    def __str__(self) -> str:
        if not hasattr(self, "encoding_"):
            return repr(self)
        return "\n\n".join(filter(None, [repr(self), self._description()]))

    def _description(self) -> str:
        """What `print` adds to the settings, here and in R."""
        if self.causes_:
            parts = ((cause, self._of_cause(cause)._description()) for cause in self.causes_)
            return "\n\n".join(f"Cause {cause!r}:\n{text}" for cause, text in parts)
        return "" if np.isnan(self.network_share_) else describe(self.network_share_, self._terms())

    def _terms(self) -> pd.DataFrame:
        return term_table(
            self.predictor_.regression if self.network_share_ < 1 else None, self.encoding_
        )

    def _time_of_effects(self, time: float | None) -> float:
        times = self.unique_times_[self.unique_times_ > self.start_time_]
        if time is None:
            return float(times[(len(times) - 1) // 2])
        time = check_duration(time, "time")
        if not self.start_time_ < time <= self.max_time_:
            raise ValueError(
                f"`time` is {time:g}, but the model predicts from {self.start_time_:g} to "
                f"{self.max_time_:g}."
            )
        return time

    @property
    def _takes(self) -> tuple[Kind, ...]:  # type: ignore[override]
        return () if self.loss == "ipcw" else tuple(Kind)

    @property
    def _name(self) -> str:
        return 'CNQ with loss="ipcw"' if self.loss == "ipcw" else "CNQ"

    @property
    def _no_posterior(self) -> NoPosterior:
        return _BIASED if self.settings_.loss == "ipcw" else OLD_FILE

    def _fit(self, cohort: Cohort) -> None:
        cohort = cohort.canonical()
        matrix, outcome = cohort.matrix, cohort.outcome
        settings = resolve(self.get_params(), *matrix.shape)
        device, rng = check_device(self.device), as_generator(self.random_state)
        columns = Columns.of(self.encoding_, self.unpenalized, settings.shrinkage)
        predictor, history = fit_predictor(matrix, outcome, columns, settings, device, rng)
        typical = typical_values(matrix, outcome.weight, self.encoding_.two_valued)
        self._adopt(predictor, history, predictor.network_weight, typical)

    def _distribution(self, matrix: Floats, *, with_discrepancy: bool = True) -> QuantileGrid:
        predictor = self.predictor_
        posterior: Posterior = self._no_posterior
        if predictor.regression:
            posterior = CNQPosterior(predictor, predictor.regression, matrix, with_discrepancy)
        is_format_1 = self.typical_ is None  # whatever its backbone
        grid = Version1Grid if is_format_1 else QuantileGrid
        return grid(
            predictor.levels,
            predictor.quantiles(matrix),
            self.max_time_,
            predictor.axis,
            posterior=posterior,
        )

    def _export(self) -> dict[str, Any]:
        return {
            "settings": asdict(self.settings_),
            "predictor": self.predictor_.export(),
            "n_steps": self.n_steps_,
            "best_step": self.best_step_,
            "network_share": None if np.isnan(self.network_share_) else self.network_share_,
            "typical": self.typical_,
        }

    def _restore(self, state: dict[str, Any]) -> None:
        settings, saved = Settings(**state["settings"]), state["predictor"]
        predictor = (
            Version1Predictor(settings, saved["version_1"])
            if "version_1" in saved
            else Predictor.restore(saved, settings)
        )
        share = np.nan if state["network_share"] is None else state["network_share"]
        self._adopt(
            predictor, History(state["best_step"], state["n_steps"]), share, state["typical"]
        )

    def _adopt(
        self,
        predictor: Predictor | Version1Predictor,
        history: History,
        share: float,
        typical: Floats,
    ) -> None:
        self.predictor_: Any = predictor
        self.network_share_, self.typical_ = share, typical
        self.n_steps_, self.best_step_ = history.n_steps, history.best_step
        self.settings_, self.levels_ = predictor.settings, np.array(predictor.settings.levels)
