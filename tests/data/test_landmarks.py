import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pysurvq as sq
from pysurvq.data.landmarks import landmark

# b is away from 2 to 3, c enters late, and d's second value is missing.
VISITS = pd.DataFrame(
    [
        ("a", 2, 7, "death", 4.0),
        ("b", 0, 2, "none", 1.0),
        ("a", 0, 2, "none", 2.0),
        ("b", 3, 4, "relapse", 5.0),
        ("c", 1, 9, "none", 3.0),
        ("d", 0, 1, "none", 6.0),
        ("d", 1, 5, "relapse", np.nan),
    ],
    columns=["id", "start", "stop", "status", "lab"],
)


def stack(visits=VISITS, **settings):
    y = sq.surv(visits["stop"], visits["status"], entry=visits["start"], censored="none")
    return landmark(visits[["lab"]], y, visits["id"], **{"at": [2, 0], "window": 5, **settings})


def test_a_worked_example():
    X, y, groups = stack()
    assert groups.tolist() == ["a", "b", "d", "a", "c", "d"]
    assert X["landmark"].tolist() == [0, 0, 0, 2, 2, 2]
    assert X["lab"].tolist() == [2, 1, 6, 4, 3, 6]
    assert X.index.tolist() == [2, 1, 5, 0, 4, 6]
    assert y["time"].tolist() == [5, 2, 5, 5, 5, 3]
    assert y["event"].tolist() == [False, False, True, True, False, True]
    assert y["cause"].tolist() == ["none", "none", "relapse", "death", "none", "relapse"]


def test_no_later_value_enters():
    changed = VISITS.assign(lab=VISITS["lab"].where(VISITS["start"] <= 1.5, 99))
    assert_array_equal(stack(changed, at=1.5).X, stack(at=1.5).X)
    unknown = VISITS.assign(lab=VISITS["lab"].mask(VISITS["start"] == 0))
    assert stack(unknown, at=0).X["lab"].isna().all()


def test_times_that_differ_by_rounding_meet_the_landmark_and_the_window():
    tenths = VISITS.assign(start=VISITS["start"] * 0.1, stop=VISITS["stop"] * 0.1)
    small, whole = stack(tenths, at=[0, 0.3 - 0.1], window=0.5), stack()
    assert_array_equal(small.X["lab"], whole.X["lab"])
    assert_array_equal(small.y["event"], whole.y["event"])
    assert_allclose(small.y["time"], whole.y["time"] / 10)


def test_baseline_rows_need_no_groups():
    X, y, groups = landmark([[1], [2], [3]], sq.surv([1, 4, 9], [1, 1, 1]), None, at=2, window=5)
    assert X.to_dict("list") == {"x0": [2, 3], "landmark": [2, 2]}
    assert (y.tolist(), groups.tolist()) == ([(True, 2), (False, 5)], [1, 2])


@pytest.mark.parametrize(
    ("visits", "settings", "message"),
    [
        (VISITS, {"at": [1, 9]}, "holds 9, when nobody is at risk"),
        (VISITS, {"at": []}, "at least one"),
        (VISITS, {"at": -1}, "`at` must be 0 or more"),
        (VISITS, {"window": 0}, "`window`"),
        (VISITS.assign(start=0), {}, "no entry times"),
        (VISITS.assign(id="a"), {}, "overlap"),
        (pd.concat([VISITS, VISITS[:1]]), {}, "1 row.* the same time"),
    ],
)
def test_bad_input_is_named(visits, settings, message):
    with pytest.raises(ValueError, match=message):
        stack(visits, **settings)
