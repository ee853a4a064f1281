"""Formulas written out by hand, against scipy, finite differences and the textbook loss."""

import numpy as np
import pytest
import torch
from scipy.interpolate import BSpline

from pysurvq.cnq import losses
from pysurvq.cnq.layers import CubicBasis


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
    bounds = losses.Bounds(torch.tensor([time]).double(), None, torch.tensor([event]), None)
    ours = losses.portnoy(quantiles, bounds, levels)
    gradients = (torch.autograd.grad(loss.sum(), quantiles)[0] for loss in (ours, expected))
    np.testing.assert_allclose(*gradients, atol=1e-6)
