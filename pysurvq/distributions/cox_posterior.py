"""The error of a Cox-type fit, in its coefficients and its baselines, and draws from it.

The formulas are in docs/other-models.md, under "The error of a Cox model".
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.fft import idct
from scipy.special import gammaincinv, ndtr

from pysurvq._utils.arrays import Floats, Integers
from pysurvq.data.outcomes import Outcome
from pysurvq.distributions.baseline_error import (
    BaselineError,
    Sandwich,
    StratumHazard,
    invert_information,
)
from pysurvq.distributions.curves import ProportionalHazards
from pysurvq.distributions.posterior import Posterior, covariance_root, standard_normals
from pysurvq.nonparametric.curves import StepCurve
from pysurvq.nonparametric.partial_likelihood import PartialLikelihood
from pysurvq.nonparametric.risk_sets import stratum_rows


@dataclass(frozen=True, eq=False)
class CoxError:
    """What intervals need of a Cox-type fit. It holds no training row.

    Attributes
    ----------
    covariance : (p, p) array
        The covariance of the coefficients.
    baselines : sequence of BaselineError
        One for each stratum.
    """

    covariance: Floats
    baselines: Sequence[BaselineError]

    @classmethod
    def estimate(
        cls,
        outcome: Outcome,
        log_risk: Floats,
        design: Floats,
        stratum: Integers | None = None,
        *,
        covariance: Floats | None = None,
        precision: Floats | None = None,
        ties: str = "efron",
    ) -> Self:
        """Estimate the error from the training rows.

        With sampling weights, or several rows of one subject, variances are sandwich estimates.

        Parameters
        ----------
        outcome : Outcome
            The training outcome, with no row of weight 0.
        log_risk : (n,) array
            The fitted log risks.
        design : (n, p) array
            The derivative of each log risk in each coefficient.
        stratum : (n,) array of int, optional
            Each row's stratum. The baselines are in increasing order of these codes.
        covariance : (p, p) array, optional
            The covariance of the coefficients, if the fit has its own.
        precision : (p,) or (p, p) array, optional
            The prior precision of the coefficients, which adds to their information.
        ties : {"efron", "breslow"}
            How the baselines treat tied events.

        Returns
        -------
        CoxError
            The error of the coefficients and of each baseline.
        """
        center = outcome.weight @ design / outcome.weight.sum()
        design = design - center
        robust = outcome.n_subjects < len(outcome) or (outcome.weight != outcome.count).any()
        sandwich = None
        if covariance is None or robust:
            fit = PartialLikelihood(outcome, stratum, ties=ties)(log_risk)
            prior = np.zeros(design.shape[1]) if precision is None else precision
            prior = np.diag(prior) if prior.ndim == 1 else prior
            curvature = fit.information(design) + prior
            own = invert_information(curvature)
            if robust:
                sandwich = Sandwich.of(fit.score_residuals(design), outcome, curvature)
                own = own @ (sandwich.scores.T @ sandwich.scores + prior) @ own
            covariance = own if covariance is None else covariance
        baselines = [
            StratumHazard(outcome[rows], log_risk[rows], ties).error(design[rows], center, sandwich)
            for rows in stratum_rows(stratum, len(outcome))
        ]
        return cls(covariance, baselines)

    def attach(self, distribution: ProportionalHazards, design: Floats) -> ProportionalHazards:
        """Give predictions the draws that this error implies.

        Parameters
        ----------
        distribution : ProportionalHazards
            The predictions for some rows, with a baseline for each stratum of the fit.
        design : (n, p) array
            Those rows' design, coded and centred as in `estimate`.

        Returns
        -------
        ProportionalHazards
            The same predictions, with a posterior.
        """
        return replace(distribution, posterior=CoxPosterior(distribution, design, self))

    def state(self) -> dict[str, Any]:
        """The error as plain arrays, to save.

        Returns
        -------
        dict
            `covariance`; the number of periods in each stratum, `n_periods`; and the `ends`,
            `spread` and `slopes` of all periods, stratum after stratum.
        """
        return {
            "covariance": self.covariance,
            "n_periods": np.array([len(each.ends) for each in self.baselines]),
            "ends": np.concatenate([each.ends for each in self.baselines]),
            "spread": np.concatenate([each.spread for each in self.baselines]),
            "slopes": np.concatenate([each.slopes for each in self.baselines]),
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """Rebuild a saved error.

        Parameters
        ----------
        state : mapping
            What `state` returned.

        Returns
        -------
        CoxError
            The error as it was saved.
        """
        cuts = np.cumsum(state["n_periods"])[:-1]
        parts = [np.split(state[name], cuts) for name in ("ends", "spread", "slopes")]
        return cls(state["covariance"], list(map(BaselineError, *parts)))

    @cached_property
    def _root(self) -> Floats:
        return covariance_root(self.covariance)


@dataclass(frozen=True, eq=False)
class CoxPosterior(Posterior):
    """Draws of the predictions `estimate`, whose rows have the given `design`."""

    estimate: ProportionalHazards
    design: Floats
    error: CoxError

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, estimate=self.estimate[rows], design=self.design[rows])

    def draw(self, index: int) -> ProportionalHazards:
        """One draw of the coefficients and baselines.

        Parameters
        ----------
        index : int
            The number of the draw.

        Returns
        -------
        ProportionalHazards
            The rows' predictions under that draw.
        """
        errors = self.error.baselines
        n_columns, n_periods = self.design.shape[1], max(len(each.ends) for each in errors)
        normals = standard_normals(index, n_columns + n_periods * len(errors))
        change = self.error._root @ normals[:n_columns]
        # Only the first normals are exactly uncorrelated, so they go to every baseline's slowest
        # waves, which make up most of the variance of a cumulative hazard.
        waves = normals[n_columns:].reshape(n_periods, len(errors))
        # A design far from 0 moves every log risk far, and the baselines as far back.
        shift = float(np.mean(np.concatenate([each.slopes for each in errors]) @ change))
        baselines = list(self.estimate.baselines)
        for code, (steps, period) in self._steps.items():
            spread = errors[code].spread
            factors = _gamma(spread, idct(waves[: len(spread), code], norm="ortho"))
            factors *= np.exp(errors[code].slopes @ change - shift)
            baselines[code] = StepCurve(
                baselines[code].times, np.cumsum(steps * factors[period]), 0.0
            )
        log_risk = self.estimate.log_risk + self.design @ change + shift
        return replace(self.estimate, baselines=baselines, log_risk=log_risk)

    @cached_property
    def _steps(self) -> dict[int, tuple[Floats, Integers]]:
        """For each stratum of these rows that has events: its steps, and the period of each."""
        baselines, stratum = self.estimate.baselines, self.estimate.stratum
        return {
            code: (
                np.diff(baselines[code].values, prepend=0),
                np.searchsorted(ends[:-1], baselines[code].times),
            )
            for code in ([0] if stratum is None else np.unique(stratum).tolist())
            if len(ends := self.error.baselines[code].ends)
        }


def _gamma(spread: Floats, normals: Floats) -> Floats:
    """Gamma variables with mean 1, which is how a hazard errs given its count of events."""
    shape = np.clip(spread, 1e-4, 3) ** -2.0
    return gammaincinv(shape, ndtr(normals)) / shape
