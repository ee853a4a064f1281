"""Drawing a cohort from a design, and measuring a prediction against its truth."""

from dataclasses import dataclass
from itertools import product
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from pysurvq._utils.checks import (
    DEFAULT_TAUS,
    as_generator,
    check_choice,
    check_count,
    check_number,
)
from pysurvq.data.outcomes import surv
from pysurvq.distributions import Distribution
from pysurvq.simulate.designs import DESIGNS, Design

PAPER_SETTINGS = [
    {"design": design, "censoring": censoring, "n": n}
    for design, censoring, n in product(
        ("gaussian", "gamma", "weibull"), (0.25, 0.5, 0.75), (150, 750, 1500)
    )
]
_REFERENCE_ROWS = 10_000


@dataclass(frozen=True, eq=False)
class Simulation:
    """Covariates, observed outcomes and each row's true distribution. Index it to split it."""

    X: pd.DataFrame
    y: NDArray[np.void]
    truth: Distribution

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(self.X.iloc[rows], self.y[rows], self.truth[rows])


def cohort(
    design: str = "weibull", n: int = 1000, censoring: float = 0.5, random_state: Any = None
) -> Simulation:
    """Draw `n` subjects from one of `DESIGNS`, of whom about a share `censoring` are censored."""
    check_choice(design, "design", DESIGNS)
    formulas, rng = DESIGNS[design], as_generator(random_state)
    scale = _censoring_scale(formulas, check_number(censoring, "censoring", below=1))
    x = formulas.covariates(check_count(n, "n"), rng)
    truth = formulas.truth(x)
    failure, exit_time = truth.sample(rng), scale * formulas.censoring(x, rng)
    X = pd.DataFrame(x.T, columns=[f"x{j}" for j in range(len(x))])
    for j, levels in formulas.categories.items():
        X[f"x{j}"] = pd.Categorical.from_codes(x[j].astype(np.intp), list(levels))
    return Simulation(X, surv(np.minimum(failure, exit_time), failure <= exit_time), truth)


def quantile_error(
    predicted: Distribution, truth: Distribution, horizon: float, taus: ArrayLike = DEFAULT_TAUS
) -> float:
    """The mean absolute error of the log quantiles, with both capped at `horizon`."""
    horizon = check_number(horizon, "horizon", positive=True)
    if len(predicted) != len(truth):
        raise ValueError(f"`predicted` has {len(predicted)} rows but `truth` has {len(truth)}.")
    ours, true = (np.minimum(each.quantiles(taus), horizon) for each in (predicted, truth))
    return float(np.abs(np.log(ours / true)).mean())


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
