"""The odds-rate link between the linear predictor z and the cumulative hazard (equation 1)."""

import numpy as np

from pysurvq._utils.arrays import Floats

# The centre of the frailty variance's prior: 0 is proportional hazards and 1 proportional odds.
USUAL_FRAILTY = 0.8
# exp() of a number within this bound neither overflows nor rounds to 0.
MAX_EXPONENT = 200


def to_log_hazard(z: Floats, log_frailty: float) -> Floats:
    return np.log(np.logaddexp(0, np.maximum(z + log_frailty, -MAX_EXPONENT))) - log_frailty


def from_log_hazard(log_hazard: Floats, log_frailty: float) -> Floats:
    softplus = np.exp(np.clip(log_hazard + log_frailty, -MAX_EXPONENT, MAX_EXPONENT))
    return softplus + np.log(-np.expm1(-softplus)) - log_frailty
