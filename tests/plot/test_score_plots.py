import numpy as np
import pytest
from exponential_truth import Exponential, draw, exponential
from matplotlib import pyplot
from numpy.testing import assert_allclose

import pysurvq as sq
from pysurvq.plot import scores

X, Y = draw(200, 0)
AWKWARD = r"_cost $\b$"


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("time", [1, 99])
def test_a_validation_draws_its_tables_and_keeps_names_as_text(time):
    models = {AWKWARD: exponential(X[:, 0]), "failed": Exponential()}
    result = sq.validate_models(models, X, Y, time=time, n_bootstrap=20)
    scores.validation(result).canvas.draw()
    figure = scores.validation(result, "details")
    figure.canvas.draw()
    assert [text.get_text()[:5] for text in figure.legends[0].texts] == ["_cost", "Kapla"]
    assert_allclose(figure.axes[3].lines[0].get_ydata(), result.brier["brier"][:101])


def test_the_report_has_four_panels_and_none_for_the_null_model():
    models = {"curves": exponential(X[:, 0]), "risks": sq.predicted_risks(X[:, 0] > 0, 1)}
    result = sq.validate_models(models, None, Y)
    figure = scores.validation(result)
    figure.canvas.draw()
    titles = [ax.get_title().split()[0] for ax in figure.axes]
    assert titles == ["Discrimination", "Calibration", "Overall", "Usefulness"]
    roc, calibration, accuracy, usefulness = figure.axes
    area = np.trapezoid(*roc.lines[1].get_data()[::-1])
    assert area == pytest.approx(result.summary().set_index("model").loc["curves", "auc"], abs=2e-3)
    assert_allclose(calibration.lines[1].get_ydata(), result.smooth_calibration["observed"][:50])
    assert_allclose(accuracy.lines[0].get_ydata(), result.brier["brier"][:101])
    assert_allclose(usefulness.lines[0].get_ydata()[:20], result.net_benefit["estimate"][:20])


def test_a_comparison_adds_each_split():
    result = sq.compare_models({"model": Exponential()}, X, Y, random_state=0)
    ticks = scores.comparison(result, "details").axes[1].lines[-1]
    assert_allclose(ticks.get_xdata(), result.folds["concordance"])


def test_a_search_marks_the_best_candidate():
    space = {"slope": [0.01, 1], "random_state": [None, 3]}
    result = sq.tune(Exponential(), X, Y, space, n_folds=2, random_state=0)
    figure = scores.search(result)
    figure.canvas.draw()
    assert [ax.get_xlabel() for ax in figure.axes] == list(space)
    best = np.ravel(figure.axes[0].lines[-1].get_xydata())
    assert_allclose(best, [1, result.summary()["pinball"].min()])


@pytest.mark.parametrize("plot", [scores.validation, scores.comparison, scores.search])
def test_another_object_is_refused(plot):
    with pytest.raises(TypeError, match="must come from"):
        plot(X)
