import sys

import matplotlib.pyplot as plt
import numpy as np
import pytest
from known_truth import ExponentialRegression, Truth, TwoCauses, draw, exponential, trial

import pysurvq as sq

NOT_MATHS = "_cost $^$"
X, y = draw(60, censoring_mean=4)
X[NOT_MATHS] = np.where(X["noise"] > 0, NOT_MATHS, "A")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


def legend_of(ax):
    ax.figure.canvas.draw()
    return [text.get_text().replace("\\", "") for text in ax.get_legend().get_texts()]


def test_importance_puts_models_side_by_side():
    result = sq.quantile_importance({NOT_MATHS: Truth(), "b": Truth(3)}, X, y, random_state=0)
    ax = sq.plot.importance(result)
    ax.figure.canvas.draw()
    np.testing.assert_array_equal(ax.images[0].get_array().ravel(), result.table["importance"])
    assert sq.plot.importance(result, top=2).images[0].get_array().shape == (2, 10)


def test_contrast_and_effects_draw_their_tables():
    contrast = sq.group_contrast(Truth(3), X, NOT_MATHS)
    ax = sq.plot.contrast(contrast)
    assert legend_of(ax) == [NOT_MATHS]
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), contrast.table["difference"])
    for variable in ("shift", NOT_MATHS):
        effects = sq.quantile_effects(Truth(3), X, variable, taus=0.5)
        ax = sq.plot.effects(effects)
        assert legend_of(ax) == ["0.5"]
        np.testing.assert_array_equal(ax.lines[0].get_ydata(), effects.table["quantile"])


def test_what_is_not_reached_is_shown_or_counted():
    ax = sq.plot.profiles(sq.patient_profiles(Truth(1.5), X[:9], y[:9], taus=[0.1, 0.9]))
    assert legend_of(ax) == ["0.1 quantile", "0.9 quantile", "not reached", "censored", "event"]
    with pytest.warns(UserWarning, match="Follow-up"):
        table = sq.residuals(Truth(1.5), X, y)
    hidden = (X["shift"] + 0.5 * (X["arm"] == "treated") > np.log(1.5)).sum()
    assert f"Not drawn: {hidden} of 60" in sq.plot.residuals(table).get_title("left")


def test_terciles_projection_and_curves_draw_on_the_given_axes():
    _, (first, second, third) = plt.subplots(1, 3)
    terciles = sq.width_terciles(Truth(), X, y)
    sq.plot.terciles(terciles, first)
    assert [bar.get_height() for bar in first.patches] == terciles.table["coverage"].tolist()
    sq.plot.projection(sq.project_events({NOT_MATHS: Truth(5)}, X, y, cutoff=1), second)
    assert legend_of(second) == [NOT_MATHS, "Weibull", "observed"]
    sq.plot.survival_curves(Truth(5), X[:1], np.exp(X["shift"][0]), labels=["A"], ax=third)
    assert third.lines[0].get_ydata() == pytest.approx([0.5])


def test_a_contrast_that_the_horizon_decides_is_not_drawn():
    predicted = exponential([0.3, 0.31, 0.04, 0.05], end=10)
    ax = sq.plot.contrast(sq.group_contrast(predicted, None, [0, 0, 1, 1], taus=[0.1, 0.5]))
    assert np.isnan(ax.lines[0].get_ydata()).tolist() == [False, True]
    assert "Not drawn" in ax.get_title("left")
    assert "No bands" in ax.get_title("left")


def test_bands_span_their_limits():
    X, y = trial(200, np.random.default_rng(0))
    model = ExponentialRegression().fit(X, y)

    def span(ax):
        heights = ax.collections[0].get_paths()[0].vertices[:, 1]
        return pytest.approx([heights.min(), heights.max()])

    limits = model.predict_distribution(X[:1]).survival([1, 2], confidence=0.95)
    ax = sq.plot.survival_curves(model, X[:1], [1, 2])
    assert [limits.lower.min(), limits.upper.max()] == span(ax)
    assert not sq.plot.survival_curves(model, X[:1], confidence=None).collections
    assert not sq.plot.survival_curves(exponential([1], end=3), None).collections
    risks = sq.group_contrast(model, X, "arm", adjusted=True, measure="risk", horizon=[1, 2])
    effects = sq.quantile_effects(model, X, "age", taus=0.1)
    for result, ax in ((risks, sq.plot.contrast(risks)), (effects, sq.plot.effects(effects))):
        assert [result.table["lower"].min(), result.table["upper"].max()] == span(ax)


def test_a_cause_is_drawn_as_its_incidence():
    X, y = TwoCauses.draw(20, np.random.default_rng(0))
    ax = sq.plot.survival_curves(TwoCauses(), X[:1], [2], cause="relapse")
    assert ax.lines[0].get_ydata() == pytest.approx(TwoCauses.incidence(X["x"][:1], 2))
    assert ax.get_ylabel() == "Cumulative incidence of relapse"
    profiles = sq.patient_profiles(TwoCauses(), X, y, cause="relapse", confidence=0.95)
    assert "other cause" in legend_of(sq.plot.profiles(profiles))


def test_mistakes_name_their_remedy(monkeypatch):
    profiles = sq.patient_profiles(Truth(), X)
    with pytest.raises(ValueError, match="60 patients, but the plot holds 50"):
        sq.plot.profiles(profiles)
    with pytest.raises(TypeError, match="quantile_importance"):
        sq.plot.importance(profiles)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ModuleNotFoundError, match=r'pip install "\.\[plot\]"'):
        sq.plot.survival_curves(Truth(5), X)
