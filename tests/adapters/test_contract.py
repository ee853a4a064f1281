"""Every kind of fit that is accepted, held against its own library's predictions."""

import inspect

import lifelines
import numpy as np
import pandas as pd
import pytest
import sklearn
import sksurv.ensemble
import sksurv.linear_model
import sksurv.meta
import sksurv.tree
from exponential_truth import Exponential, draw
from lifelines.fitters import RegressionFitter
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.metrics import as_concordance_index_ipcw_scorer, as_integrated_brier_score_scorer

import pysurvq as sq
import rbridge
from pysurvq.adapters import (
    as_distribution,
    fit_model,
    is_training_data,
    seeded,
    share_imputation,
    used_columns,
)
from pysurvq.data.outcomes import as_outcome

pytestmark = pytest.mark.filterwarnings("ignore::Warning:lifelines", "ignore::Warning:autograd")

Cox = lifelines.CoxPHFitter
SPLINE = {"baseline_estimation_method": "spline", "n_baseline_knots": 2}
PIECES = {"baseline_estimation_method": "piecewise", "breakpoints": [1.0]}
PARAMETERS = {"beta_": "x + z - 1", "gamma0_": "1", "gamma1_": "1"}
LIFELINES = [
    (Cox(), {"formula": "bs(x, df=4) + arm"}),
    (Cox(strata=["arm", "high"]), {"formula": "x", "weights_col": "count"}),
    (Cox(**SPLINE), {"formula": "x + arm"}),
    (Cox(**SPLINE, strata=["arm"]), {"formula": "x"}),
    (Cox(**PIECES, strata=["arm"]), {"formula": "x"}),
    (lifelines.WeibullAFTFitter(), {"formula": "x + arm", "ancillary": "z"}),
    (lifelines.LogNormalAFTFitter(), {"formula": "x", "entry_col": "entry"}),
    (lifelines.LogLogisticAFTFitter(), {"formula": "x + arm", "ancillary": "arm"}),
    (lifelines.AalenAdditiveFitter(), {"formula": "high"}),
    (lifelines.PiecewiseExponentialRegressionFitter([1.0]), {"regressors": None}),
    (lifelines.CRCSplineFitter(2), {"regressors": PARAMETERS}),
    (
        lifelines.GeneralizedGammaRegressionFitter(),
        {"regressors": {"mu_": "x + arm", "sigma_": "1", "lambda_": "1"}},
    ),
]
FEW = {"n_estimators": 5, "random_state": 0}
SCIKIT_SURVIVAL = [
    CoxPHSurvivalAnalysis(ties="efron"),
    sksurv.linear_model.CoxnetSurvivalAnalysis(fit_baseline_model=True, n_alphas=5),
    sksurv.ensemble.GradientBoostingSurvivalAnalysis(dropout_rate=0.3, **FEW),
    sksurv.ensemble.ComponentwiseGradientBoostingSurvivalAnalysis(**FEW),
    sksurv.ensemble.RandomSurvivalForest(**FEW),
    sksurv.ensemble.ExtraSurvivalTrees(**FEW),
    sksurv.tree.SurvivalTree(max_depth=3),
    sksurv.tree.ExtraSurvivalTree(max_depth=3, random_state=0),
    sksurv.meta.Stacking(CoxPHSurvivalAnalysis(), [("cox", CoxPHSurvivalAnalysis())]),
    as_concordance_index_ipcw_scorer(CoxPHSurvivalAnalysis(), tau=2),
    as_integrated_brier_score_scorer(make_pipeline(StandardScaler(), CoxPHSurvivalAnalysis()), [1]),
    GridSearchCV(
        as_concordance_index_ipcw_scorer(CoxPHSurvivalAnalysis(), tau=2),
        {"estimator__alpha": [0, 50]},
        cv=2,
    ),
]


def name_of(model):
    return type(model).__name__ if hasattr(model, "fit") else ""


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    x, z, arm = rng.normal(size=240), rng.normal(size=240), rng.integers(3, size=240)
    time, censoring = rng.weibull(1.3, 240) * np.exp(1 - x / 2 - arm / 2), rng.uniform(2, 8, 240)
    frame = pd.DataFrame({"x": x, "z": z, "arm": np.array(["c", "a", "b"])[arm], "high": z > 0})
    frame = frame.assign(time=np.minimum(time, censoring), event=time < censoring)
    return frame.assign(count=1 + arm, entry=frame["time"] * rng.uniform(0, 0.7, 240))


@pytest.fixture(scope="module")
def y(data):
    return sq.surv(data["time"], data["event"])


@pytest.fixture(scope="module")
def shuffled(data):
    """Rows and columns in another order, under labels that repeat."""
    rows = data.sample(15, random_state=1).iloc[:, ::-1]
    return rows.set_axis(np.arange(15)[::-1] // 2)


@pytest.fixture(scope="module")
def times(data):
    """Times of events, between which lifelines would interpolate a step curve."""
    return np.quantile(data["time"][data["event"]], [0.1, 0.4, 0.7], method="lower")


def test_the_lists_hold_every_model_of_both_libraries():
    def classes(*modules):
        return {kind for each in modules for _, kind in inspect.getmembers(each, inspect.isclass)}

    fitters = {kind for kind in classes(lifelines) if issubclass(kind, RegressionFitter)}
    assert fitters - {type(fitter) for fitter, _ in LIFELINES} == {lifelines.CoxTimeVaryingFitter}
    modules = (sksurv.ensemble, sksurv.linear_model, sksurv.meta, sksurv.tree)
    with_curves = {kind for kind in classes(*modules) if hasattr(kind, "predict_survival_function")}
    untried = with_curves - set(map(type, SCIKIT_SURVIVAL))
    assert {kind.__name__ for kind in untried} <= {
        "EnsembleSelection",
        "EnsembleSelectionRegressor",
    }


@pytest.mark.parametrize(("fitter", "settings"), LIFELINES, ids=name_of)
def test_lifelines(data, y, shuffled, times, fitter, settings):
    plain = "regressors" in settings and settings["regressors"] is None
    model = fitter.fit(data[["x", "time", "event"]] if plain else data, "time", "event", **settings)
    predicted = as_distribution(model, shuffled)
    for row in range(len(shuffled)):
        curve = model.predict_survival_function(shuffled.iloc[[row]], times=times)
        assert_allclose(predicted[row].survival(times)[0], curve.loc[times].iloc[:, 0], atol=1e-4)
    assert is_training_data(model, as_outcome(y)[::-1])
    assert not is_training_data(model, as_outcome(sq.surv(y["time"], ~y["event"])))
    assert {"time", "event", "count", "entry"}.isdisjoint(used_columns(model, data))


@pytest.mark.parametrize("model", SCIKIT_SURVIVAL, ids=name_of)
def test_scikit_survival(data, y, shuffled, times, model):
    model.fit(data[["x", "z"]], y)
    new = shuffled[["x", "z"]]
    curves = getattr(model, "best_estimator_", model).predict_survival_function(new)
    assert_allclose(as_distribution(model, new).survival(times), [each(times) for each in curves])
    assert is_training_data(model, as_outcome(y))
    assert not is_training_data(model, as_outcome(y[1:]))
    assert used_columns(model, data) == ["x", "z"]


def test_the_columns_that_a_pipeline_drops_are_not_used(data, y):
    picked = make_column_transformer((StandardScaler(), ["z"]), ("passthrough", [0]))
    model = make_pipeline(picked, CoxPHSurvivalAnalysis()).fit(data, y)
    assert used_columns(model, data) == ["x", "z"]


def test_lifelines_cox_allows_for_entry_in_its_baseline_too(data, times):
    X, y = data[["x", "arm"]], sq.surv(data["time"], data["event"], entry=data["entry"])
    ours = as_distribution(fit_model(Cox(), X, y), X).given(0.2).survival(times[1:])
    in_r = rbridge.CoxPH(ties="breslow").fit(X, y).predict_survival(X, times[1:], given=0.2)
    assert_allclose(ours, in_r, atol=1e-4)


def test_a_generalised_gamma_is_fitted_with_intercepts(data, y, times):
    X = data[["x", "arm"]]
    gamma, weibull = (
        as_distribution(fit_model(fitter, X, y), X).survival(times)
        for fitter in (lifelines.GeneralizedGammaRegressionFitter(), lifelines.WeibullAFTFitter())
    )
    assert_allclose(gamma, weibull, atol=0.04)
    with pytest.raises(TypeError, match="CRCSplineFitter must be told"):
        fit_model(lifelines.CRCSplineFitter(2), X, y)


@pytest.mark.parametrize(
    "model",
    [
        lifelines.AalenAdditiveFitter(),
        lifelines.WeibullAFTFitter(),
        as_concordance_index_ipcw_scorer(sksurv.tree.SurvivalTree(max_depth=1)),
    ],
    ids=name_of,
)
def test_weights_reach_the_fit(data, y, times, model):
    X = data[["high"]]
    # Weighing up the early deaths must lower survival.
    weight = np.where(y["event"] & (y["time"] < 1), 2.5, 1)
    plain, weighted = (as_distribution(fit_model(model, X, y, w), X) for w in (None, weight))
    assert (weighted.survival(times[1]) < plain.survival(times[1]) - 0.05).all()


@pytest.mark.parametrize("model", SCIKIT_SURVIVAL[2:4], ids=name_of)
def test_boosting_is_refused_the_weights_that_its_curves_would_ignore(data, y, model):
    with pytest.raises(TypeError, match="leaves weights out of its baseline"):
        fit_model(model, data[["x"]], y, data["count"])


def test_weights_reach_a_pipeline_under_metadata_routing():
    X, y = draw(100, 3)
    weight = np.exp(X[:, 1])
    expected = Exponential().fit(X, y, weight).constant_
    with sklearn.config_context(enable_metadata_routing=True):
        unasked = make_pipeline("passthrough", Exponential())
        assert fit_model(unasked, X, y, weight)[-1].constant_ == expected
        steps = [
            each.set_fit_request(sample_weight=True) for each in (StandardScaler(), Exponential())
        ]
        scaler = fit_model(make_pipeline(*steps), X, y, weight)[0]
    assert_allclose(scaler.mean_, np.average(X, axis=0, weights=weight))


def test_an_outcome_reaches_our_models_whole_inside_wrappers(data):
    X, y = data[["x"]], sq.surv(data["time"], data["event"], entry=data["entry"])
    outcome = as_outcome(y, data["count"], None, "sampling", takes=rbridge.CoxPH._takes)
    direct = rbridge.CoxPH(weight_type="sampling").fit(X, y, data["count"])
    inside = fit_model(make_pipeline("passthrough", rbridge.CoxPH()), X, outcome)[-1]
    for model in (inside, fit_model(rbridge.CoxPH(), X, outcome)):
        assert_allclose(model.error_.covariance, direct.error_.covariance)


def test_a_search_that_splits_by_subject_gets_them_even_if_none_repeats(data, y):
    search = GridSearchCV(CoxPHSurvivalAnalysis(), {"alpha": [0]}, cv=GroupKFold(2))
    assert len(as_distribution(fit_model(search, data[["x", "arm"]], y), data)) == len(data)


@pytest.mark.parametrize(
    ("model", "kind"),
    [
        (CoxPHSurvivalAnalysis(), "delayed entry"),
        (make_pipeline(StandardScaler(), CoxPHSurvivalAnalysis()), "competing risks"),
        (lifelines.AalenAdditiveFitter(), "delayed entry"),
        (Cox(), "competing risks"),
    ],
    ids=name_of,
)
def test_a_peer_refuses_by_name_what_it_would_ignore(data, model, kind):
    if kind == "delayed entry":
        y = sq.surv(data["time"], data["event"], entry=data["entry"])
    else:
        y = sq.surv(data["time"], data["arm"], censored="a")
    with pytest.raises(ValueError, match=f"(Fitter|Analysis) does not take .*{kind}"):
        fit_model(model, data[["x"]], y)


def test_when_one_model_imputes_its_rivals_do(data, y):
    X = data[["x", "z"]].assign(x=data["x"].mask(data["count"] + data["z"] > 3.5))
    rivals = {"lifelines": Cox(), "forest": sksurv.ensemble.RandomSurvivalForest(3)}
    assert share_imputation(rivals) == (rivals, [])
    models = {**rivals, "r": rbridge.CoxPH(), "asked": rbridge.CoxPH(missing="impute")}
    shared, changed = share_imputation(models)
    assert changed == ["lifelines", "forest", "r"]
    fits = {name: fit_model(seeded(model, 1), X, y) for name, model in shared.items()}
    assert fits["forest"][-1].random_state == 1
    assert_allclose(fits["lifelines"][-1].params_, fits["r"].coef_, atol=1e-4)
    assert np.isfinite(as_distribution(fits["forest"], X).survival(1)).all()
