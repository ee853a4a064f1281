"""Held-out rows set against predictions, with the weights and horizons of `validate_models`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from pysurvq._utils.arrays import Floats
from pysurvq.analysis.censoring import describe_weights, model_inputs, observe
from pysurvq.analysis.horizon import settle_horizon
from pysurvq.analysis.levels import sorted_taus
from pysurvq.analysis.models import check_units
from pysurvq.analysis.rows import Rows
from pysurvq.distributions import Distribution
from pysurvq.metrics.observed import Observed
from pysurvq.metrics.quantiles import pinball_terms


@dataclass(frozen=True, eq=False)
class Scoring:
    observed: Observed
    taus: Floats
    horizon: float
    horizons: Floats  # each row's own

    @classmethod
    def of(
        cls,
        rows: Rows,
        models: Mapping[str, Any],
        predicted: Mapping[str, Distribution],
        taus: ArrayLike | None,
        horizon: float | None,
        cause: Any,
        censoring: Any,
        notes: list[str],
    ) -> Self:
        """`censoring` is a choice, or a table of the rows kept."""
        check_units(predicted, rows.outcome, notes)
        X = None if rows.X is None else rows.keep(rows.X, "X")
        tables = (model_inputs(models[name], X, each) for name, each in predicted.items())
        observed = observe(rows.outcome, cause, predicted.values(), tables, censoring)
        end = settle_horizon(horizon, observed, {k: [d] for k, d in predicted.items()}, notes)
        notes.append(describe_weights(observed, censoring))
        if cause is not None:
            notes.append(f"The event is {cause!r}; other causes count as never having it.")
        if observed.origin is not None:
            notes.append("Each row is scored from its own entry, and times count from then.")
        levels = sorted_taus(observed.default_taus(end) if taus is None else taus)
        return cls(observed, levels, end, observed.horizons(end))

    def quantiles(self, predicted: Distribution) -> Floats:
        return self.observed.view(predicted).quantiles(self.taus)

    def losses(self, quantiles: Floats) -> Floats:
        """(n, k) restricted pinball losses."""
        return pinball_terms(self.observed.failure_time, quantiles, self.taus, self.horizons)


def kept_censoring(censoring: Any, rows: Rows) -> Any:
    """The argument `censoring`, with a table cut to the rows kept."""
    return rows.keep(censoring, "censoring") if np.ndim(censoring) == 2 else censoring
