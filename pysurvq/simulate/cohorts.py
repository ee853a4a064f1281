"""Drawing a cohort from a design, and measuring a prediction against its truth."""

from dataclasses import dataclass
from itertools import product
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from pysurvq._utils.arrays import Booleans, Floats, Integers
from pysurvq._utils.checks import (
    DEFAULT_TAUS,
    as_generator,
    check_choice,
    check_count,
    check_number,
)
from pysurvq.data.outcomes import surv
from pysurvq.distributions import Distribution
from pysurvq.simulate.designs import DESIGNS, Design, cause_shares, missing_chances
from pysurvq.simulate.truth import CompetingTruth

PAPER_SETTINGS = [
    {"design": design, "censoring": censoring, "n": n}
    for design, censoring, n in product(
        ("gaussian", "gamma", "weibull"), (0.25, 0.5, 0.75), (150, 750, 1500)
    )
]
_REFERENCE_ROWS = 10_000
_ENTER_AT_ZERO = 0.25

# Covariates, exit times, events, and entry times if there are any.
_FollowUp = tuple[Floats, Floats, Booleans, Floats | None]


@dataclass(frozen=True, eq=False)
class Simulation:
    """A simulated cohort with its truth. Index it by a slice, a mask or positions to split it.

    Parameters
    ----------
    X : DataFrame
        The covariates.
    y : structured array
        The observed outcomes.
    truth : Distribution
        Each row's true distribution, which answers the same questions as a prediction.
    groups : array or None
        Each row's subject, if subjects have several rows.
    """

    X: pd.DataFrame
    y: NDArray[np.void]
    truth: Distribution
    groups: Integers | None = None

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: Any) -> Self:
        groups = None if self.groups is None else self.groups[rows]
        return type(self)(self.X.iloc[rows], self.y[rows], self.truth[rows], groups)


def cohort(
    design: str = "weibull",
    n: int = 1000,
    censoring: float = 0.5,
    random_state: Any = None,
    *,
    competing: bool = False,
    entry: bool = False,
    missing: float = 0.0,
) -> Simulation:
    """Draw a cohort whose true distributions are known. docs/simulations.md has the formulas.

    Parameters
    ----------
    design : str, default "weibull"
        One of `DESIGNS`.
    n : int, default 1000
        The number of subjects.
    censoring : float, default 0.5
        The share to be censored, on average. With `entry`, it counts those never seen too.
    random_state : int, Generator or None
        The seed.
    competing : bool, default False
        Whether each event is of cause 1 or cause 2, with chances that depend on the covariates.
    entry : bool, default False
        Whether most subjects enter late. Those who fail or leave before then are never seen.
    missing : float, default 0
        The share of each of `x0`, `x3` and `x6` that is missing at random. The truth is that of
        the complete covariates.

    Returns
    -------
    Simulation
        The covariates `X`, the outcomes `y` and the `truth`.

    Examples
    --------
    >>> drawn = cohort("threshold", n=200, random_state=0, competing=True)
    >>> drawn.truth.of_cause(1).incidence([1, 2]).shape
    (200, 2)
    """
    check_choice(design, "design", DESIGNS)
    formulas, rng, n = DESIGNS[design], as_generator(random_state), check_count(n, "n")
    scale = _censoring_scale(formulas, check_number(censoring, "censoring", below=1))
    missing = check_number(missing, "missing", below=1)
    draw = _follow_from_entry if entry else _follow
    x, time, event, entry_time = draw(formulas, scale, n, rng)
    truth: Distribution = formulas.truth(x)
    if competing:
        truth = CompetingTruth(truth, cause_shares(x))
        status = event * np.where(rng.random(n) < truth.shares[:, 0], 1, 2)
        y = surv(time, status, entry=entry_time, censored=0)
    else:
        y = surv(time, event, entry=entry_time)
    X = pd.DataFrame(x.T, columns=[f"x{j}" for j in range(len(x))], copy=True)
    for j, levels in formulas.categories.items():
        X[f"x{j}"] = pd.Categorical.from_codes(x[j].astype(np.intp), list(levels))
    for j, chance in missing_chances(x, missing).items() if missing else ():
        X[f"x{j}"] = np.where(rng.random(n) < chance, np.nan, x[j])
    return Simulation(X, y, truth)


def quantile_error(
    predicted: Distribution, truth: Distribution, horizon: float, taus: ArrayLike = DEFAULT_TAUS
) -> float:
    """Measure the mean absolute error of the log quantiles, with both capped at a horizon.

    Parameters
    ----------
    predicted : Distribution
        A model's predictions.
    truth : Distribution
        The true distributions of the same rows.
    horizon : float
        The cap, which keeps the error to times that follow-up covers.
    taus : array-like, optional
        The levels to average over. By default 0.1, 0.25, 0.5, 0.75 and 0.9.

    Returns
    -------
    float
        The error. A value of 0.1 means that quantiles are off by about 10%.
    """
    horizon = check_number(horizon, "horizon", positive=True)
    if len(predicted) != len(truth):
        raise ValueError(f"`predicted` has {len(predicted)} rows but `truth` has {len(truth)}.")
    ours, true = (np.minimum(each.quantiles(taus), horizon) for each in (predicted, truth))
    return float(np.abs(np.log(ours / true)).mean())


def _follow(design: Design, scale: float, n: int, rng: np.random.Generator) -> _FollowUp:
    x = design.covariates(n, rng)
    failure, exit_time = design.truth(x).sample(rng), scale * design.censoring(x, rng)
    return x, np.minimum(failure, exit_time), failure <= exit_time, None


def _follow_from_entry(design: Design, scale: float, n: int, rng: np.random.Generator) -> _FollowUp:
    latest = np.quantile(_follow(design, scale, _REFERENCE_ROWS, np.random.default_rng(0))[1], 0.75)
    batches: list[Floats] = []
    while sum(batch.shape[1] for batch in batches) < n:
        x, time, event, _ = _follow(design, scale, _REFERENCE_ROWS, rng)
        entry = rng.uniform(0, latest, len(time)) * (rng.random(len(time)) > _ENTER_AT_ZERO)
        batches.append(np.vstack([x, time, event, entry])[:, time > entry])
    seen = np.hstack(batches)[:, :n]
    return seen[:-3], seen[-3], seen[-2] == 1, seen[-1]


def _censoring_scale(design: Design, share: float) -> float:
    # A fixed reference sample gives every draw, of any size, the same censoring law.
    rng = np.random.default_rng(0)
    x = design.covariates(_REFERENCE_ROWS, rng)
    ratios = design.truth(x).sample(rng) / design.censoring(x, rng)
    if (cured := np.isinf(ratios).mean()) > max(share - 0.01, 0):
        raise ValueError(
            f"`censoring` must be above {cured + 0.01:.2f}: in this design a share of "
            f"{cured:.2f} never fails."
        )
    return float(np.quantile(ratios, 1 - share, method="lower")) if share else np.inf
