"""From a score in each test set to its estimate and interval."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import stdtrit

from pysurvq._utils.arrays import Floats
from pysurvq.data.outcomes import Outcome
from pysurvq.metrics.intervals import PLAIN, Patients, Scale, bootstrap_intervals, interval


@dataclass(frozen=True, eq=False)
class Score:
    """A score in each test set, NaN where it has none, and their rows' influence on the mean."""

    values: Floats
    influence: Floats | None
    scale: Scale

    @classmethod
    def of(
        cls, values: Floats, influences: Sequence[Floats | None], sizes: Sequence[int], scale: Scale
    ) -> Self:
        known = ~np.isnan(values) & [each is not None for each in influences]
        if not known.any():
            return cls(values, None, scale)
        parts: list[Any] = [
            each if is_known else np.zeros(size)
            for each, is_known, size in zip(influences, known, sizes, strict=True)
        ]
        return cls(values, np.concatenate(parts) / known.sum(), scale)

    @property
    def mean(self) -> float:
        known = self.values[~np.isnan(self.values)]
        return float(known.mean()) if len(known) else np.nan

    def __sub__(self, other: Self) -> "Score":
        """Refitting sways a difference of similar models more than the test rows do.

        So with several test sets it has no influences, and its interval comes from their spread.
        """
        values = self.values - other.values
        if len(values) > 1 or self.influence is None or other.influence is None:
            return Score(values, None, PLAIN)
        return Score(values, self.influence - other.influence, PLAIN)


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """How intervals are made: from influences, with `n_bootstrap` resamples if there are any.

    `overlap` is the ratio of test rows to training rows, for intervals from the spread of splits.
    """

    confidence: float
    n_splits: int = 1
    overlap: float = 0.0
    n_bootstrap: int | None = None
    seed: int = 0

    @property
    def wanted(self) -> bool:
        return self.n_bootstrap != 0

    def describe(self) -> str:
        intervals = f"{100 * self.confidence:g}% intervals"
        if self.n_splits > 1:
            return f"{intervals}, which for differences allow for overlapping training sets"
        if self.n_bootstrap is None:
            return f"{intervals} from each subject's influence"
        resampled = f"{intervals} from {self.n_bootstrap} bootstrap resamples"
        return resampled if self.wanted else "no intervals"

    def summarise(self, scores: Iterable[Score], tested: Outcome) -> Floats:
        """(k, 3) estimates with their limits. `tested` holds the rows of all the test sets."""
        patients = Patients.of(tested)
        if self.n_bootstrap and (scores := list(scores)):
            return self._by_bootstrap(scores, patients)
        rows = [
            self._over_splits(each.values)
            if each.influence is None
            else (
                each.mean,
                *interval(each.mean, each.influence, patients, self.confidence, each.scale),
            )
            for each in scores
        ]
        return np.array(rows).reshape(-1, 3)

    def _by_bootstrap(self, scores: list[Score], patients: Patients) -> Floats:
        values, absent = np.array([each.mean for each in scores]), np.zeros(len(patients.subject))
        limits = bootstrap_intervals(
            values,
            np.column_stack(
                [absent if each.influence is None else each.influence for each in scores]
            ),
            patients,
            self.confidence,
            [each.scale for each in scores],
            self.n_bootstrap or 0,
            np.random.default_rng(self.seed),
        )
        return np.column_stack([values, limits])

    def _over_splits(self, values: Floats) -> tuple[float, float, float]:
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
