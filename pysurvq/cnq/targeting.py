"""The last step of a fit with networks: a shift that early stopping cannot shrink."""

from dataclasses import replace

import numpy as np

from pysurvq._utils.arrays import Floats, Integers
from pysurvq._utils.interpolation import interpolate
from pysurvq._utils.thinning import even_positions
from pysurvq.cnq.predictor import Predictor, Shift
from pysurvq.distributions.grid import log_hazard
from pysurvq.regression.blocks import TrainingRows

# More rows place the shift more exactly, and each is run through the networks.
_MAX_ROWS = 40_000
# Newton steps, and the move over which each one measures its slope.
_STEPS, _DIFFERENCE = 6, 0.05


def targeted(predictor: Predictor, rows: TrainingRows, unpenalized: Integers) -> Predictor:
    """Shift the quantiles until martingale residuals sum to 0, overall and along those columns."""
    picked = even_positions(len(rows.scores), _MAX_ROWS)
    scores, intervals = rows.scores[picked].astype(np.float64), rows.intervals[picked]
    event, weight = rows.outcome.event[picked], rows.outcome.weight[picked]
    quantiles, log_hazards = predictor.from_scores(scores), log_hazard(predictor.levels)
    upper = np.where(event, intervals.upper, intervals.lower)
    entry = np.full(len(upper), -np.inf) if intervals.entry is None else intervals.entry
    points = np.column_stack([np.maximum(entry, -1e3), intervals.lower, upper])

    def expected_events(shift: Floats) -> Floats:
        reached = interpolate(points - shift, quantiles, log_hazards)
        at_entry, at_lower, at_upper = np.exp(np.minimum(reached, 3)).T
        rise = np.maximum(at_upper - at_lower, 1e-9)
        return at_lower - at_entry + 1 - rise / np.expm1(rise)

    shift = Shift(unpenalized, np.zeros(1 + len(unpenalized)))
    regressors = shift.regressors(scores)
    for _ in range(_STEPS):
        expected = expected_events(shift(scores))
        slope = np.maximum(expected - expected_events(shift(scores) + _DIFFERENCE), 0) / _DIFFERENCE
        # A normal prior of variance 1 keeps the shift finite in a group with no events.
        information = (regressors.T * (weight * slope)) @ regressors + np.eye(regressors.shape[1])
        score = (weight * (expected - event)) @ regressors - shift.coefficients
        step = np.clip(np.linalg.solve(information, score), -1, 1)
        shift = replace(shift, coefficients=shift.coefficients + step)
    return replace(predictor, shift=shift)
