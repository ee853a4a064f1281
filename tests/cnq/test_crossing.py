"""Quantiles never cross, whatever the backbone, the levels, the weights or the input."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import pysurvq as sq
from pysurvq.cnq.backbones import BACKBONES
from pysurvq.cnq.network import QuantileNetwork
from pysurvq.cnq.settings import resolve

LEVELS = st.lists(st.floats(1e-6, 1 - 1e-6), min_size=2, max_size=30, unique=True).map(sorted)


@pytest.fixture(scope="module", params=BACKBONES)
def fitted(request):
    drawn = sq.simulate.cohort("cured", 200, random_state=0)
    model = sq.CNQ(request.param, n_members=2, max_steps=20, random_state=0)
    return model.fit(drawn.X.to_numpy()[:, :4], drawn.y)


@pytest.mark.filterwarnings("ignore::pysurvq.ExtrapolationWarning")
@given(X=arrays(float, (5, 4), elements=st.floats(-1e12, 1e12)), taus=LEVELS)
def test_predictions_are_in_order_for_any_input_and_levels(fitted, X, taus):
    quantiles = fitted.predict_quantiles(X, taus)
    assert (quantiles >= 0).all()
    assert (quantiles[:, 1:] >= quantiles[:, :-1]).all()


@given(backbone=st.sampled_from(sorted(BACKBONES)), levels=LEVELS, seed=st.integers(0, 2**32))
def test_the_head_orders_the_outputs_of_any_weights(backbone, levels, seed):
    settings = resolve(sq.CNQ(backbone, levels=levels, n_members=2).get_params(), 100, 3)
    generator = torch.Generator().manual_seed(seed)
    network = QuantileNetwork(settings, 3, generator).requires_grad_(False)
    for parameter in network.parameters():
        parameter.normal_(0, 3, generator=generator)
    assert (network(torch.randn(2, 20, 3, generator=generator)).diff() >= 0).all()


def test_quantiles_and_survival_describe_one_distribution(fitted):
    X = np.random.default_rng(1).normal(size=(50, 4))
    predicted = fitted.predict_distribution(X)
    reached = predicted.quantiles(0.2)[:, 0]
    known = np.isfinite(reached)
    assert known.sum() > 20
    np.testing.assert_allclose(predicted[known].survival_at(reached[known]), 0.8, atol=1e-6)
