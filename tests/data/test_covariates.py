from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from pysurvq.data.covariates import Encoding
from pysurvq.data.ranges import ExtrapolationWarning
from pysurvq.data.variables import MAX_COLUMNS

TRAINING = pd.DataFrame(
    {
        "age": [50, 61, 72],
        "stage": pd.Categorical(["II", "III", "I"], ["unused", "III", "II", "I"]),
        "sex": ["male", "female", "male"],
    }
)


def encode(values):
    frame = pd.DataFrame({"dose": values})
    return Encoding.learn(frame).transform(frame)


def test_categories_become_indicators_of_all_used_levels_but_the_first():
    encoding = Encoding.learn(TRAINING)
    assert encoding.columns == ["age", "stage=II", "stage=I", "sex=male"]
    assert encoding.terms == {"age": [0], "stage": [1, 2], "sex": [3]}
    assert_array_equal(encoding.transform(TRAINING), [[50, 1, 0, 1], [61, 0, 0, 0], [72, 0, 1, 1]])


@pytest.mark.parametrize(
    "row",
    [
        [[72, "I", "male"]],
        {"sex": "male", "age": 72, "stage": "I"},
        [{"sex": "male", "age": 72, "stage": "I"}],
        {"sex": [b"male"], "age": [72], "stage": ["I"]},
        TRAINING.iloc[2].to_frame().T,
        TRAINING.iloc[2:].to_records(),
    ],
)
def test_one_subject_can_be_typed_in_many_ways(row):
    assert_array_equal(Encoding.learn(TRAINING).transform(row), [[72, 0, 1, 1]])


@pytest.mark.parametrize(
    "values",
    [
        [Decimal(1), Decimal(0)],
        pd.Series([True, False], dtype=object),
        pd.arrays.SparseArray([1.0, 0.0]),
        pd.to_timedelta([1, 0], unit="D"),
        pd.Series(pd.to_timedelta([1, 0], unit="D"), dtype=object),
    ],
)
def test_numbers_are_numbers_however_they_are_stored(values):
    assert_array_equal(encode(values), [[1], [0]])


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["1.5", "2", "\N{MINUS SIGN}3"], "numbers read as text"),
        (["12%", "15%"], "'12%'"),
        (["1\N{NO-BREAK SPACE}200", "900"], "numbers read as text"),
        ([1.5, 2, "pending"], "'pending'"),
        ([f"{dose} mg" for dose in range(30)] * 5, "measurements or dates"),
        ([f"${cost}" for cost in range(30)] * 5, "measurements or dates"),
        ([f"2024-01-{day:02}" for day in range(1, 31)] * 5, "measurements or dates"),
        (pd.date_range("2024", periods=3), "holds dates"),
        (["low", "Low", "high"], "'Low' and 'low'"),
        (["low", "<b>low</b>&nbsp;"], "may be one level"),
        (["low", "low."], "may be one level"),
        (["low", "\N{ZERO WIDTH SPACE}low"], "may be one level"),
        (["(0.5)", "1.5"], "numbers read as text"),
        (["very  low", "very low"], "may be one level"),
        (["élevé", "e\u0301leve\u0301"], "may be one level"),
        (["low", "NA", "high"], "may mean missing"),
        (["low", " ", "high"], "may mean missing"),
        (pd.Categorical(list(range(101)) * 5), "limit is 100"),
        (pd.Categorical([f"{value},5" for value in range(30)] * 5), "numbers read as text"),
    ],
)
def test_a_column_that_is_no_category_is_refused(values, message):
    with pytest.raises(ValueError, match=f"'dose'.*{message}"):
        encode(values)


@pytest.mark.parametrize(
    ("values", "n_columns"),
    [
        (["10 mg", "20 mg", "40 mg"], 2),
        (["-", "+", "++"], 2),
        (pd.Categorical(["1", "2", "3"]), 2),
        (pd.Categorical(["EU", "NA"]), 1),
        (pd.Categorical([1, "1", 2]), 1),
        (pd.cut([1, 5, 9], 3), 2),
        (["same", "same"], 0),
    ],
)
def test_real_categories_are_kept(values, n_columns):
    assert encode(values).shape == (len(values), n_columns)


def test_numbers_of_every_kind_keep_their_places_among_categories():
    X = pd.DataFrame(
        {"a": pd.array([1, 2]), "b": ["x", "y"], "c": [Decimal(3), Decimal(4)], "d": [5.0, 6.0]}
    )
    assert_array_equal(Encoding.learn(X).transform(X), [[1, 0, 3, 5], [2, 1, 4, 6]])


def test_a_column_with_a_slip_in_its_name_is_pointed_out():
    with pytest.raises(ValueError, match="If 'Age ' is 'age', rename it"):
        Encoding.learn(TRAINING).transform(TRAINING.rename(columns={"age": "Age "}))


def test_masked_cells_are_missing():
    X = np.ma.masked_equal([[1.0, -999], [2, 3]], -999)
    with pytest.raises(ValueError, match=r"missing.*'x1' \(1\)"):
        Encoding.learn(X).transform(X)


def test_default_labels_still_identify_their_columns():
    X = pd.DataFrame([[1.0, 2.0]])
    assert_array_equal(Encoding.learn(X).transform(X[[1, 0]]), [[1, 2]])
    assert_array_equal(Encoding.learn(X[[1, 0]]).transform(X[[1, 0]]), [[1, 2]])


def test_repeated_names_and_too_many_columns_are_refused():
    with pytest.raises(ValueError, match="more than one column named 'age'"):
        Encoding.learn(TRAINING[["age", "age"]])
    with pytest.raises(ValueError, match=f"limit is {MAX_COLUMNS}"):
        Encoding.learn(np.zeros((1, MAX_COLUMNS + 1)))


def test_a_model_that_shrinks_gets_every_level_of_three_or_more():
    encoding = Encoding.learn(TRAINING, every_level=True)
    assert encoding.columns == ["age", "stage=III", "stage=II", "stage=I", "sex=male"]
    assert encoding.terms == {"age": [0], "stage": [1, 2, 3], "sex": [4]}
    assert encoding.indicated("stage") == ("III", "II", "I")
    assert_array_equal(encoding.transform(TRAINING)[:, 1:4], [[0, 1, 0], [1, 0, 0], [0, 0, 1]])


def test_ordered_categories_are_known():
    X = TRAINING.assign(stage=TRAINING["stage"].cat.as_ordered())
    assert Encoding.learn(X).ordered == ("stage",)
    assert Encoding.learn(TRAINING).ordered == ()


@pytest.mark.parametrize(
    ("names", "columns"),
    [(None, []), ([], []), ("sex", [4]), (["sex", "stage"], [1, 2, 3, 4]), ([0, "age"], [0])],
)
def test_a_setting_names_variables_or_their_positions(names, columns):
    assert Encoding.learn(TRAINING, every_level=True).columns_of(names).tolist() == columns


@pytest.mark.parametrize("name", ["Sex", "sex=male", 3, -1, True, 0.5])
def test_a_setting_that_names_no_variable_is_refused(name):
    with pytest.raises(ValueError, match=f"`unpenalized` names {name!r}.*'age', 'stage', 'sex'"):
        Encoding.learn(TRAINING).columns_of([name])


@pytest.mark.parametrize(
    ("training", "value"),
    [([1.96, 4.64], 35), ([50, 101], 20), ([40, 900], 1.1), ([0, 1], 2), ([0, 4], -9)],
)
def test_a_value_far_outside_training_is_named_with_the_range(training, value):
    doses = np.resize(training, 200) if training == [0, 1] else np.linspace(*training, 200)
    encoding = Encoding.learn({"sex": ["f", "m"] * 100, "dose": doses})
    message = f"'dose' has {value}, but ran from {training[0]} to {training[1]}"
    with pytest.warns(ExtrapolationWarning, match=message) as caught:
        encoding.transform({"sex": "f", "dose": value})
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [(30, 100), (200, 2000), (2000, 5)])
@pytest.mark.parametrize("draw", ["normal", "lognormal", "uniform"])
def test_another_sample_of_the_same_patients_gives_no_warning(shape, draw):
    training, new = getattr(np.random.default_rng(0), draw)(size=(2, *shape))
    assert_array_equal(Encoding.learn(training).transform(new), new)
