"""The odds-rate link between the linear predictor z and the cumulative hazard (equation 1)."""

import numpy as np

from pysurvq._utils.arrays import Floats

# The centre of the frailty variance's prior: 0 is proportional hazards and 1 proportional odds.
USUAL_FRAILTY = 0.8
# exp() of a number within this bound neither overflows nor rounds to 0.
MAX_EXPONENT = 200


def softplus(x: Floats) -> Floats:
    """Several times faster than `np.logaddexp`."""
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


def from_log_hazard(log_hazard: Floats, log_frailty: float) -> Floats:
    scaled = np.exp(np.clip(log_hazard + log_frailty, -MAX_EXPONENT, MAX_EXPONENT))
    return scaled + np.log(-np.expm1(-scaled)) - log_frailty


def marginal_quantiles(log_hazards: Floats) -> Floats:
    """Where on the time axis the whole cohort reaches these log cumulative hazards."""
    return from_log_hazard(log_hazards, np.log(USUAL_FRAILTY))
