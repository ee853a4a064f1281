"""A row's influence is its weight times the score's derivative, through the censoring model too."""

from dataclasses import replace

import numpy as np
import pytest
from exponential_truth import draw_competing, incidence
from numpy.testing import assert_allclose

from pysurvq.data.outcomes import Kind, as_outcome
from pysurvq.evaluation.scope import Scope
from pysurvq.evaluation.scorecard import Scorecard
from pysurvq.metrics.intervals import SHARE, interval
from pysurvq.metrics.observed import Observed

X, Y = draw_competing(90, 0, tied=True)
OUTCOME = as_outcome(Y, np.exp(X[:, 1] / 3), takes=tuple(Kind))
SCOPE = Scope(np.array([0.1, 0.3]), 2.0, 1.0, np.array([0.2]), 0.95)


@pytest.mark.parametrize("n_strata", [1, 2])
def test_every_influence_is_the_numerical_derivative(n_strata):
    def card(weight):
        observed = Observed.of(replace(OUTCOME, weight=weight), cause=1)
        observed = observed.refitted(np.arange(len(Y)) % n_strata)
        return Scorecard(incidence(X[:, 0] - 1), observed, SCOPE, 0.3, True)

    base = card(OUTCOME.weight)
    for row in range(0, len(Y), 7):
        moved = card(OUTCOME.weight * (1 + 1e-6 * (np.arange(len(Y)) == row)))
        for name, value in base.values.items():
            change = (moved.values[name] - value) / 1e-6
            assert_allclose(base.influence[name][row], change, atol=1e-7, err_msg=name)


def test_a_score_that_one_patient_carries_has_no_interval():
    lone = (np.arange(len(Y)) == 0) - 1 / len(Y)
    assert np.isnan(interval(1 / len(Y), lone / len(Y), OUTCOME, 0.95, SHARE)).all()
    assert np.isnan(interval(0.0, 0 * lone, OUTCOME, 0.95, SHARE)).all()
