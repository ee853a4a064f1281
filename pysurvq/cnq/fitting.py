"""From a cohort to a fitted predictor: the time scale, the folds, the start and the networks."""

from dataclasses import replace

import numpy as np
import torch

from pysurvq.cnq import losses, warp
from pysurvq.cnq.ensemble import Goal, train_ensemble
from pysurvq.cnq.features import Features
from pysurvq.cnq.predictor import Predictor
from pysurvq.cnq.sample import Sample
from pysurvq.cnq.settings import Settings
from pysurvq.cnq.start import fit_start
from pysurvq.cnq.ties import Ties
from pysurvq.data.splits import assign_folds
from pysurvq.distributions.grid import log_hazard
from pysurvq.estimator import Cohort
from pysurvq.estimator.training import History
from pysurvq.nonparametric.censoring import censoring_curve, censoring_weights, truncate_weights

# The held-out log-likelihood that the networks must gain before they may change the start.
_EVIDENCE = 2.0


def fit_predictor(
    cohort: Cohort, settings: Settings, device: torch.device, rng: np.random.Generator
) -> tuple[Predictor, History]:
    outcome = replace(cohort.outcome, weight=cohort.outcome.weight / cohort.outcome.weight.mean())
    is_rich = settings.backbone == "auto" and cohort.matrix.shape[1] > 0
    features = (
        Features.rich(cohort.matrix, outcome, rng) if is_rich else Features.plain(cohort.matrix)
    )
    scale = warp.log_scale(outcome) if settings.loss == "ipcw" else warp.hazard_scale(outcome)
    n_folds = min(round(1 / settings.validation_fraction), int(cohort.outcome.subject.max()) + 1)
    places, ties = scale(outcome.time), Ties.draw(outcome, scale, rng)
    places[ties.rows] = ties.log_hazards(scale)
    sample = Sample(
        features.transform(cohort.matrix, np.float32),
        places,
        outcome,
        cohort.outcome.subject,
        assign_folds(outcome.event, cohort.outcome.subject, n_folds, rng),
    )
    start, responses = None, np.broadcast_to(sample.places, (sample.n_folds, len(outcome)))
    if settings.loss == "ipcw":
        weight = censoring_weights(outcome, censoring_curve(outcome))
        if settings.weight_truncation is not None:
            weight = truncate_weights(weight, outcome, settings.weight_truncation)
        marginal = np.quantile(
            sample.places, settings.levels, weights=weight, method="inverted_cdf"
        )
        # Only events have weight, and on events Portnoy's loss is the plain pinball loss.
        goal = Goal(responses, weight, marginal, losses.portnoy)
    else:
        if is_rich:
            start, scale, responses = fit_start(sample, features, scale, ties)
        margin = _EVIDENCE if start else 0
        goal = Goal(responses, outcome.weight, log_hazard(settings.levels), losses.deviance, margin)
    network, history = train_ensemble(sample, goal, settings, device, rng)
    weights = {name: value.cpu().numpy() for name, value in network.state_dict().items()}
    return Predictor(settings, features, scale, start, weights), history
