"""From a score in each test set to its estimate and interval."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import stdtrit

from pysurvq._utils.arrays import Floats
from pysurvq.data.outcomes import Outcome
from pysurvq.metrics.intervals import PLAIN, Patients, Scale, bootstrap_intervals, interval


@dataclass(frozen=True, eq=False)
class Score:
    """A score's value in each test set, NaN where it has none, and its influences if they exist."""

    values: Floats
    influence: Floats | None
    scale: Scale

    def __sub__(self, other: Self) -> "Score":
        values = self.values - other.values
        if self.influence is None or other.influence is None:
            return Score(values, None, PLAIN)
        return Score(values, self.influence - other.influence, PLAIN)


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """How intervals are made.

    Several test sets give them from their spread, where `overlap` is the ratio of test rows to
    training rows. One gives them from its rows' influence, with `n_bootstrap` resamples if any.
    """

    confidence: float
    n_splits: int = 1
    overlap: float = 0.0
    n_bootstrap: int | None = None
    seed: int = 0

    @property
    def wanted(self) -> bool:
        return self.n_bootstrap != 0

    @property
    def needs_influence(self) -> bool:
        return self.wanted and self.n_splits == 1

    def describe(self) -> str:
        intervals = f"{100 * self.confidence:g}% intervals"
        if self.n_splits > 1:
            return f"{intervals} that allow for overlapping training sets"
        if self.n_bootstrap is None:
            return f"{intervals} from each subject's influence"
        return (
            f"{intervals} from {self.n_bootstrap} bootstrap resamples"
            if self.wanted
            else "no intervals"
        )

    def summarise(self, scores: Iterable[Score], tested: Outcome) -> Floats:
        """(k, 3) estimates with their limits. `tested` holds the rows behind the influences."""
        if not self.needs_influence:
            return np.array([self.over_splits(each.values) for each in scores]).reshape(-1, 3)
        patients, rows = Patients.of(tested), []
        if self.n_bootstrap is None:
            for each in scores:
                value, ends = each.values[0], (np.nan, np.nan)
                if each.influence is not None:
                    ends = interval(value, each.influence, patients, self.confidence, each.scale)
                rows.append((value, *ends))
        elif listed := list(scores):
            values, absent = np.array([each.values[0] for each in listed]), np.zeros(len(tested))
            influence = [absent if each.influence is None else each.influence for each in listed]
            limits = bootstrap_intervals(
                values,
                np.column_stack(influence),
                patients,
                self.confidence,
                [each.scale for each in listed],
                self.n_bootstrap,
                np.random.default_rng(self.seed),
            )
            rows = [(value, *ends) for value, ends in zip(values, limits, strict=True)]
        return np.array(rows).reshape(-1, 3)

    def over_splits(self, values: Floats) -> tuple[float, float, float]:
        """The mean over the splits that have a value, with Nadeau and Bengio's t interval.

        Training sets overlap, so the variance of the mean falls no lower than that of one split
        times `overlap`.
        """
        known = values[~np.isnan(values)]
        if len(known) < 2:
            return (known[0] if len(known) else np.nan), np.nan, np.nan
        error = known.std(ddof=1) * np.sqrt(1 / len(known) + self.overlap)
        margin = stdtrit(len(known) - 1, (1 + self.confidence) / 2) * error
        return known.mean(), known.mean() - margin, known.mean() + margin
