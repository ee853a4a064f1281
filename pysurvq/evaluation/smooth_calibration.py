"""The calibration slope, the smooth calibration curve, and its distance from the diagonal."""

from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import ndtri
from scipy.stats import qmc

from pysurvq._utils.arrays import Floats, ratio
from pysurvq.distributions.intervals import normal_quantile
from pysurvq.evaluation.calibration_models import NoFitError, fit_calibration, to_risk
from pysurvq.metrics.intervals import COEFFICIENT, Patients, interval
from pysurvq.metrics.observed import Observed

CALIBRATION_METRICS = ("slope", "ici", "e50", "e90")
CURVE_COLUMNS = ["expected", "observed", "lower", "upper", "share"]
_KNOTS = np.array([0.1, 0.5, 0.9])
_CURVE_POINTS = 50
# The interval of a distance reads this many rows in this many simulated curves, for each of this
# many true sizes. More cost time, and move its ends by a few percent.
_POINTS, _DRAWS, _SIZES = 50, 256, 10

WithLimits = tuple[float, float, float]


@dataclass(eq=False)
class SmoothCalibration:
    """The `measures` by name, each with its interval; the `curve`; and why any are `missing`."""

    measures: dict[str, WithLimits] = field(default_factory=dict)
    curve: pd.DataFrame | None = None
    missing: str | None = None


def smooth_calibration(
    risk: Floats, observed: Observed, time: float, confidence: float, with_intervals: bool
) -> SmoothCalibration:
    """Regress the outcome on u = log(-log(1 - risk)): linearly, and on a spline of u."""
    result, rows = SmoothCalibration(), _WeightedRows(observed)
    if not 0 < observed.risk(time).value < 1 - 1e-12:
        result.missing = "the observed risk is 0 or 1"
        return result
    spline = _Spline(risk, rows)
    design = spline(risk)
    try:
        if design.shape[1] > 1:
            coefficients, influence = fit_calibration(design[:, :2], observed, time)
            slope, influence = coefficients[1] / spline.scale, influence[:, 1] / spline.scale
            result.measures["slope"] = (
                slope,
                *interval(slope, influence, rows.patients, confidence, COEFFICIENT),
            )
        else:
            result.missing = "it predicts the same risk for every row"
        coefficients, influence = fit_calibration(design, observed, time)
    except NoFitError as reason:
        result.missing = str(reason)
        return result
    values, vectors = np.linalg.eigh(rows.patients.covariance(influence))
    # With few events the covariance is itself uncertain, as a t quantile allows for.
    widest = max(
        rows.patients.t_quantile(each, confidence) for each in rows.patients.each(influence).T
    )
    widening = widest / normal_quantile(confidence)
    curve = _Curve(spline, coefficients, widening * vectors * np.sqrt(values.clip(0)))
    result.curve = curve.table(risk, rows, confidence)
    distance = np.abs(to_risk(design @ coefficients)[0] - risk)
    estimates = np.append(rows.share @ distance, rows.quantiles(distance, np.array([0.5, 0.9])))
    limits = np.full((3, 2), np.nan)
    if with_intervals:
        limits = _distance_limits(estimates, curve, risk, rows, confidence)
    for name, estimate, ends in zip(CALIBRATION_METRICS[1:], estimates, limits, strict=True):
        result.measures[name] = estimate, *ends
    if not with_intervals:
        result.measures = {
            name: (each[0], np.nan, np.nan) for name, each in result.measures.items()
        }
    return result


class _WeightedRows:
    def __init__(self, observed: Observed) -> None:
        self.share = observed.outcome.weight / observed.outcome.weight.sum()
        self.patients = Patients.of(observed.outcome)
        self.effective_size = 1 / self.patients.covariance(self.share[:, None]).item()

    def quantiles(self, values: Floats, levels: Floats) -> Floats:
        """R's default quantiles of the patients, among whom the weights are spread evenly."""
        size, order = max(self.patients.count.sum(), 1), np.argsort(values)
        position = levels * (size - 1)
        ends, below = size * np.cumsum(self.share[order]), np.floor(position)
        picked = np.searchsorted(ends, [below + 0.5, below + 1.5]).clip(max=len(values) - 1)
        lower, upper = values[order[picked]]
        return np.asarray(lower + (position - below) * (upper - lower))


class _Spline:
    """A restricted cubic spline of u with three knots, or as much of it as the risks can carry."""

    def __init__(self, risk: Floats, rows: _WeightedRows) -> None:
        inner = risk[(risk > 0) & (risk < 1)]
        # A risk of exactly 0 or 1 has no u, and takes that of the nearest risk that has.
        self.limits = (
            (inner.min(), inner.max()) if np.ptp(inner if len(inner) else 0) else (0.001, 0.999)
        )
        u = self._u(risk)
        self.knots, self.centre = rows.quantiles(u, _KNOTS), rows.share @ u
        self.scale = np.sqrt(rows.share @ (u - self.centre) ** 2)
        bends = np.diff(self.knots).min() > 1e-6 and len(np.unique(u)) > 2
        self.n_columns = 1 if self.scale < 1e-9 else 2 + bends

    def __call__(self, risk: Floats) -> Floats:
        u, (first, middle, last) = self._u(risk), self.knots
        columns = [np.ones(len(u))]
        if self.n_columns > 1:
            columns.append((u - self.centre) / self.scale)
        if self.n_columns > 2:
            mix = np.array([last - middle, first - last, middle - first]) / (last - middle)
            columns.append((u[:, None] - self.knots).clip(0) ** 3 @ mix / (last - first) ** 3)
        return np.column_stack(columns)

    def _u(self, risk: Floats) -> Floats:
        return np.log(-np.log1p(-risk.clip(*self.limits)))


@dataclass(frozen=True, eq=False)
class _Curve:
    spline: _Spline
    coefficients: Floats
    root: Floats  # of the coefficients' covariance

    def table(self, risk: Floats, rows: _WeightedRows, confidence: float) -> pd.DataFrame:
        """The curve and its band over the middle 99% of risks, with the share of rows near each."""
        low, high = rows.quantiles(risk, np.array([0.005, 0.995]))
        grid = np.unique(np.linspace(low, high, _CURVE_POINTS if self.spline.n_columns > 1 else 1))
        design = self.spline(grid)
        margin = normal_quantile(confidence) * np.linalg.norm(design @ self.root, axis=1)
        band = (to_risk(design @ self.coefficients + each)[0] for each in (0, -margin, margin))
        nearest = np.searchsorted((grid[1:] + grid[:-1]) / 2, risk)
        share = np.bincount(nearest, rows.share, len(grid))
        return pd.DataFrame(np.column_stack([grid, *band, share]), columns=CURVE_COLUMNS)


def _distance_limits(
    estimates: Floats, curve: _Curve, risk: Floats, rows: _WeightedRows, confidence: float
) -> Floats:
    """(3, 2) limits of the mean, median and 90th percentile of the distance from the diagonal.

    Noise adds to a distance, so an interval around the estimate would never hold 0. The limits are
    instead the smallest and largest true distances under which the estimate is no surprise, among
    the curves that leave the diagonal as the fitted one does, or by one ratio of hazards.
    """
    points = rows.quantiles(risk, (np.arange(_POINTS) + 0.5) / _POINTS)
    design, normals = curve.spline(points), _normal_draws()
    fitted, slope = to_risk(design @ curve.coefficients)
    noise = normals[:, : design.shape[1]] @ (design @ curve.root).T * slope
    sizes = np.linspace(0, 2 * np.abs(fitted - points).mean() + 5 * np.abs(noise).mean(), _SIZES)
    lower, upper = estimates.copy(), estimates.copy()
    for shape in (fitted - points, slope):
        shape = ratio(shape, np.abs(shape).mean())
        distances = np.abs(sizes[:, None, None] * shape + noise)
        simulated = _summaries(distances, normals[:, -1] / np.sqrt(rows.effective_size))
        true = sizes[:, None] * _summaries(np.abs(shape)[None, None], np.zeros(1))[0, 0]
        tails = np.quantile(simulated, [(1 + confidence) / 2, (1 - confidence) / 2], axis=1)
        for k, estimate in enumerate(estimates):
            ends = [np.interp(estimate, np.maximum.accumulate(t[:, k]), true[:, k]) for t in tails]
            # An estimate that is small by chance rules out no more than a typical one would.
            typical = np.median(simulated[0, :, k])
            lower[k], upper[k] = min(lower[k], ends[0]), max(upper[k], ends[1], typical)
    return np.column_stack([lower, upper])


def _summaries(distances: Floats, sampling_error: Floats) -> Floats:
    """The three summaries of each draw's distances, as a sample of patients would give them."""
    distances = np.sort(distances, axis=-1)
    summaries = [distances.mean(axis=-1) + sampling_error * distances.std(axis=-1)]
    draws = np.arange(distances.shape[1])
    for level in (0.5, 0.9):
        moved = level + sampling_error * np.sqrt(level * (1 - level))
        position = np.clip(moved * _POINTS - 0.5, 0, _POINTS - 1.001)
        below = position.astype(np.intp)
        lower, upper = distances[:, draws, below], distances[:, draws, below + 1]
        summaries.append(lower + (position - below) * (upper - lower))
    return np.stack(summaries, axis=-1)


@cache
def _normal_draws() -> Floats:
    """Evenly spread and the same in every call, so that the limits need no seed."""
    return np.asarray(ndtri(qmc.Sobol(4, scramble=False).random(_DRAWS) + 0.5 / _DRAWS))
