"""Means over sets of patients, their differences from the first, and the bands of both.

The formula of a band is in docs/explanation.md, under "Bands".
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import t

from pysurvq._utils.arrays import Booleans, Floats, Integers
from pysurvq._utils.thinning import representatives
from pysurvq.analysis.rows import Rows
from pysurvq.distributions import N_DRAWS, Distribution, NoDrawsError
from pysurvq.distributions.intervals import normal_quantile
from pysurvq.distributions.mixture import one_completion_each
from pysurvq.explanation.horizon import decided_by_capping
from pysurvq.explanation.measures import Measure

# The error of the fit is nearly the same for this many rows as for all, at a bounded cost.
_ROWS_PER_DRAW = 1000
# With more draws than this at the horizon, their spread is over a tenth too small.
_MOST_DRAWS_CAPPED = 0.1


@dataclass(frozen=True, eq=False)
class Scenario:
    """The patients behind one mean, and the one covariate that is set for all of them, if any."""

    members: Integers
    position: int | None = None
    value: pd.Series | None = None

    def frame(self, rows: Rows) -> pd.DataFrame:
        if self.position is None or self.value is None:
            return rows.frame.iloc[self.members]
        frame = rows.frame.copy(deep=False)
        frame.isetitem(self.position, self.value.array.take(np.zeros(len(rows), dtype=np.intp)))
        return frame


@dataclass(frozen=True, eq=False)
class Means:
    """A row per scenario and a column per point. A margin is half a band, or NaN for none.

    `capped` marks where the horizon decides a quantile, or cuts off its band.
    """

    estimate: Floats
    not_reached: Floats
    capped: Booleans
    margin: Floats
    difference_margin: Floats
    bands: str

    @property
    def difference(self) -> Floats:
        return np.asarray(self.estimate - self.estimate[0])


def estimate_means(
    rows: Rows,
    scenarios: Sequence[Scenario],
    predict: Callable[[Scenario], Distribution],
    measure: Measure,
    confidence: float,
) -> Means:
    """Bands allow for the sampling of the patients, and for the error of the fit from its draws."""
    shape = len(scenarios), len(measure.points)
    estimate, not_reached, margin, difference_margin = np.full((4, *shape), np.nan)
    bands = (
        f"The table's pointwise {100 * confidence:g}% confidence limits include the error of the "
        "model's fit, and the sampling of these patients."
    )
    first, cut_off = None, np.zeros(shape, dtype=bool)
    for index, part in _parts(rows, scenarios, predict, measure):
        first = first or part
        estimate[index], not_reached[index] = part.estimate, part.not_reached
        if isinstance(part.redrawn, str) or isinstance(first.redrawn, str):
            bands = (
                "There are no bands, because the model was not refitted and cannot give the error "
                f"of its fit. {part.redrawn} To get bands from refits, see `refit`."
            )
            continue
        if measure.axis == "tau":
            at_horizon = np.isclose(part.redrawn, measure.horizon, rtol=1e-9, atol=0)
            cut_off[index] = at_horizon.mean(axis=0) > _MOST_DRAWS_CAPPED
        margin[index] = _margin(rows, part.influence, part.redrawn, part.n_patients, confidence)
        difference_margin[index] = _margin(
            rows,
            part.influence - first.influence,
            part.redrawn - first.redrawn,
            min(part.n_patients, first.n_patients),
            confidence,
        )
    capped = decided_by_capping(not_reached) | cut_off
    return Means(estimate, not_reached, capped, margin, difference_margin, bands)


def count_patients(rows: Rows, members: Integers) -> float:
    return float(rows.patients.count[np.unique(rows.outcome.subject[members])].sum())


@dataclass(frozen=True, eq=False)
class _Part:
    estimate: Floats
    not_reached: Floats
    influence: Floats  # of one patient of each subject
    redrawn: Floats | str  # the estimate from each draw, or why there are no draws
    n_patients: float


def _parts(
    rows: Rows,
    scenarios: Sequence[Scenario],
    predict: Callable[[Scenario], Distribution],
    measure: Measure,
) -> Iterator[tuple[int, _Part]]:
    """One scenario at a time, so that memory does not grow with their number."""
    few = None
    for index, scenario in enumerate(scenarios):
        if not len(scenario.members):
            continue
        distribution, weight = predict(scenario), rows.outcome.weight[scenario.members]
        reading = measure.read(distribution, weight)
        share = weight / weight.sum()
        influence = np.zeros((len(rows), len(measure.points)))
        influence[scenario.members] = share[:, None] * (reading.terms - share @ reading.terms)
        # Scenarios of the same patients are drawn for the same few, so their shared error cancels.
        if few is None or scenario.value is None:
            few = representatives(reading.terms.sum(axis=1), weight, _ROWS_PER_DRAW)
        fitted = one_completion_each(distribution[few[0]])
        redrawn: Floats | str
        try:
            redrawn = reading.redraw(fitted, fitted.draws(N_DRAWS), few[1])
        except NoDrawsError as reason:
            redrawn = str(reason)
        by_subject = rows.patients.each(influence)
        n_patients = count_patients(rows, scenario.members)
        yield index, _Part(reading.estimate, reading.not_reached, by_subject, redrawn, n_patients)


def _margin(
    rows: Rows, influence: Floats, redrawn: Floats, n_patients: float, confidence: float
) -> Floats:
    fit = normal_quantile(confidence) * redrawn.std(axis=0)
    if n_patients < 2:
        return np.asarray(fit)
    variance = rows.patients.count @ influence**2 * n_patients / (n_patients - 1)
    return np.hypot(fit, t.ppf((1 + confidence) / 2, n_patients - 1) * np.sqrt(variance))
