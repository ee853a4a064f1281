"""The peers on delayed entry, competing risks and missing values, against R's own answers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pysurvq as sq
import rbridge
from pysurvq.adapters import is_training_data, used_columns
from pysurvq.data.outcomes import as_outcome
from pysurvq.distributions import NotPredicted

MONTHS = [12, 60, 120, 240]


@pytest.fixture
def mgus(from_r):
    data = from_r(
        """d <- with(mgus2, data.frame(age, sex, hgb, time = ifelse(pstat == 1, ptime, futime),
             event = factor(ifelse(pstat == 1, 1, 2 * death), 0:2, c("censor", "pcm", "death"))))
           d <- transform(d[1:600, ], w = 0.5 + seq_along(age) %% 3); d"""
    )
    return data, sq.surv(data["time"], data["event"], censored="censor")


def test_coxph_on_split_follow_up_has_the_curves_and_robust_errors_of_r(from_r):
    direct = from_r(
        """fit <- coxph(Surv(start, stop, event) ~ age + surgery + transplant, heart, cluster = id)
           curves <- summary(survfit(fit, heart[1:6, ]), c(30, 100, 400))
           list(data = heart, y = with(heart, Surv(start, stop, event)), var = fit$var,
                survival = t(curves$surv))"""
    )
    X = direct["data"][["age", "surgery", "transplant"]]
    model = rbridge.CoxPH().fit(X, direct["y"], groups=direct["data"]["id"])
    assert_allclose(model.predict_survival(X[:6], [30, 100, 400]), direct["survival"])
    assert_allclose(model.error_.covariance, direct["var"], rtol=1e-6)


def test_coxph_with_causes_is_the_cause_specific_model(mgus, from_r):
    data, y = mgus
    X = data[["age", "sex"]]
    model = rbridge.CoxPH(ties="breslow").fit(X, y)
    # A multi-state curve is riskRegression's CSC, to 8 digits.
    direct = from_r(
        """fit <- coxph(Surv(time, event) ~ age + sex, d, id = seq_along(age), ties = "breslow")
           summary(survfit(fit, d[1:20, ], stype = 1), months)$pstate""",
        months=MONTHS,
    )
    for state, cause in [(1, "pcm"), (2, "death")]:
        ours = model.predict_incidence(X[:20], MONTHS, cause=cause)
        assert_allclose(ours, direct[:, :, state].T, atol=0.01)


@pytest.mark.parametrize("weighted", [False, True])
def test_fine_gray_is_finegray_and_coxph(mgus, from_r, weighted):
    data, y = mgus
    X = data[["age", "sex"]]
    model = rbridge.FineGray().fit(X, y, data["w"].round().clip(1) if weighted else None)
    for cause in ("pcm", "death"):
        direct = from_r(
            """copies <- d[rep(seq_len(nrow(d)), if (weighted) pmax(round(d$w), 1) else 1), ]
               rows <- finegray(Surv(time, event) ~ age + sex, copies, etype = cause)
               fit <- coxph(Surv(fgstart, fgstop, fgstatus) ~ age + sex, rows, weights = fgwt,
                            ties = "breslow", robust = FALSE)
               curves <- summary(survfit(fit, d[1:5, ], se.fit = FALSE), months)
               list(coef = coef(fit), incidence = 1 - t(curves$surv))""",
            cause=cause,
            weighted=weighted,
            months=MONTHS,
        )
        assert_allclose(model.cause_models_[cause].coef_, direct["coef"], atol=1e-6)
        ours = model.predict_incidence(X[:5], MONTHS, cause=cause)
        assert_allclose(ours, direct["incidence"], atol=1e-6)


def test_fine_gray_takes_useless_columns_and_gives_no_overall_survival(mgus):
    data, y = mgus
    X = data[["age", "sex"]]
    padded = X.assign(constant=0.1, again=2 * X["age"])
    model = rbridge.FineGray().fit(padded, y)
    assert_allclose(
        model.predict_incidence(padded, MONTHS, cause="pcm"),
        rbridge.FineGray().fit(X, y).predict_incidence(X, MONTHS, cause="pcm"),
        atol=1e-6,
    )
    with pytest.raises(NotPredicted, match="one `cause` at a time"):
        model.predict_survival(padded, MONTHS)
    with pytest.raises(NotPredicted, match="counted from time 0"):
        model.predict_incidence(padded, 120, cause="pcm", given=12)


def test_an_outcome_that_a_peer_cannot_take_is_refused_by_name(mgus):
    data, y = mgus
    late = sq.surv(data["time"], data["event"], entry=data["time"] / 2, censored="censor")
    refused = [
        (rbridge.CRQ(), y, "CRQ does not take .* competing risks"),
        (rbridge.CRQ(), late, "CRQ does not take .* delayed entry"),
        (rbridge.FineGray(), late, "FineGray does not take .* delayed entry"),
        (rbridge.FineGray(), sq.surv(y["time"], y["event"]), "needs .* competing risks"),
    ]
    for model, outcome, message in refused:
        with pytest.raises(ValueError, match=message):
            model.fit(data[["age"]], outcome)


@pytest.mark.parametrize("peer", [rbridge.CoxPH, rbridge.FineGray])
def test_peers_impute_on_request(mgus, peer):
    data, y = mgus
    X = data[["age", "hgb"]]
    with pytest.raises(ValueError, match=r"missing.*'hgb'"):
        peer().fit(X, y)
    complete = X["hgb"].notna().to_numpy()
    imputed = peer(missing="impute").fit(X, y).predict_incidence(X, 60, cause="death")
    dropped = peer().fit(X[complete], y[complete]).predict_incidence(X[complete], 60, cause="death")
    assert np.isfinite(imputed).all()
    assert_allclose(imputed[complete], dropped, atol=0.03)


@pytest.mark.parametrize("entry", ["", "time / 2, "])
@pytest.mark.parametrize("status", ["event", "event != 'censor'"])
def test_every_kind_of_outcome_crosses_the_bridge_whole(mgus, from_r, entry, status):
    data, _ = mgus
    y = from_r(f"with(d, Surv({entry}time, {status}))")
    assert_array_equal(y["event"], data["event"] != "censor")
    if entry:
        assert_array_equal(y["entry"], data["time"] / 2)
    if status == "event":
        assert_array_equal(y["cause"][y["event"]], data["event"][y["event"]])
    assert_array_equal(rbridge.from_r(rbridge.to_r(y)), y)


def test_a_fit_made_in_r_knows_its_columns_and_its_training_rows(mgus, run_r):
    data, y = mgus
    model = rbridge.FittedInR(run_r("coxph(Surv(time, event != 'censor') ~ ns(age, 2), d)"))
    outcome = as_outcome(sq.surv(y["time"], y["event"]))
    assert used_columns(model, data) == ["age"]
    assert is_training_data(model, outcome[::-1])
    assert not is_training_data(model, outcome[1:])
