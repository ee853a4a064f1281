"""Every setting acts, a bad one is named, and a fit touches nothing but the model."""

import numpy as np
import pytest
import torch

import pysurvq as sq

DRAWN = sq.simulate.cohort("weibull", 400, random_state=0)
X, Y = DRAWN.X.iloc[:, :4], DRAWN.y
QUICK = {"backbone": "transkan", "loss": "ipcw", "n_members": 2, "width": 4, "max_steps": 20}
CHANGES = {
    "backbone": "transformer",
    "loss": "portnoy",
    "levels": [0.2, 0.5, 0.8],
    "n_members": 3,
    "width": 6,
    "depth": 2,
    "n_heads": 1,
    "grid_size": 3,
    "dropout": 0.3,
    "learning_rate": 0.02,
    "weight_decay": 3,
    "batch_size": 16,
    "max_steps": 30,
    "validation_fraction": 0.3,
    "weight_truncation": 60,
    "random_state": 1,
}
TESTED_APART = ["patience", "device", "unpenalized", "shrinkage", "missing", "weight_type"]


def predict(**settings):
    return sq.CNQ(**{**QUICK, "random_state": 0, **settings}).fit(X, Y).predict(X)


def test_no_setting_is_left_untested():
    assert {*CHANGES, *TESTED_APART} == set(sq.CNQ().get_params())


@pytest.mark.parametrize("name", CHANGES)
def test_a_setting_changes_the_fit(name):
    assert not np.allclose(predict(**{name: CHANGES[name]}), predict(), rtol=1e-6)


@pytest.mark.parametrize("backbone", ["auto", "mlp", "kan"])
@pytest.mark.parametrize("name", ["depth", "width", "dropout"])
def test_the_shape_of_each_stack_can_be_set(backbone, name):
    usual = {"backbone": backbone, "depth": 1, "width": 16, "max_steps": 40}
    assert not np.allclose(predict(**usual | {name: CHANGES[name]}), predict(**usual), rtol=1e-6)


def test_patience_counts_checks_of_ten_steps_since_the_best():
    for patience in (1, 4):
        model = sq.CNQ("mlp", patience=patience, random_state=0).fit(X, Y)
        assert model.n_steps_ == model.best_step_ + 10 * patience


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"backbone": "resnet"}, "`backbone`.*transkan"),
        ({"loss": "cox"}, "`loss`.*portnoy"),
        ({"levels": [0.5]}, "`levels` must hold 2"),
        ({"levels": [10, 50]}, "`levels`"),
        ({"width": 0}, "`width`"),
        ({"dropout": 1}, "`dropout`"),
        ({"validation_fraction": 0.8}, "`validation_fraction`"),
        ({"weight_truncation": 95}, '`weight_truncation` applies only to loss "ipcw"'),
        ({"loss": "ipcw", "weight_truncation": 0.95}, "a percentile such as 95"),
        ({"backbone": "transformer", "width": 7}, "multiple of `n_heads`"),
        ({"n_heads": 4}, '`n_heads` does not apply to backbone "auto"'),
        ({"backbone": "transformer", "grid_size": 3}, "`grid_size` does not apply"),
        ({"backbone": "regression", "width": 8}, "`width` does not apply"),
        ({"backbone": "regression", "loss": "ipcw"}, "`loss` does not apply"),
        ({"backbone": "mlp", "shrinkage": 2}, "`shrinkage` does not apply"),
        ({"loss": "ipcw", "unpenalized": ["x0"]}, '`unpenalized` does not apply to loss "ipcw"'),
        ({"unpenalized": ["arm"]}, "`unpenalized`"),
        ({"device": "meta"}, "`device` 'meta' cannot be used"),
        ({"device": "abacus"}, "`device` 'abacus' cannot be used"),
        ({"backbone": "mlp", "learning_rate": 1e20}, "Lower `learning_rate`"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(ValueError, match=message):
        sq.CNQ(**settings).fit(X, Y)


def test_attention_refuses_too_many_columns():
    with pytest.raises(ValueError, match=r'at most 200 columns.*Use backbone "auto"'):
        sq.CNQ("transformer").fit(np.random.default_rng(0).normal(size=(400, 201)), Y)


@pytest.mark.parametrize("loss", ["portnoy", "ipcw"])
def test_a_member_whose_fold_holds_every_event_does_no_harm(loss):
    groups = np.where(Y["event"], -1, np.arange(400))
    model = sq.CNQ(loss=loss, max_steps=20, random_state=0).fit(X, Y, groups=groups)
    assert np.isfinite(model.predict(X)).all()


def test_a_fit_repeats_and_leaves_torch_alone():
    def state():
        generator = torch.get_rng_state().tolist()
        return generator, torch.get_num_threads(), torch.is_grad_enabled()

    before = state()
    first = predict(dropout=0.2)
    assert state() == before
    with torch.random.fork_rng(), torch.no_grad():
        torch.manual_seed(5)
        np.testing.assert_array_equal(predict(dropout=0.2), first)


def test_predicting_in_chunks_changes_nothing():
    model = sq.CNQ(random_state=0).fit(X, Y)
    many = model.predict_quantiles(X.iloc[np.tile(np.arange(400), 20)])
    np.testing.assert_allclose(many, np.tile(model.predict_quantiles(X), (20, 1)), rtol=1e-6)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("backbone", ["auto", "mlp", "kan", "transformer", "transkan"])
def test_a_gpu_fit_is_as_good_and_repeats(backbone):
    drawn = sq.simulate.cohort("cured", 3000, random_state=0)
    cpu, gpu, again = (
        sq.CNQ(backbone, dropout=0.05, device=device, random_state=0).fit(drawn.X, drawn.y)
        for device in ("cpu", "cuda", "cuda")
    )
    assert gpu.score(drawn.X, drawn.y) == pytest.approx(cpu.score(drawn.X, drawn.y), abs=0.02)
    np.testing.assert_allclose(gpu.predict(drawn.X), again.predict(drawn.X), rtol=1e-3)
