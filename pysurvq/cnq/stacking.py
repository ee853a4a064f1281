"""How far predictions move from the regression toward the networks, as held-out rows support."""

import numpy as np
from scipy.special import softmax
from torch import Tensor

from pysurvq._utils.arrays import Integers
from pysurvq.cnq.losses import negative_log_likelihood
from pysurvq.cnq.training import Trainer
from pysurvq.distributions.grid import log_hazard
from pysurvq.regression.fitting import RegressionFit

_WEIGHTS = np.linspace(0, 1, 11)
# Between these gains in held-out log likelihood, the weight rises from nothing to its full value.
# Stopping at the best step gains about 1 by chance. A wider range lets the seed move predictions
# less, and gives up more of a small real gain.
_GAINS = (2.0, 14.0)
# A member alone is noisier than the ensemble, and the regression's terms were chosen with the
# held-out rows in view. Both favour the regression, which this factor makes up for.
_CORRECTION = 1.1


def network_weight(
    fit: RegressionFit, folds: Integers, trainer: Trainer, networks: Tensor
) -> float:
    """From each member's quantiles for the rows that it held out."""
    log_hazards = log_hazard(trainer.settings.levels)
    refits = fit.without_each_fold(folds)[trainer.member_folds.tolist()]
    members = zip(refits, trainer.held, strict=True)
    regression = trainer.tensor(
        np.array([fit.quantiles(refitted, rows, log_hazards) for refitted, rows in members])
    )
    blends = (regression.lerp(networks, weight) for weight in _WEIGHTS)
    loss = np.array([trainer.held_out_loss(negative_log_likelihood, blend) for blend in blends])
    gains = (loss[0] - loss) / fit.dispersion
    posterior_mean = softmax(gains) @ _WEIGHTS
    return float(min(1, _CORRECTION * posterior_mean) * np.interp(gains.max(), _GAINS, (0, 1)))
