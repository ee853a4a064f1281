import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sksurv.util import Surv

from pysurvq import surv
from pysurvq._utils.checks import as_generator, check_count, check_number, check_times
from pysurvq.data.outcomes import Kind, as_outcome
from pysurvq.data.splits import assign_folds, group_codes

TIME, EVENT = [4, 2, 9], [1, 0, 1]


@pytest.mark.parametrize(
    "y",
    [
        surv(TIME, [True, False, True]),
        surv(pd.Series(TIME, dtype="Int64"), pd.Series(EVENT, dtype="boolean")),
        surv(pd.to_timedelta(TIME, unit="D"), pd.Categorical(EVENT)),
        surv(pd.DataFrame({"time": TIME}), np.float32(EVENT)),
        surv(["4", " 2", "9.0"], ["1", "0", "1"]),
        Surv.from_arrays(EVENT, TIME, name_event="Status", name_time="Survival_in_days"),
        pd.DataFrame({"days": TIME, "dead": EVENT}).to_records(index=False),
    ],
)
def test_every_spelling_gives_the_same_outcome(y):
    outcome = as_outcome(y)
    assert_array_equal(outcome.time, TIME)
    assert_array_equal(outcome.event, EVENT)


@pytest.mark.parametrize(
    ("time", "event", "message"),
    [
        (TIME, [2, 1, 2], "`event == 2`"),
        (TIME, [0, 1, 2], "1 other value.*Recode"),
        (EVENT, TIME, "3 other value.*swapped"),
        (TIME, ["dead", "alive", "dead"], "'dead'.*1 for an event"),
        (TIME, [True, None, False], "`event` has 1 missing"),
        ([-1, -2, 3], EVENT, "`time` has 2 negative"),
        ([1, np.inf, 3], EVENT, "`time` has 1 infinite"),
        (pd.array([1, None, None]), EVENT, "`time` has 2 missing"),
        (pd.to_timedelta([1, None, 3], unit="D"), EVENT, "`time` has 1 missing"),
        (["1,5", "2", "3"], EVENT, "'1,5'"),
        (pd.date_range("2020", periods=3), EVENT, "dates"),
        (pd.Series(pd.date_range("2020", periods=3, tz="UTC")), EVENT, "dates"),
        (np.ones((3, 2)), EVENT, "must be a vector"),
        (TIME, [1, 0], "3 values but `event` has 2"),
        (TIME, None, "`event` is None"),
    ],
)
def test_a_bad_outcome_is_refused_with_its_cause(time, event, message):
    with pytest.raises(ValueError, match=message):
        surv(time, event)


@pytest.mark.parametrize(
    ("weight", "message"),
    [([1, -1, 1], "1 negative"), ([1, None, 1], "1 missing"), ([0, 0, 0], "zero"), ([1], "1 val")],
)
def test_bad_weights_are_refused(weight, message):
    with pytest.raises(ValueError, match=f"`sample_weight`.*{message}"):
        as_outcome(surv(TIME, EVENT), weight)


def test_delayed_entry_and_plain_arrays_are_not_outcomes():
    entry = pd.DataFrame({"start": 0, "stop": TIME, "event": EVENT}).to_records(index=False)
    for y in (entry, np.c_[TIME, EVENT], None):
        with pytest.raises(ValueError, match=r"surv\(time, event\)"):
            as_outcome(y)


def test_time_zero_becomes_half_the_smallest_positive_time():
    y = surv([0, 3, 8, 0], [1, 1, 0, 0])
    assert_array_equal(as_outcome(y).time, [1.5, 3, 8, 1.5])
    assert y["time"][0] == 0
    with pytest.raises(ValueError, match="no follow-up"):
        as_outcome(surv([0, 0], [1, 0]))


def test_times_that_differ_by_rounding_are_tied():
    rng = np.random.default_rng(0)
    age, tenths = rng.integers(400, 900, 500) / 10, rng.integers(0, 14, 500)
    exact = as_outcome(surv(tenths / 10, np.ones(500))).time
    exit_age = age + tenths / 10
    for time in (exit_age - age, np.float32(tenths / 10), np.float32(exit_age) - np.float32(age)):
        assert_array_equal(as_outcome(surv(time, np.ones(500))).time, exact)
    for unit in (1e-9, 1, 1e9):
        thirds = ((age + (tenths + 1) / 3) - age) * unit
        assert len(np.unique(as_outcome(surv(thirds, np.ones(500))).time)) == 14


@pytest.mark.parametrize(
    "time", [[1, 1.00001, 2], [1e-9, 2e-9, 3e-9], [0.5, 1, 1e12], [1 / 3, 2 / 3, 1]]
)
def test_times_that_really_differ_are_left_alone(time):
    assert_array_equal(as_outcome(surv(time, EVENT)).time, time)


def test_times_asked_in_single_precision_are_read_as_typed():
    assert check_times(np.float32([0, 0.7, 1.3, 365.25, np.inf])).tolist() == [
        0,
        0.7,
        1.3,
        365.25,
        np.inf,
    ]
    assert check_number(np.float32(0.9), "horizon") == 0.9
    assert check_times(np.float32(2 / 3)) == np.float32(2 / 3)


def test_an_entry_is_tied_with_the_exit_before_it():
    y = surv([0.1 + 0.2, 1 / 3], [0, 1], entry=[0, 0.3])
    outcome = as_outcome(y, groups=["a", "a"], takes=Kind)
    assert outcome.entry[1] == outcome.time[0]


def test_series_with_the_same_labels_in_another_order_are_refused():
    time, event = pd.Series(TIME, list("abc")), pd.Series(EVENT, list("abc"))
    with pytest.raises(ValueError, match=r"index of `event`.*`time`"):
        surv(time, event[::-1])
    with pytest.raises(ValueError, match=r"index of `groups`.*`sample_weight`"):
        as_outcome(surv(time, event), time, event[::-1])
    assert_array_equal(surv(time, event.reset_index(drop=True))["event"], EVENT)


@pytest.mark.parametrize(
    ("weight", "weight_type", "count", "n_messages"),
    [
        ([2, 1, 5], None, [2, 1, 5], 1),
        ([2, 1, 5], "frequency", [2, 1, 5], 0),
        ([2, 1, 5], "sampling", [1, 1, 1], 0),
        ([2, 1.5, 5], None, [1, 1, 1], 0),
        ([1, 0, 1], None, [1, 1, 1], 0),
    ],
)
def test_whole_weights_are_counts_with_one_message(weight, weight_type, count, n_messages, caplog):
    outcome = as_outcome(surv(TIME, EVENT), weight, weight_type=weight_type, announce=True)
    assert_array_equal(as_outcome(outcome, announce=True).count, count)
    assert caplog.text.count("read as counts") == n_messages


@pytest.mark.parametrize(
    ("status", "censored", "causes"),
    [
        ([2, 0, 1], 0, [1, 2]),
        ([2.0, 0.0, 1.0], 0, [1, 2]),
        (["death", "alive", "relapse"], "alive", ["death", "relapse"]),
        (pd.Categorical(["b", "", "a"]), "", ["a", "b"]),
    ],
)
def test_every_label_but_one_is_a_cause(status, censored, causes):
    outcome = as_outcome(surv(TIME, status, censored=censored), takes=Kind)
    assert repr(outcome.causes) == repr(causes)
    assert_array_equal(outcome.event, EVENT)
    assert outcome.of_cause(causes[0]).event.sum() == 1
    assert_array_equal(as_outcome(outcome.to_surv(), takes=Kind).cause, outcome.cause)
    with pytest.raises(ValueError, match="`cause` is 'other', but the causes are"):
        outcome.of_cause("other")


def test_nobody_need_be_censored():
    assert surv(TIME, [1, 2, 1], censored=0)["event"].all()
    declared = pd.Categorical(["a", "b", "a"], ["none", "a", "b"])
    assert surv(TIME, declared, censored="none")["event"].all()


@pytest.mark.parametrize(
    ("status", "arguments", "message"),
    [
        (EVENT, {"entry": [0, 2, 10]}, r"2 row.*no later.*1, 2"),
        (EVENT, {"entry": [0, -1, 1]}, "`entry` has 1 negative"),
        (EVENT, {"entry": [0, None, 1]}, "`entry` has 1 missing"),
        (EVENT, {"entry": [0, 1]}, "`entry` has 2"),
        (["a", None, "b"], {"censored": "a"}, "1 missing"),
        (["alive", "death", "pcm"], {"censored": "censored"}, "labels.*'alive'"),
        ([0, 1, 2], {"censored": [0, 1]}, "Give the one for censoring"),
        (["0", "1", "2"], {"censored": 0}, "labels.*'0'"),
        ([0, 1, 2], {}, "competing events.*`censored`"),
    ],
)
def test_bad_entries_and_causes_are_named(status, arguments, message):
    with pytest.raises(ValueError, match=message):
        surv(TIME, status, **arguments)


def test_a_subjects_intervals_must_not_overlap():
    y = surv([4, 2, 9], [0, 0, 1], entry=[1, 0, 4])
    with pytest.raises(ValueError, match=r"\(0, 2\] and \(1, 4\].*position 1, 0"):
        as_outcome(y, groups=["a", "a", "a"], takes=Kind)
    assert as_outcome(y, [1, 0, 1], groups=["a", "a", "a"], takes=Kind).n_patients == 1


def test_a_subject_has_one_event_at_most():
    y = surv([2, 4, 2], [1, 0, 1], entry=[0, 2, 0])
    with pytest.raises(ValueError, match=r"follow-up after an event.*several transitions"):
        as_outcome(y, groups=["a", "a", "b"], takes=Kind)
    assert as_outcome(y, groups=["a", "b", "a"], takes=Kind).n_patients == 2


def test_what_does_not_take_entries_or_causes_refuses_them_by_name():
    with pytest.raises(ValueError, match=r"crq does not take.*delayed entry"):
        as_outcome(surv(TIME, EVENT, entry=[0, 1, 1]), user="crq")
    with pytest.raises(ValueError, match=r"crq does not take.*competing risks"):
        as_outcome(surv(TIME, [1, 0, 2], censored=0), takes=[Kind.ENTRY], user="crq")
    assert as_outcome(surv(TIME, EVENT, entry=[0, 0, 0])).entry is None


@pytest.mark.parametrize("value", [True, "3", -1, np.nan, np.inf, None, [3]])
def test_a_bad_setting_is_named(value):
    for check in (check_count, check_number):
        with pytest.raises(ValueError, match="`depth`"):
            check(value, "depth")


def test_a_seed_from_r_is_the_same_seed():
    assert as_generator(7.0).random() == np.random.default_rng(7).random()


@given(st.lists(st.booleans(), min_size=5, max_size=60), st.integers(2, 5))
def test_folds_share_out_rows_and_events_evenly(event, n_folds):
    event = np.array(event)
    folds = assign_folds(event, np.arange(len(event)), n_folds, np.random.default_rng(0))
    assert np.ptp(np.bincount(folds, minlength=n_folds)) <= 1
    assert np.ptp(np.bincount(folds, event, minlength=n_folds)) <= 1


@given(st.lists(st.tuples(st.sampled_from("abcdefg"), st.booleans()), min_size=2, max_size=40))
def test_a_subject_stays_in_one_fold(rows):
    table = pd.DataFrame(rows, columns=["subject", "event"])
    subjects = group_codes(table["subject"], len(table))
    table["fold"] = assign_folds(table["event"].to_numpy(), subjects, 3, np.random.default_rng(0))
    assert (table.groupby("subject")["fold"].nunique() == 1).all()


@pytest.mark.parametrize(("groups", "message"), [([1, 2], "each of the 3"), ([1, None, 2], "miss")])
def test_bad_groups_are_refused(groups, message):
    with pytest.raises(ValueError, match=message):
        group_codes(groups, 3)
