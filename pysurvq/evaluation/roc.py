"""The ROC curve for having the event by one time."""

import numpy as np

from pysurvq._utils.arrays import Floats, ratio
from pysurvq._utils.thinning import even_positions
from pysurvq.metrics.observed import Observed
from pysurvq.metrics.pairs import risk_ranks

ROC_COLUMNS = ["false_positive", "true_positive"]
_MOST_POINTS = 200


def roc_curve(risk: Floats, observed: Observed, time: float) -> list[Floats]:
    """The shares of controls and of cases above a threshold, as it falls from the top."""
    known, failed, ranks = observed.weights(time), observed.failed_by(time), risk_ranks(risk)
    above = [
        np.append(0, np.bincount(ranks, known * each)[::-1].cumsum()) for each in (~failed, failed)
    ]
    kept = even_positions(len(above[0]), _MOST_POINTS)
    return [ratio(each[kept], each[-1]) for each in above]
