"""Entry points that turn the R package's designs into what Python's models take."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pysurvq._utils.arrays import Floats
from pysurvq.data.columns import from_model_matrix, model_matrix_names
from pysurvq.data.frames import FormulaTerms
from pysurvq.data.outcomes import Kind, as_outcome, surv


def covariates(
    matrix: Floats, names: Sequence[str], coded: Any, strata: Any, formula: Any
) -> pd.DataFrame:
    """View R's design matrix as a data frame. A model copies it once, when it checks it.

    `coded` gives the levels of the columns that hold codes from 1, and `strata` is empty or maps
    the name of one more column to its values. `formula` is None, or describes the terms: the
    `levels` of each factor, the factors that are `ordered`, and `columns` and `sources` as in
    `FormulaTerms`.
    """
    frame = pd.DataFrame(matrix, columns=pd.Index(names, dtype=object), copy=False)
    for name, levels in dict(coded).items():
        codes = frame[name].fillna(0).to_numpy(dtype=np.intp) - 1
        frame[name] = pd.Categorical.from_codes(codes, levels)
    if formula is not None:
        frame = from_model_matrix(frame, dict(formula["levels"]))
        for name in formula["ordered"]:
            frame[name] = frame[name].cat.as_ordered()
        columns = {term: tuple(names) for term, names in dict(formula["columns"]).items()}
        frame.attrs["formula"] = FormulaTerms(columns, dict(formula["sources"]))
    for name, values in dict(strata).items():
        frame[name] = values
    return frame


def variables(model: Any) -> dict[str, Any]:
    """The columns that a loaded model takes."""
    encoding = model.encoding_
    from_r = encoding.formula is not None
    return {
        "names": encoding.variables,
        "levels": encoding.categories,
        "matrix": model_matrix_names(encoding.variables, encoding.levels) if from_r else None,
        "impute": encoding.imputation is not None,
    }


def outcome(time: Floats, event: Floats, entry: Floats | None, labels: Any) -> NDArray[np.void]:
    """The `y` of an R outcome.

    With competing risks, `event` holds positions in `labels` from 1, and the first is censoring.
    """
    if not labels:
        return surv(time, event, entry=entry)
    status = pd.Categorical.from_codes(np.nan_to_num(event).astype(np.intp) - 1, labels)
    return surv(time, status, entry=entry, censored=labels[0])


def check_outcome(y: Any, sample_weight: Floats | None, groups: Floats | None) -> None:
    """Refuse a bad outcome of any kind. A model refuses the kinds that it does not take."""
    as_outcome(y, sample_weight, groups, takes=tuple(Kind))
