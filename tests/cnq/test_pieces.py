"""Formulas written out by hand, against scipy, finite differences and the textbook loss."""

import numpy as np
import pytest
import torch
from scipy import stats
from scipy.interpolate import BSpline
from scipy.optimize import approx_fprime

from pysurvq.cnq import losses
from pysurvq.cnq.layers import CubicBasis
from pysurvq.cnq.start.likelihood import Block, standardised_time


def test_the_spline_basis_is_scipys_with_the_right_derivative():
    position = torch.linspace(0.01, 4.99, 23, dtype=torch.float64)[None].requires_grad_()
    expected = BSpline.design_matrix(position.detach()[0], np.arange(-3, 9.0), 3).toarray()
    np.testing.assert_allclose(CubicBasis.apply(position, 5)[0].detach().T, expected, atol=1e-12)
    assert torch.autograd.gradcheck(lambda x: CubicBasis.apply(3 * x - 4, 5), position)


@pytest.mark.parametrize("event", [True, False])
@pytest.mark.parametrize("time", [-3.0, -0.8, 0.1, 2.0])
def test_the_loss_has_the_gradient_of_portnoys_two_masses(time, event):
    levels = torch.tensor([0.1, 0.3, 0.5, 0.7, 0.9], dtype=torch.float64)
    # The log quantiles of a unit exponential, for which F(c) is known.
    quantiles = (-(1 - levels).log()).log().requires_grad_()
    failed = 1 - np.exp(-np.exp(time))
    at_time = 1 if event else ((levels - failed) / (1 - failed)).clamp(0, 1)

    def pinball(error):
        return error * (levels - (error < 0).double())

    expected = at_time * pinball(time - quantiles) + (1 - at_time) * pinball(100 - quantiles)
    ours = losses.portnoy(quantiles, torch.tensor([time]).double(), torch.tensor([event]), levels)
    gradients = (torch.autograd.grad(loss.sum(), quantiles)[0] for loss in (ours, expected))
    np.testing.assert_allclose(*gradients, atol=1e-6)


def log_logistic_block(n):
    """Rows whose log time is logistic, and the coefficients that say so."""
    rng = np.random.default_rng(0)
    x, ones = rng.normal(size=(n, 1)), np.ones((n, 1))
    truth = stats.logistic(0.3 + 0.5 * x[:, 0], np.exp(0.2 * x[:, 0]))
    time, end = truth.rvs(random_state=rng), rng.normal(1, 1, n)
    seen, event = np.minimum(time, end), time <= end
    location, fold = np.hstack([ones, x]), ones.T > 0
    block = Block(seen[:, None], ones, location, x, 0.0, event, ones[:, 0], np.arange(n), fold)
    log_likelihood = np.where(event, truth.logpdf(seen), truth.logsf(seen)).sum()
    return block, np.array([1, 0.3, 0.5, 0.2, -np.log(0.8)]), log_likelihood


def test_a_frailty_of_one_gives_the_log_logistic_likelihood():
    block, vector, log_likelihood = log_logistic_block(50)
    assert block.expand(vector).value == pytest.approx(log_likelihood)


def test_the_score_is_the_gradient_of_the_likelihood():
    block, vector, _ = log_logistic_block(50)
    numerical = approx_fprime(vector + 0.2, lambda b: block.expand(b).value)
    np.testing.assert_allclose(block.expand(vector + 0.2).fold_scores[0], numerical, atol=1e-4)


def test_the_information_is_the_curvature_at_the_truth():
    block, vector, _ = log_logistic_block(40_000)
    curvature = -approx_fprime(vector, lambda b: block.expand(b).fold_scores[0], 1e-6)
    np.testing.assert_allclose(block.expand(vector).information, curvature, atol=0.02 * 40_000)


def test_standardised_time_inverts_the_cumulative_hazard():
    z = np.linspace(-20, 20, 9)
    log_hazard = np.log(np.log1p(0.3 * np.exp(z)) / 0.3)
    np.testing.assert_allclose(standardised_time(log_hazard, np.log(0.3)), z, atol=1e-9)
