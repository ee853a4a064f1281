"""Reference answers from R, for scores of right-censored outcomes."""

import numpy as np
from rpy2 import robjects

EXACT = {"rtol": 0, "atol": 1e-9}


def in_r(body, y, **vectors):
    vectors = {"time": y["time"], "event": y["event"], **vectors}
    function = robjects.r(f"function({', '.join(vectors)}) {{ library(survival); {body} }}")
    return np.array(function(*(robjects.FloatVector(v) for v in vectors.values())))
