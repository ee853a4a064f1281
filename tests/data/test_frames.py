from datetime import date, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from pysurvq.data.covariates import Encoding
from pysurvq.data.frames import as_frame

POLARS = pl.DataFrame(
    {
        "age": [50, 61, 72],
        "grade": pl.Series(["3", "1", "2"], dtype=pl.Enum(["3", "2", "1", "0"])),
        "site": pl.Series(["20", "10", "20"], dtype=pl.Categorical),
        "sex": ["male", "female", "male"],
        "treated": [True, False, True],
        "wait": [timedelta(days=days) for days in (1, 2, 3)],
        "dose": [Decimal("1.5"), Decimal(2), Decimal(3)],
    }
)
COLUMNS = ["age", "grade=2", "grade=1", "site=20", "sex=male", "treated", "wait", "dose"]
MATRIX = [[50, 0, 0, 1, 1, 1, 1, 1.5], [61, 0, 1, 0, 0, 0, 2, 2], [72, 1, 0, 1, 1, 1, 3, 3]]
ARROW = pa.table(
    {name: POLARS[name].to_list() for name in POLARS.columns}
    | {
        "grade": pa.DictionaryArray.from_arrays([0, 2, 1], ["3", "2", "1", "0"], ordered=True),
        "site": pa.DictionaryArray.from_arrays([1, 0, 1], ["10", "20"]),
    }
)
FRAMES = {
    "polars": POLARS,
    "lazy": POLARS.lazy(),
    "arrow": ARROW,
    "arrow in chunks": pa.concat_tables([ARROW[:1], ARROW[1:]]),
    "pandas on arrow": ARROW.to_pandas(types_mapper=pd.ArrowDtype),
}


@pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
def test_other_libraries_frames_keep_their_categories(frame):
    encoding = Encoding.learn(frame)
    assert encoding.columns == COLUMNS
    assert encoding.ordered == ("grade",)
    assert_array_equal(encoding.transform(frame), MATRIX)
    assert_array_equal(encoding.transform(POLARS.reverse()), MATRIX[::-1])


@pytest.mark.parametrize("name", POLARS.columns)
@pytest.mark.parametrize("convert", [pl.DataFrame.lazy, pl.DataFrame.to_arrow])
def test_a_null_is_missing(name, convert):
    gap = POLARS.with_columns(pl.when(pl.col("age") > 50).then(pl.col(name)).alias(name))
    with pytest.raises(ValueError, match=rf"missing.*'{name}' \(1\)"):
        Encoding.learn(POLARS).transform(convert(gap))


def test_dates_in_another_librarys_frame_are_refused():
    with pytest.raises(ValueError, match="'seen' holds dates"):
        Encoding.learn(pl.DataFrame({"seen": [date(2024, 1, 31)]}))


def test_series_in_a_dict_are_never_realigned():
    age = pd.Series([50, 61, 72], index=[7, 3, 5])
    assert_array_equal(as_frame({"a": age, "b": age.reset_index(drop=True)}), np.c_[age, age])
    with pytest.raises(ValueError, match="index of `b`"):
        as_frame({"a": age, "b": age.sort_index()})
