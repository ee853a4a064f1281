import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from pysurvq import predicted_risks
from pysurvq.distributions import NotPredicted


def test_risks_are_known_at_their_times_in_any_order():
    published = predicted_risks(pd.DataFrame([[0.25, 0.1], [0.5, 0.2]]), [0.3, 0.1])
    assert_allclose(published.survival([0.1 + 0.2, 0, 0.1]), [[0.75, 1, 0.9], [0.5, 1, 0.8]])
    assert_allclose(published.survival_at([0.1, 0.3]), [0.9, 0.5])
    assert_allclose(published[1].risk(), [0.5])
    assert_allclose(published.of_cause("relapse").incidence(0.1), [[0.1], [0.2]])


@pytest.mark.parametrize(
    "ask",
    [
        lambda each: each.survival(3),
        lambda each: each.survival(9),
        lambda each: each.quantiles(0.1),
        lambda each: each.rmst(5),
    ],
)
def test_nothing_else_is_made_up(ask):
    with pytest.raises(NotPredicted, match="only at time 5"):
        ask(predicted_risks([0.1, 0.3], 5))


@pytest.mark.parametrize(
    ("risks", "times", "message"),
    [
        ([10, 30], 5, "percentages"),
        ([0.1, np.nan], 5, "missing in 1 row"),
        (["low", "high"], 5, "not numbers"),
        ([0.1, 0.3], [1, 2], "a column for each of the 2"),
        ([[0.9, 0.7]], [1, 2], "fall with time"),
        ([[0.1, 0.1]], [1, 1], "none repeated"),
        ([0.1], 0, "positive times"),
    ],
)
def test_bad_risks_are_refused(risks, times, message):
    with pytest.raises(ValueError, match=message):
        predicted_risks(risks, times)
