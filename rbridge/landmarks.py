"""The entry point behind R's landmark()."""

from typing import Any

import numpy as np
import pandas as pd

from pysurvq._utils.arrays import Floats
from pysurvq.data.landmarks import COLUMN, landmark


def stack(row_numbers: list[Floats], y: Any, groups: Any, **settings: Any) -> dict[str, Any]:
    """`row_numbers` stand in for each covariate's values, and are NaN where those are missing."""
    frame = pd.DataFrame(dict(enumerate(row_numbers)), index=pd.RangeIndex(len(y)))
    X, stacked, _ = landmark(frame, y, groups, **settings)
    return {
        "rows": X.drop(columns=COLUMN).to_numpy(np.float64),
        COLUMN: X[COLUMN],
        **{field: stacked[field].copy() for field in stacked.dtype.names or ()},
    }
