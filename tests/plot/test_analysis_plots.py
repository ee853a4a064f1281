import sys

import matplotlib.pyplot as plt
import numpy as np
import pytest
from known_truth import Truth, draw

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


def test_mistakes_name_their_remedy(monkeypatch):
    profiles = sq.patient_profiles(Truth(), X)
    with pytest.raises(ValueError, match="60 patients, but the plot holds 50"):
        sq.plot.profiles(profiles)
    with pytest.raises(TypeError, match="quantile_importance"):
        sq.plot.importance(profiles)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ModuleNotFoundError, match=r'pip install "\.\[plot\]"'):
        sq.plot.survival_curves(Truth(5), X)
