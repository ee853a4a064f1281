"""A cohort whose hazard follows a marker that is measured once a year."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy.interpolate import make_interp_spline
from scipy.stats import norm, qmc

from pysurvq._utils.arrays import Floats
from pysurvq._utils.checks import as_generator, check_count
from pysurvq.data.outcomes import surv
from pysurvq.distributions import Curves
from pysurvq.simulate.cohorts import Simulation

_YEARS, _FORECAST_YEARS = 10, 5
_DRIFT, _STEP_SD, _MARKER_EFFECT = 0.1, 0.6, 0.8
_FORECAST_TIMES = np.arange(1, 20 * _FORECAST_YEARS + 1) / 20


def repeated_measurements(n: int = 1000, random_state: Any = None) -> Simulation:
    """Draw subjects with a row for each yearly visit, and the true forecast from each visit.

    Parameters
    ----------
    n : int, default 1000
        The number of subjects. Each is followed for up to 10 years.
    random_state : int, Generator or None
        The seed.

    Returns
    -------
    Simulation
        `X` has `marker`, `x0` and `x1`; `y` has (start, stop] intervals; `groups` has the
        subjects. `truth` is the distribution of the time that remains at the start of each row,
        over 5 years in steps of 0.05.

    Examples
    --------
    >>> import pysurvq as sq
    >>> visits = repeated_measurements(n=100, random_state=0)
    >>> X, y, groups = sq.landmark(visits.X, visits.y, visits.groups, at=[0, 2], window=3)
    >>> visits.truth[X.index.to_numpy()].survival(3).shape == (len(y), 1)
    True
    """
    n, rng = check_count(n, "n"), as_generator(random_state)
    fixed = rng.standard_normal((n, 2))
    steps = rng.normal(_DRIFT, _STEP_SD, (n, _YEARS - 1))
    marker = np.cumsum(np.hstack([rng.standard_normal((n, 1)), steps]), axis=1)
    log_hazard = np.log(0.06) + _MARKER_EFFECT * marker + 0.4 * fixed[:, :1]
    years = np.arange(_YEARS)
    waits = rng.exponential(np.exp(-log_hazard))
    failure = np.where(waits < 1, years + waits, np.inf).min(axis=1)
    time = np.minimum(failure, rng.uniform(4, _YEARS, n))

    subject, year = np.nonzero(years < time[:, None])
    X = pd.DataFrame({"marker": marker[subject, year], "x0": fixed[subject, 0]})
    stop = np.minimum(time[subject], year + 1)
    y = surv(stop, stop == failure[subject], entry=year)
    truth = Curves(_FORECAST_TIMES, _forecast()(log_hazard[subject, year]), _FORECAST_YEARS)
    return Simulation(X.assign(x1=fixed[subject, 1]), y, truth, subject)


@cache
def _forecast() -> Any:
    """From today's log hazard to survival, averaged over the paths that the marker may take."""
    steps = norm.ppf(qmc.Sobol(_FORECAST_YEARS - 1, seed=0).random(512), _DRIFT, _STEP_SD)
    ratios = np.exp(_MARKER_EFFECT * np.cumsum(np.insert(steps, 0, 0, axis=1), axis=1))
    exposure: Floats = ratios @ np.clip(_FORECAST_TIMES - np.arange(_FORECAST_YEARS)[:, None], 0, 1)
    log_hazards = np.linspace(-20, 10, 601)
    survival = [np.exp(-np.exp(each) * exposure).mean(axis=0) for each in log_hazards]
    return make_interp_spline(log_hazards, survival, k=1)
