import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import pysurvq as sq
import rbridge

UNTIDY_IN_R = """data.frame(
  count = c(1L, NA, 3L), flag = c(TRUE, NA, FALSE), dose = c(0.5, NA, Inf),
  note = c("NA", NA, "\\u00e9t\\u00e9"),
  `tumour grade` = factor(c("III", NA, "I"), c("III", "II", "I"), ordered = TRUE),
  entry = as.Date(c("1969-12-31", NA, "2020-02-29")),
  wait = as.difftime(c(1.5, NA, 3), units = "days"),
  row.names = c("a", "b", "c"), check.names = FALSE
)"""


def untidy_in_python():
    columns = {
        "count": pd.array([1, None, 3], dtype="Int64"),
        "flag": pd.array([True, None, False]),
        "dose": [0.5, np.nan, np.inf],
        "note": pd.array(["NA", None, "été"]),
        "tumour grade": pd.Categorical(["III", None, "I"], ["III", "II", "I"], ordered=True),
        "entry": pd.to_datetime(["1969-12-31", None, "2020-02-29"]),
        "wait": pd.to_timedelta([1.5, None, 3], unit="D"),
    }
    return pd.DataFrame(columns, index=["a", "b", "c"])


def test_data_frame_with_every_kind_of_missing_value_goes_to_r(from_r):
    assert from_r(f"identical(d, {UNTIDY_IN_R})", d=untidy_in_python()).item()


def test_data_frame_with_every_kind_of_missing_value_comes_from_r(from_r):
    assert_frame_equal(from_r(UNTIDY_IN_R), untidy_in_python())


@pytest.mark.parametrize("rows", [slice(0), slice(1), slice(1, 2)])
def test_frames_of_one_row_or_none_keep_their_classes(from_r, rows):
    same = from_r(
        f"identical(lapply(d, class), lapply({UNTIDY_IN_R}, class))", d=untidy_in_python()[rows]
    )
    assert same.item()
    assert rbridge.from_r(rbridge.to_r(untidy_in_python()[rows])).shape == (rows.stop > 0, 7)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (np.array([1.5, np.nan], dtype=np.float32), "c(1.5, NA)"),
        (np.array([2**40, -(2**31)]), "c(2^40, -2^31)"),
        (np.arange(6, dtype=np.uint8)[::2], "c(0L, 2L, 4L)"),
        (np.array([[1.0, 2, 3], [4, 5, 6]]), "rbind(c(1, 2, 3), c(4, 5, 6))"),
        (["a", None], "c('a', NA)"),
        ([True, None], "c(TRUE, NA)"),
        (pd.Series([1, None], dtype=object), "c(1L, NA)"),
        ([datetime.date(2020, 1, 2)], "as.Date('2020-01-02')"),
        (pd.Categorical([2, 10]), "factor(c(2, 10))"),
        (
            pd.to_datetime(["2020-06-01 12:30"]).tz_localize("Europe/Oslo"),
            "as.POSIXct('2020-06-01 12:30', tz = 'Europe/Oslo')",
        ),
        ({"a": 1.0, "b": None, "c": "text"}, "list(a = 1, b = NULL, c = 'text')"),
        (sq.surv([0, 2.5], [1, 0]), "Surv(c(0, 2.5), c(1, 0))"),
        (np.array([(2.0, True)], dtype=[("days", float), ("died", bool)]), "Surv(2, 1)"),
    ],
)
def test_values_arrive_as_r_would_write_them(from_r, value, expected):
    assert from_r(f"identical(value, {expected})", value=value).item()


def test_surv_comes_back_as_an_outcome_whatever_its_status_coding(from_r):
    y = from_r("Surv(c(5, 0, 7), c(2, 1, 2))")
    np.testing.assert_array_equal(y, sq.surv([5, 0, 7], [1, 0, 1]))


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("Surv(1, 2, type = 'interval2')", "interval"),
        ("Surv(1, 1, type = 'left')", "left"),
        ("Surv(1:3, factor(c('none', 'death', NA)))", "1 missing"),
        ("Surv(c(1, NA), c(1, 1))", "1 missing"),
    ],
)
def test_other_outcomes_are_refused_by_name(from_r, code, message):
    with pytest.raises(ValueError, match=message):
        from_r(code)


def test_matrix_columns_and_repeated_names_lose_nothing(from_r):
    table = from_r("d <- data.frame(a = 1:2, a = 3:4, check.names = FALSE); d$y <- Surv(5:6); d")
    assert list(table.columns) == ["a", "a", "y.time", "y.status"]
    np.testing.assert_array_equal(table, [[1, 3, 5, 1], [2, 4, 6, 1]])


def test_time_units_are_kept(from_r):
    assert from_r("as.difftime(2, units = 'weeks')")[0] == np.timedelta64(14, "D")
    noon = from_r("as.POSIXlt('2020-06-01 12:00', tz = 'Europe/Oslo')")[0]
    assert noon == pd.Timestamp("2020-06-01 10:00", tz="UTC")


def test_copies_share_no_memory_with_r(from_r):
    from_r("kept <- matrix(c(1, 2, 3, 4), 2)")[:] = 0
    np.testing.assert_array_equal(from_r("kept"), [[1, 3], [2, 4]])


def test_what_has_no_counterpart_is_an_error(from_r):
    with pytest.raises(TypeError, match="'mixed'"):
        rbridge.to_r(pd.DataFrame({"mixed": [1, "a"]}))
    with pytest.raises(TypeError, match="function"):
        from_r("mean")


_TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=5)


@given(
    st.lists(
        st.tuples(
            st.none() | st.integers(-(2**31) + 1, 2**31 - 1),
            st.none() | st.booleans(),
            st.floats(),
            st.none() | _TEXT,
        ),
        min_size=1,
        max_size=6,
    )
)
def test_a_round_trip_changes_no_value(rows):
    kinds = {"n": "Int64", "flag": "boolean", "x": "float64", "text": "string"}
    table = pd.DataFrame(rows, columns=list(kinds), dtype=object).astype(kinds)
    table["level"] = table["text"].astype(object).astype("category")
    back = rbridge.from_r(rbridge.to_r(table))
    assert_frame_equal(back.astype(kinds), table, check_exact=True, check_categorical=False)
