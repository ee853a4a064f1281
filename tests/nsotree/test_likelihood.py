import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import pysurvq as sq
from pysurvq.data.outcomes import Kind, as_outcome
from pysurvq.nonparametric.partial_likelihood import PartialLikelihood
from pysurvq.nsotree.network import ObliqueNetwork, connections

AT_SCORE = (
    "coxph(Surv(time, event) ~ score + strata(site), weights = w, ties = '{}', "
    "init = 1, iter.max = 0, robust = FALSE)"
)


def log_likelihood(y, weight, stratum, score, ties="efron"):
    return PartialLikelihood(as_outcome(y, weight), stratum, ties=ties)(score).value


@pytest.mark.parametrize("ties", ["efron", "breslow"])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n_strata", [1, 3, 60])
def test_the_likelihood_equals_coxphs_in_any_row_order(
    patients, in_survival, ties, weighted, n_strata
):
    _, y, score = patients(300)
    y["time"] = np.ceil(y["time"] / 10)
    rng = np.random.default_rng(0)
    weight = rng.uniform(0.2, 3, len(y)) if weighted else np.ones(len(y))
    site = rng.integers(n_strata, size=len(y))
    expected = in_survival(
        AT_SCORE.format(ties) + "$loglik[1]", y, score=score, site=site, w=weight
    )
    for rows in (np.arange(len(y)), rng.permutation(len(y)), np.argsort(y["event"])):
        ours = log_likelihood(y[rows], weight[rows], site[rows], score[rows], ties)
        assert_allclose(ours, expected[0], rtol=0, atol=1e-8)


@pytest.mark.parametrize("ties", ["efron", "breslow"])
def test_a_fits_curves_equal_coxphs_for_its_scores(patients, in_survival, ties):
    X, y, _ = patients(400)
    y["time"] = np.ceil(y["time"] / 10)
    weight, times = np.random.default_rng(0).uniform(0.2, 3, len(y)), np.arange(1, 8)
    model = sq.NSOTree(strata="site", ties=ties, penalty=0.5, max_steps=40, random_state=0)
    score = model.fit(X, y, weight).predict_log_hazard(X)
    curves = (
        f"fit <- {AT_SCORE.format(ties)}; rows <- data.frame(score, site)[1:9, ];"
        "summary(survfit(fit, rows, se.fit = FALSE), times = 1:7)$surv"
    )
    expected = in_survival(curves, y, score=score, site=X["site"], w=weight)
    assert len(set(X["site"][:9])) == 3
    assert_allclose(model.predict_survival(X[:9], times), expected.reshape(9, 7), rtol=1e-8)


@pytest.mark.parametrize("ties", ["efron", "breslow"])
def test_no_penalty_and_no_split_is_the_cox_model(patients, in_survival, ties):
    X, y, _ = patients(400)
    y["time"] = np.ceil(y["time"] / 30)
    X, weight = X[["age", "site"]].assign(large=X["size"] == ">20"), 1.0 + (X["age"] > 70)
    settings = {"strata": "site", "ties": ties, "weight_type": "sampling", "max_steps": 150}
    model = sq.NSOTree(depth=0, penalty=0, **settings)
    fit = f"coxph(Surv(time, event) ~ age + large + strata(site), weights = w, ties = '{ties}')"
    expected = in_survival(f"coef({fit})", y, **X, w=weight)
    assert_allclose(model.fit(X, y, weight).coefficients()["coefficient"][:2], expected, 2e-3)


@given(
    st.lists(
        st.tuples(st.integers(1, 3), st.booleans(), st.integers(0, 2), st.floats(-1e4, 1e4)),
        min_size=1,
        max_size=12,
    )
)
def test_any_rows_and_scores_give_a_finite_value_and_gradient(rows):
    time, event, stratum, score = map(np.array, zip(*rows, strict=True))
    fit = PartialLikelihood(as_outcome(sq.surv(time, event)), stratum)(score)
    assert np.isfinite(fit.value)
    assert np.isfinite(fit.residual).all()
    assert event.any() or fit.value == 0


@pytest.mark.parametrize("leaves", ["linear", "constant"])
@pytest.mark.parametrize("units", [1, 2])
@pytest.mark.parametrize("softness", [1.0, 0.3])
def test_the_network_and_its_gradient_follow_the_definition(leaves, units, softness):
    rng = np.random.default_rng(0)
    mask = torch.tensor(connections(3, 3, units, leaves))
    weights = (torch.tensor(rng.normal(size=(2, *mask.shape))) * mask).requires_grad_()
    inputs, pull = torch.tensor(rng.normal(size=(4, 20))), torch.tensor(rng.normal(size=(2, 20)))

    def by_definition(member):
        seen, branches = list(inputs), list(inputs)
        for row in member[:-1]:
            z = row[: len(seen)] @ torch.stack(seen) / softness
            seen.append(softness * torch.log1p(z.exp()))
            branches.append(z.sigmoid())
        return member[-1] @ torch.stack(seen if leaves == "linear" else branches)

    network = ObliqueNetwork(weights.detach(), units=units, leaves=leaves)
    ours, expected = network(inputs, softness), torch.stack([*map(by_definition, weights)])
    torch.testing.assert_close(ours, expected)
    (gradient,) = torch.autograd.grad(ours, network.weights, pull)
    (expected_gradient,) = torch.autograd.grad(expected, weights, pull)
    torch.testing.assert_close(gradient * mask, expected_gradient * mask)


@pytest.mark.parametrize("ties", ["efron", "breslow"])
def test_rows_with_late_entry_give_coxphs_likelihood_and_derivatives(patients, in_survival, ties):
    X, y, score = patients(300)
    rng = np.random.default_rng(0)
    y["time"] = np.ceil(y["time"] / 10)
    entry, weight = np.floor(y["time"] * rng.uniform(0, 1, len(y))), rng.uniform(0.2, 3, len(y))
    outcome = as_outcome(sq.surv(y["time"], y["event"], entry=entry), weight, takes=list(Kind))
    fit = PartialLikelihood(outcome, X["site"].to_numpy(), ties=ties)(score)
    code = AT_SCORE.format(ties).replace("Surv(", "Surv(entry, ")
    expected = in_survival(
        f"fit <- {code}; c(fit$loglik[1], 1 / fit$var, w * residuals(fit, 'score'))",
        y,
        score=score,
        site=X["site"],
        w=weight,
        entry=entry,
    )
    design = score[:, None]
    ours = np.r_[fit.value, fit.information(design)[0], fit.score_residuals(design)[:, 0]]
    assert_allclose(ours, expected, rtol=1e-8, atol=1e-8)


def test_unpenalized_terms_get_coxphs_estimates_from_changing_covariates(in_survival):
    rng = np.random.default_rng(0)
    subject, entry = np.repeat(np.arange(200), 2), np.tile([0.0, 1.0], 200)
    X = pd.DataFrame({"arm": subject % 2, "level": rng.uniform(-2, 2, 400)})
    wait = rng.exponential(3, 400) / np.exp(0.2 * X["arm"] + 0.7 * X["level"]).to_numpy()
    kept = (entry == 0) | (np.roll(wait, 1) > 1)
    y = sq.surv(entry + np.minimum(wait, 1), wait < 1, entry=entry)[kept]
    model = sq.NSOTree(depth=0, unpenalized=["arm", "level"])
    model.fit(X[kept], y, groups=subject[kept])
    code = "coef(coxph(Surv(entry, time, event) ~ arm + level))"
    expected = in_survival(code, y, entry=entry[kept], **X[kept])
    assert_allclose(model.coefficients()["coefficient"][:2], expected, rtol=1e-3)


def test_with_nothing_shrunk_the_intervals_are_coxphs(patients, in_survival):
    X, y, _ = patients(400)
    X = X[["site"]].astype("category").assign(large=X["size"] == ">20")
    model = sq.NSOTree(depth=0, unpenalized=["large", "site"]).fit(X, y)
    code = (
        "fit <- coxph(Surv(time, event) ~ large + factor(site)); "
        "rows <- data.frame(large, site)[1:5, ];"
        "curves <- summary(survfit(fit, rows, conf.type = 'log-log'), 30);"
        "unlist(curves[c('surv', 'lower', 'upper')])"
    )
    ours = model.predict_survival(X[:5], 30, confidence=0.95)
    assert_allclose(np.ravel(ours), in_survival(code, y, **X), atol=0.003)
