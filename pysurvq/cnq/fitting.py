"""From a cohort to a fitted predictor."""

from dataclasses import replace

import numpy as np
import torch

from pysurvq._utils.arrays import Floats, Integers
from pysurvq.cnq import losses
from pysurvq.cnq.ensemble import Ensemble
from pysurvq.cnq.inputs import Inputs
from pysurvq.cnq.predictor import Predictor, Shift
from pysurvq.cnq.settings import Settings
from pysurvq.cnq.stacking import network_weight
from pysurvq.cnq.targeting import targeted
from pysurvq.cnq.training import Trainer
from pysurvq.data.outcomes import Outcome
from pysurvq.data.splits import assign_folds
from pysurvq.distributions import TimeScale
from pysurvq.distributions.grid import log_hazard
from pysurvq.estimator.training import History
from pysurvq.nonparametric.censoring import Censoring
from pysurvq.regression.fitting import RegressionFit, fit_with_rows
from pysurvq.regression.link import marginal_quantiles
from pysurvq.regression.normal_scores import learn_scores
from pysurvq.regression.priors import Columns
from pysurvq.regression.terms import TermKind
from pysurvq.regression.time_axis import Intervals

# With no regression to fall back on, a few held-out events cannot be trusted to stop training
# before it has learned anything. More steps overfit a cohort of pure noise.
_MIN_STEPS = 30
# The log Bayes factor against the regression at which networks are trained. A lower one spends
# their time on more cohorts where they will get no weight.
_EVIDENCE = 3.0
# In a very large cohort everything is clear, so it must also move the log hazard by this much.
_NOTABLE = 0.07
# So many clear interactions suggest one surface, which networks fit with fewer parameters.
_MANY_PAIRS = 6
# Beside the regression, networks see its most important columns. The rest would only add noise.
_MAX_INPUTS = 30


def fit_predictor(
    matrix: Floats,
    outcome: Outcome,
    columns: Columns,
    settings: Settings,
    device: torch.device,
    rng: np.random.Generator,
) -> tuple[Predictor, History]:
    n_folds = min(round(1 / settings.validation_fraction), outcome.n_subjects)
    # The rows' order is fixed by the data, so these folds are too, and the seed cannot move them.
    folds = assign_folds(outcome.event, outcome.subject, n_folds, np.random.default_rng(0))
    if settings.loss == "ipcw":
        return _fit_by_ipcw(matrix, outcome, folds, settings, device, rng)
    fit = fit_with_rows(matrix, outcome, columns)
    regression, rows = fit.regression, fit.rows
    alone = Predictor(settings, regression.axis, regression.scores, regression)
    if regression.terms.has_ridge and settings.uses_regression:
        # The regression was fitted to left-out ridge scores, which suit new rows. The training
        # rows' own scores are overfitted, and want another baseline. This lies between the two.
        apparent = targeted(alone, rows, np.arange(0)).shift
        alone = replace(alone, shift=replace(apparent, coefficients=apparent.coefficients / 2))
    inputs = _network_inputs(fit, settings)
    if inputs is None:
        return alone, History(0, 0)
    weight = rows.outcome.weight
    trainer = Trainer(inputs(rows.scores), rows.intervals, weight, folds, settings, device, rng)
    initial = marginal_quantiles(log_hazard(settings.levels))
    network, held_out, history = trainer.fit(initial, losses.negative_log_likelihood)
    share = network_weight(fit, folds, trainer, held_out) if settings.uses_regression else 1.0
    if not share:
        return alone, replace(history, best_step=0)
    combined = replace(
        alone, shift=Shift(), inputs=inputs, ensemble=Ensemble.of(network, settings, share)
    )
    return targeted(combined, rows, np.flatnonzero(columns.unpenalized)), history


def _network_inputs(fit: RegressionFit, settings: Settings) -> Inputs | None:
    """None if networks are not worth training."""
    regression, scores, outcome = fit.regression, fit.rows.scores, fit.rows.outcome
    if not settings.uses_regression:
        return Inputs.learn(scores, outcome, np.arange(scores.shape[1]))
    if settings.backbone == "regression" or not len(regression.terms.linear):
        return None
    if not (settings.always_train or _is_in_doubt(fit)):
        return None
    leading = regression.terms.by_importance(regression.coefficients)[:_MAX_INPUTS]
    return replace(Inputs.learn(scores, outcome, leading), triples=fit.lack_of_fit.triples)


def _is_in_doubt(fit: RegressionFit) -> bool:
    """Whether the regression clearly misses something, and enough to matter."""
    regression, test = fit.regression, fit.lack_of_fit
    pairs = regression.terms.positions(TermKind.PAIR)
    is_large = np.abs(regression.coefficients[pairs[:, 0]]) > _NOTABLE
    has_many_pairs = np.sum(is_large & (regression.strengths(pairs) > 3)) >= _MANY_PAIRS
    return bool(has_many_pairs or (test.evidence >= _EVIDENCE and test.variance > _NOTABLE**2))


def _fit_by_ipcw(
    matrix: Floats,
    outcome: Outcome,
    folds: Integers,
    settings: Settings,
    device: torch.device,
    rng: np.random.Generator,
) -> tuple[Predictor, History]:
    """The paper's way: the pinball loss of the events alone, on standardised log time."""
    log_time = np.log(outcome.time)
    unit = np.exp(log_time.mean() + np.array([0, max(log_time.std(), 1e-3)]))
    axis, scoring = TimeScale(unit, np.array([0.0, 1.0])), learn_scores(matrix)[0]
    scores, intervals = scoring.transform(matrix, np.float32), Intervals.of(outcome, axis)
    inputs = Inputs.learn(scores, outcome, np.arange(matrix.shape[1]))
    weight = Censoring.fit(outcome).weights(truncate=settings.weight_truncation)
    marginal = np.quantile(intervals.lower, settings.levels, weights=weight, method="inverted_cdf")
    trainer = Trainer(inputs(scores), intervals, weight, folds, settings, device, rng)
    # Only events have weight, and on events Portnoy's loss is the plain pinball loss.
    network, _, history = trainer.fit(marginal, losses.portnoy, min_steps=_MIN_STEPS)
    return Predictor(settings, axis, scoring, None, inputs, Ensemble.of(network, settings)), history
