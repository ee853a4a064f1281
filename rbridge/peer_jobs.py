"""What R's compare_models() needs to fit `coxph` and `survreg` to each split of a plan."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pysurvq._utils.arrays import Floats, Integers
from pysurvq.adapters.encoder import Encoder
from pysurvq.data.outcomes import Kind, Outcome
from pysurvq.distributions import CompetingRisks, Distribution, Steps


def outcome_columns(outcome: Outcome, model: str) -> dict[str, Any]:
    """The whole of a training outcome, with a column of events for each cause's fit."""
    outcome.require(tuple(Kind) if model == "coxph" else (), model)
    events = [outcome.of_cause(cause).event for cause in outcome.causes] or [outcome.event]
    weights = outcome.weight if (outcome.weight != 1).any() else None
    return {"time": outcome.time, "entry": outcome.entry, "weights": weights, "events": events}


def combine(parts: Sequence[Distribution], outcome: Outcome) -> Distribution:
    """The prediction that the fits to those columns make together."""
    if not outcome.causes:
        return parts[0]
    return CompetingRisks(tuple(outcome.causes), tuple(parts), Steps.of(outcome))


def imputed(X: pd.DataFrame, train: Integers) -> Floats:
    """Every row's coded covariates, with gaps filled as the rows `train`, from 1, teach."""
    encoder = Encoder(impute=True).fit(X.iloc[np.asarray(train, dtype=np.intp) - 1])
    return encoder.transform(X).to_numpy()
