"""The error of a Cox-type fit, in its coefficients and its baselines, and draws from it.

The formulas are in docs/other-models.md, under "The error of a Cox model".
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.fft import idct
from scipy.linalg import pinvh
from scipy.special import betainc, gammaincinv, ndtr

from pysurvq._utils.arrays import Floats, Integers, ratio
from pysurvq.data.outcomes import Outcome
from pysurvq.distributions.curves import ProportionalHazards
from pysurvq.distributions.posterior import Posterior, standard_normals
from pysurvq.nonparametric.curves import StepCurve, baseline_hazard
from pysurvq.nonparametric.partial_likelihood import PartialLikelihood
from pysurvq.nonparametric.risk_sets import RiskSets

# A baseline errs by one factor in each period. These are the shares of its steps at which periods
# end: short where the variance changes fast, at both ends. More periods would follow the variance
# more closely, but leave fewer of a draw's exactly uncorrelated normals to the coefficients.
_PERIOD_ENDS = betainc(2.5, 2.5, np.arange(1, 41) / 40)


@dataclass(frozen=True, eq=False)
class BaselineError:
    """The relative error of the hazard that one baseline gathers in each of k periods.

    Attributes
    ----------
    ends : (k,) array
        The time at which each period ends.
    spread : (k,) array
        Its standard error if the coefficients were known.
    slopes : (k, p) array
        How its log moves with the error of the coefficients.
    """

    ends: Floats
    spread: Floats
    slopes: Floats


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
            own = _invert(curvature)
            if robust:
                sandwich = _Sandwich.of(fit.score_residuals(design), outcome, curvature)
                own = own @ (sandwich.scores.T @ sandwich.scores + prior) @ own
            covariance = own if covariance is None else covariance
        baselines = [
            _Stratum(outcome[rows], log_risk[rows], ties).error(design[rows], center, sandwich)
            for rows in _stratum_rows(stratum, len(outcome))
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


def cox_baselines(
    outcome: Outcome, log_risk: Floats, stratum: Integers | None, ties: str
) -> list[StepCurve]:
    """The cumulative hazard of each stratum at a log risk of 0, in increasing order of codes."""
    return [
        baseline_hazard(outcome[rows], log_risk[rows], ties=ties)
        for rows in _stratum_rows(stratum, len(outcome))
    ]


def _stratum_rows(stratum: Integers | None, n_rows: int) -> list[Integers]:
    """The rows of each stratum, in increasing order of their codes."""
    if stratum is None:
        return [np.arange(n_rows)]
    order = np.argsort(stratum, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(stratum[order])) + 1)


def covariance_root(covariance: Floats) -> Floats:
    """A matrix R with R R' = `covariance`, which unlike eigenvectors never flips by rounding."""
    scale = np.sqrt(np.abs(np.diag(covariance)))
    values, vectors = np.linalg.eigh(ratio(covariance, np.outer(scale, scale)))
    return scale[:, None] * (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T


@dataclass(frozen=True, eq=False)
class _Sandwich:
    """Each subject's score, the inverse of their sum of squares, and the fit's curvature."""

    scores: Floats
    inverse_meat: Floats
    curvature: Floats

    @classmethod
    def of(cls, residuals: Floats, outcome: Outcome, curvature: Floats) -> Self:
        scores = np.zeros((outcome.subject.max() + 1, residuals.shape[1]))
        # A row that stands for several independent patients adds its square that many times less.
        np.add.at(scores, outcome.subject, residuals / np.sqrt(outcome.count)[:, None])
        return cls(scores, _invert(scores.T @ scores), curvature)


class _Stratum:
    """The steps of one stratum's baseline, and the risk sets that they come from."""

    def __init__(self, outcome: Outcome, log_risk: Floats, ties: str) -> None:
        self.outcome, self.sets = outcome, RiskSets.of(outcome)
        self.risk = outcome.weight * np.exp(log_risk)
        self.at_risk = self.sets.at_risk(self.risk)
        self.events = self.sets.leaving(outcome.weight * outcome.event)
        self.steps = np.diff(baseline_hazard(outcome, log_risk, ties=ties).values, prepend=0)

    def error(self, design: Floats, center: Floats, sandwich: _Sandwich | None) -> BaselineError:
        jumps = np.flatnonzero(self.events)
        if not len(jumps):
            return BaselineError(np.empty(0), np.empty(0), design[:0].copy())
        last = jumps[np.unique(np.ceil(_PERIOD_ENDS * len(jumps)).astype(np.intp) - 1)]
        first = np.append(0, last[:-1] + 1)
        hazard = np.add.reduceat(self.steps, first)
        exposure = self.sets.at_risk(self.risk[:, None] * design)
        slopes = -np.add.reduceat(exposure * ratio(self.steps, self.at_risk)[:, None], first)
        if sandwich is None:
            variance = np.add.reduceat(ratio(self.steps**2, self.events), first)
        else:
            cumulative, linked = self._sandwich_variance(last, sandwich)
            variance = np.diff(np.maximum.accumulate(np.append(0, cumulative)))
            slopes += np.diff(linked, axis=0, prepend=0)
        spread = np.sqrt(variance) / hazard
        return BaselineError(self.sets.times[last], spread, slopes / hazard[:, None] - center)

    def _sandwich_variance(self, last: Integers, sandwich: _Sandwich) -> tuple[Floats, Floats]:
        """Regress the subjects' influence on the hazard up to each of `last` on their scores.

        Returns the variance that is left, and the slopes in the error of the coefficients.
        """
        outcome, sets = self.outcome, self.sets
        subjects, subject = np.unique(outcome.subject, return_inverse=True)
        scores, per_event = sandwich.scores[subjects], ratio(self.steps, self.events)
        # Under Efron's rule, tied events are spared a part of their own step.
        excess = self.at_risk * self.steps - self.events
        spared = ratio(excess, sets.leaving(self.risk * outcome.event))[sets.last]
        observed = outcome.event * (outcome.weight + self.risk * spared)
        variance, slopes = np.empty(len(last)), np.empty((len(last), scores.shape[1]))
        for period, end in enumerate(last):
            share = per_event * (np.arange(len(sets)) <= end)
            rows = observed * share[sets.last] - self.risk * sets.while_at_risk(share * self.steps)
            influence = np.bincount(subject, rows / np.sqrt(outcome.count))
            products = influence @ scores
            regression = sandwich.inverse_meat @ products
            variance[period] = influence @ influence - products @ regression
            slopes[period] = sandwich.curvature @ regression
        return variance, slopes


def _gamma(spread: Floats, normals: Floats) -> Floats:
    """Gamma variables with mean 1, which is how a hazard errs given its count of events."""
    shape = np.clip(spread, 1e-4, 3) ** -2.0
    return gammaincinv(shape, ndtr(normals)) / shape


def _invert(matrix: Floats) -> Floats:
    """The inverse in every direction that has information, whatever the units of the columns."""
    scale = np.sqrt(np.abs(np.diag(matrix)))
    scales = np.outer(scale, scale)
    return ratio(pinvh(ratio(matrix, scales), rtol=1e-10), scales) if matrix.size else matrix
