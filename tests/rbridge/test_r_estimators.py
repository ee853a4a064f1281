import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from joblib import Parallel, delayed
from numpy.testing import assert_allclose, assert_array_equal

import pysurvq as sq
import rbridge

TAUS = [0.1, 0.25, 0.5, 0.75]
TIMES = [0, 30, 100, 365]
VETERAN = "trt + celltype + karno + diagtime + age + prior"
# crq's quantiles are sorted at these levels, whichever are asked for.
SORTED_AT = [*TAUS, 0.9]
WEIGHTS = 0.5 + np.arange(137) % 3


@pytest.fixture(scope="module")
def veteran(cohort):
    return cohort("veteran")


@pytest.fixture(scope="module")
def crq(veteran):
    return rbridge.CRQ().fit(*veteran)


def crq_in_r(from_r, taus, response="log(time)", method="Portnoy", weights=None):
    return from_r(
        f"""fit <- quantreg::crq(
              Surv({response}, status) ~ {VETERAN}, data = veteran, weights = w, method = method)
            model.matrix(~ {VETERAN}, veteran) %*% coef(fit, taus)""",
        taus=taus,
        method=method,
        w=weights,
    )


@pytest.mark.parametrize(
    ("ties", "weights"), [("efron", None), ("efron", WEIGHTS), ("breslow", WEIGHTS)]
)
def test_coxph_agrees_with_r(veteran, from_r, ties, weights):
    model = rbridge.CoxPH(ties=ties).fit(*veteran, sample_weight=weights)
    direct = from_r(
        f"""fit <- coxph(Surv(time, status) ~ {VETERAN}, veteran, weights = w, ties = ties)
            curves <- survfit(fit, veteran, se.fit = FALSE)
            list(coef = coef(fit), lp = predict(fit), quantiles = quantile(curves, taus),
                 survival = t(summary(curves, times)$surv),
                 rmst = summary(curves, rmean = 365)$table[, "rmean"])""",
        ties=ties,
        w=weights,
        taus=TAUS,
        times=TIMES,
    )
    X = veteran[0]
    assert_allclose(model.coef_, direct["coef"])
    assert_allclose(model.predict(X), direct["lp"])
    assert_allclose(model.predict_survival(X, TIMES), direct["survival"])
    assert_allclose(model.predict_quantiles(X, TAUS), direct["quantiles"])
    assert_allclose(model.predict_rmst(X, 365), direct["rmst"])


def test_coxph_takes_constant_and_repeated_columns(veteran):
    X, y = veteran
    padded = X.assign(constant=1.0, again=X["karno"])
    assert_allclose(
        rbridge.CoxPH().fit(padded, y).predict_survival(padded, TIMES),
        rbridge.CoxPH().fit(X, y).predict_survival(X, TIMES),
    )


def test_r_warnings_arrive_as_python_warnings():
    X, y = -np.arange(20.0)[:, None], sq.surv(np.arange(20) ** 2 + 1, np.ones(20))
    with pytest.warns(UserWarning, match="converge|infinite"):
        rbridge.CoxPH().fit(X, y)


def test_crq_agrees_with_r_and_counts_crossing_before_sorting(veteran, crq, from_r):
    direct = np.exp(crq_in_r(from_r, SORTED_AT))
    crossed = (np.diff(direct[:, :4]) < 0).any(axis=1)
    distribution = crq.predict_distribution(veteran[0])
    assert 0 < crossed.sum() < len(crossed)
    assert_array_equal(distribution.crossing(TAUS), crossed)
    assert_allclose(distribution.quantiles(TAUS), np.sort(direct)[:, :4])
    assert_allclose(distribution.quantiles([0.5, 0.1, 0.5]), np.sort(direct)[:, [2, 0, 2]])


def test_crq_on_the_time_scale_with_weights_and_useless_columns(veteran, from_r):
    X, y = veteran
    X = X.assign(constant=1.0, again=X["karno"])
    model = rbridge.CRQ(method="PengHuang", scale="time").fit(X, y, sample_weight=WEIGHTS)
    direct = np.sort(crq_in_r(from_r, SORTED_AT, "time", "PengHuang", WEIGHTS))[:, :4]
    assert direct.min() < 0
    assert_allclose(model.predict_quantiles(X, TAUS), np.maximum(direct, y["time"].min()))


def test_crq_curves_follow_from_its_quantiles(veteran, crq, from_r):
    levels = np.arange(0.0005, crq.levels_[-1], 0.001)
    direct = np.exp(crq_in_r(from_r, levels))
    failed = np.nansum(direct[:, :, None] <= TIMES, axis=1) / 1000
    time_lost = np.nansum(np.maximum(365 - direct, 0), axis=1) / 1000
    assert_allclose(crq.predict_survival(veteran[0], TIMES), 1 - failed, atol=0.02)
    assert_allclose(crq.predict_rmst(veteran[0], 365), 365 - time_lost, atol=1)


def test_levels_that_crq_could_not_estimate_are_marked(cohort, from_r):
    X, y = cohort("gbsg")
    distribution = rbridge.CRQ().fit(X[["hormon"]], y).predict_distribution(X)
    taus = [0.1, 0.5, 0.9]
    direct = from_r(
        """fit <- quantreg::crq(
             Surv(log(rfstime), status) ~ hormon, data = gbsg, method = "Portnoy"
           )
           coef(fit, taus)[1, ]""",
        taus=taus,
    )
    assert list(distribution.estimated(taus)) == list(~np.isnan(direct)) == [True, True, False]
    assert np.isinf(distribution.quantiles(taus)[:, 2]).all()
    assert not distribution.crossing(taus).any()


def heavily_censored():
    """500 rows, 94% censored: PengHuang writes outside its arrays."""
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(500, 4)), rng.random((500, 30)) < 0.02])
    time, censoring = np.exp(X[:, 0] + rng.normal(size=500)), rng.uniform(0, 0.22, 500)
    return X, sq.surv(np.minimum(time, censoring), time <= censoring)


def test_a_crash_of_crq_is_an_error_and_leaves_r_working(from_r):
    with pytest.raises(rbridge.RError, match="crq crashed"):
        rbridge.CRQ(method="PengHuang").fit(*heavily_censored())
    assert from_r("1 + 1").item() == 2


def test_an_error_in_the_child_arrives_with_its_message():
    X, y = np.random.default_rng(0).normal(size=(20, 30)), sq.surv(np.arange(20), np.ones(20))
    with pytest.raises(rbridge.RError, match="more rows than columns"):
        rbridge.CRQ().fit(X, y)


def test_a_crq_that_runs_too_long_is_stopped(veteran):
    with pytest.raises(rbridge.RError, match=r"within 0\.01 seconds"):
        rbridge.CRQ(timeout=0.01).fit(*veteran)


def test_crq_without_r_says_so(veteran, monkeypatch, tmp_path):
    monkeypatch.setenv("R_HOME", str(tmp_path))
    with pytest.raises(rbridge.RError, match="crq needs R"):
        rbridge.CRQ().fit(*veteran)


@pytest.mark.parametrize(
    "model",
    [
        rbridge.CoxPH(ties="exact"),
        rbridge.CRQ(method="Powell"),
        rbridge.CRQ(scale="days"),
        rbridge.CRQ(timeout=0),
    ],
)
def test_bad_settings_are_named(veteran, model):
    with pytest.raises(ValueError, match=r"`(ties|method|scale|timeout)` must be"):
        model.fit(*veteran)


def test_threads_and_process_workers_give_the_same_fits(veteran, crq):
    X, y = veteran
    expected = rbridge.CoxPH().fit(X, y).predict_quantiles(X)
    with ThreadPoolExecutor(4) as pool:
        fits = list(pool.map(lambda _: rbridge.CoxPH().fit(X, y), range(12)))
    *others, other_crq = Parallel(2)(delayed(m.fit)(X, y) for m in (rbridge.CoxPH(), rbridge.CRQ()))
    for fit in fits + others:
        assert_array_equal(fit.predict_quantiles(X), expected)
    assert_array_equal(other_crq.predict_quantiles(X), crq.predict_quantiles(X))


def test_without_rpy2_pickles_predict_and_a_fit_names_the_extra(veteran, crq):
    X, y = veteran
    models = [rbridge.CoxPH().fit(X, y), crq]
    program = """
import pickle, sys
sys.modules["rpy2"] = None
import rbridge
models, X, y = pickle.load(sys.stdin.buffer)
try:
    rbridge.CoxPH().fit(X, y)
except ImportError as error:
    pickle.dump((str(error), [model.predict(X) for model in models]), sys.stdout.buffer)
"""
    child = subprocess.run(
        [sys.executable, "-c", program],
        input=pickle.dumps((models, X, y)),
        capture_output=True,
        check=True,
    )
    message, risks = pickle.loads(child.stdout)
    assert 'pip install ".[r]"' in message
    assert_array_equal(risks, [model.predict(X) for model in models])
