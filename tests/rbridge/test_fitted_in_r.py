import numpy as np
import pytest
from numpy.testing import assert_allclose

import rbridge

TAUS = [0.1, 0.25, 0.5]
TIMES = [50, 200, 365]


@pytest.fixture
def new(from_r):
    """Sets `old` and `new` in R. The new rows have text for factors, and not every level."""
    return from_r(
        """old <- na.omit(lung[c("time", "status", "age", "sex", "ph.ecog", "wt.loss")])
           old$sex <- factor(old$sex, 1:2, c("male", "female"))
           old$ecog <- ordered(pmin(old$ph.ecog, 2), 0:2, c("active", "restricted", "in bed"))
           old$w <- 0.5 + seq_len(nrow(old)) %% 3
           new <- old[old$ecog != "restricted", ][1:20, ]
           transform(new, sex = as.character(sex), ecog = as.character(ecog))"""
    )


@pytest.mark.parametrize(
    "call",
    [
        "coxph(Surv(time, status) ~ ns(age, 3) + sex * wt.loss + ecog, old)",
        "coxph(Surv(time, status) ~ pspline(age) + strata(sex), old)",
        "coxph(Surv(time, status) ~ poly(age, 2) + ecog + strata(sex), old, weights = w)",
        "coxph(Surv(time, status) ~ age + strata(sex), old, ties = 'breslow', x = TRUE)",
        "coxph(Surv(time, status) ~ age + strata(sex) + strata(age > 60), old, y = FALSE)",
        "coxph(Surv(time, status) ~ age + I(2 * age), old, subset = age > 50, cluster = ph.ecog)",
        "coxph(Surv(time, status) ~ age * strata(sex), old)",
    ],
)
def test_coxph_fits_give_the_curves_of_survfit(new, run_r, from_r, call):
    model = rbridge.FittedInR(run_r(f"fit <- {call}"))
    direct = from_r(
        """one <- function(row) summary(survfit(fit, new[row, ], se.fit = FALSE), times)
           whole <- function(row) {
             curves <- one(row)
             if (length(curves$surv) == 3) return(curves$surv)
             curves$surv[curves$strata == paste0(new$sex[row], ", age > 60=", new$age[row] > 60)]
           }
           t(vapply(seq_len(nrow(new)), whole, double(3)))""",
        times=TIMES,
    )
    assert_allclose(model.predict_distribution(new).survival(TIMES), direct)


def test_strata_whose_labels_are_padded_are_matched(new, run_r, from_r):
    model = rbridge.FittedInR(
        run_r("fit <- coxph(Surv(time, status) ~ strata(ph.ecog > 0, ecog), old)")
    )
    direct = from_r(
        """at <- function(level) summary(survfit(
             Surv(time, status) ~ 1, old[old$ecog == level, ], stype = 2, ctype = 2), 200)$surv
           vapply(as.character(new$ecog), at, 0)"""
    )
    assert_allclose(model.predict_distribution(new).survival(200)[:, 0], direct)


@pytest.mark.parametrize(("response", "method"), [("log(time)", "Portnoy"), ("time", "PengHuang")])
def test_crq_fits_on_either_scale(new, run_r, from_r, response, method):
    fit = run_r(
        f"""fit <- quantreg::crq(Surv({response}, status) ~ ns(age, 2) + sex + ecog, data = old,
                                 weights = w, subset = age > 45, method = "{method}")"""
    )
    direct = from_r(
        """terms <- delete.response(fit$terms)
           model.matrix(terms, model.frame(terms, new)) %*% coef(fit, taus)""",
        taus=[*TAUS, 0.75, 0.9],
    )
    direct = np.exp(direct) if "log" in response else np.maximum(direct, 5)
    distribution = rbridge.FittedInR(fit).predict_distribution(new)
    assert_allclose(distribution.quantiles(TAUS), np.sort(direct)[:, :3])
    assert distribution.max_time == from_r("max(old$time[old$age > 45])").item()


@pytest.mark.parametrize("dist", ["weibull", "exponential", "lognormal", "loglogistic", "t"])
def test_survreg_fits(new, run_r, from_r, dist):
    response, back = ("log(time)", "exp") if dist == "t" else ("time", "identity")
    strata = "" if dist == "exponential" else "+ strata(sex)"
    fit = run_r(
        f"""fit <- survreg(Surv({response}, status) ~ ns(age, 2) + ecog {strata}, old,
                           dist = "{dist}")"""
    )
    direct = from_r(
        f"{back}(predict(fit, new, type = 'quantile', p = p))", p=np.arange(0.0005, 1, 0.001)
    )
    distribution = rbridge.FittedInR(fit).predict_distribution(new)
    assert_allclose(distribution.quantiles([0.1005, 0.5005]), direct[:, [100, 500]])
    assert_allclose(distribution.survival_at(direct[:, 300]), 1 - 0.3005)
    assert_allclose(distribution.rmst(365), np.minimum(direct, 365).mean(axis=1), rtol=1e-3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("lm(time ~ age, old)", "class 'lm'"),
        ("coxph(Surv(time, factor(status)) ~ age, old, id = seq_along(age))", "multi-state"),
        ("coxph(Surv(time, status) ~ age + offset(w), old)", r"offset\(\)"),
        ("coxph(Surv(time, status) ~ age + frailty(ecog), old)", r"frailty\(\)"),
        ("coxph(Surv(time, status) ~ tt(age), old, tt = function(x, t, ...) x * t)", r"tt\(\)"),
        ("survreg(Surv(time, status, type = 'left') ~ age, old)", "left"),
        (
            "gone <- old; fit <- coxph(Surv(time, status) ~ strata(sex), gone); rm(gone); fit",
            "cannot be found.*x = TRUE",
        ),
        ("fit <- coxph(Surv(time, status) ~ strata(sex), old); old <- old[-1, ]; fit", "changed"),
        (
            """fit <- quantreg::crq(Surv(time, status) ~ age, data = old, method = "Portnoy")
               old <- old[1:50, ]; fit""",
            "changed",
        ),
    ],
)
def test_fits_that_cannot_be_read_are_refused_by_name(new, run_r, call, message):
    with pytest.raises(rbridge.RError, match=message):
        rbridge.FittedInR(run_r(call)).predict_distribution(new)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda new: new.drop(columns="age"), "lacks the column.*'age'"),
        (lambda new: new.assign(age=np.nan), "missing .* in 'age'"),
        (lambda new: new.assign(age="old"), "'age' was fitted with type"),
        (lambda new: new.assign(sex="MALE"), "'sex' has the level 'MALE'"),
        (lambda new: new.assign(sex=1), "'sex' was a factor"),
    ],
)
def test_bad_new_data_is_refused_by_name(new, run_r, change, message):
    model = rbridge.FittedInR(run_r("age <- old$age; coxph(Surv(time, status) ~ age + sex, old)"))
    with pytest.raises(rbridge.RError, match=message):
        model.predict_distribution(change(new))
