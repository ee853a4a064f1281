"""The measures of a clinical validation, against a published study, R and their definitions."""

import numpy as np
import pandas as pd
import pytest
from exponential_truth import Exponential, draw, draw_competing, exponential, incidence
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from r_reference import EXACT, in_r
from rpy2 import robjects

from pysurvq import compare_models, metrics, predicted_risks, surv, validate_models
from pysurvq.distributions import Curves

X, Y = draw(300, 0, tied=True)
NOISY = exponential(X[:, 0] + X[:, 1] / 2)
MCLERNON = """local({
  library(survival)
  prepare <- function(data, time, event) {
    nodes <- pmin(data$nodes, 19)
    cubed <- function(knot) pmax(nodes - knot, 0)^3
    data.frame(
      time = pmin(time / 365.25, 5), event = event * (time / 365.25 <= 5), size = data$size,
      grade = data$grade == 3, nodes, bend = cubed(0) - cubed(1) * 9 / 8 + cubed(9) / 8
    )
  }
  old <- with(rotterdam, prepare(
    rotterdam, ifelse(recur == 1, rtime, dtime), pmax(recur, death)
  ))
  new <- transform(gbsg, size = cut(size, c(0, 20, 50, Inf), levels(rotterdam$size)))
  new <- prepare(new, new$rfstime, new$status)
  fit <- coxph(Surv(time, event) ~ size + grade + nodes + bend, old)
  cbind(new$time, new$event, t(summary(survfit(fit, new), c(4.99, 5))$surv))
})"""


def row_of(result, model):
    return result.summary().set_index("model").loc[model]


def test_the_published_validation_of_rotterdam_on_gbsg():
    """McLernon et al. (2023), Annals of Internal Medicine 176, 105-114."""
    time, event, *survival = np.array(robjects.r(MCLERNON)).T
    model = {"cox": predicted_risks(1 - np.column_stack(survival), [4.99, 5])}
    before, at_five = (
        validate_models(model, None, surv(time, event), time=each, censoring="kaplan-meier")
        for each in (4.99, 5)
    )
    expected = {"auc": 0.677464, "brier": 0.224778, "ipa": 0.100639}
    assert row_of(before, "cox")[list(expected)].to_dict() == pytest.approx(expected, abs=2e-6)
    expected = {"concordance": 0.652401, "uno": 0.635371, "observed_expected": 1.017390}
    expected |= {"slope": 1.056204}
    assert row_of(at_five, "cox")[list(expected)].to_dict() == pytest.approx(expected, abs=2e-6)
    # These come from rms::cph, which stops before it has converged. coxph gives the second row.
    distances = row_of(at_five, "cox")[["ici", "e50", "e90"]].astype(float)
    assert_allclose(distances, [0.030180, 0.026278, 0.074665], rtol=0, atol=1e-4)
    assert_allclose(distances, [0.030129, 0.026200, 0.074594], rtol=0, atol=1e-6)
    benefit = at_five.net_benefit.query("model == 'cox' and threshold in (0.4, 0.5)")
    assert_allclose(benefit["estimate"], [0.188578, 0.131741], atol=2e-6)


@pytest.mark.parametrize("competing", [False, True])
def test_auc_brier_and_their_errors_match_risk_regression(competing):
    X, y = (draw_competing if competing else draw)(400, 1, tied=True)
    risk = 1 - incidence(X[:, 0] - 1).survival(1.1)[:, 0]
    call = """Hist <- prodlim::Hist
      scored <- riskRegression::Score(
        list(risk), Hist(time, status) ~ 1, data.frame(time, status), times = 1.1,
        cause = 1, summary = "ipa")
      brier <- scored$Brier$score[2]
      c(scored$AUC$score$AUC, brier$Brier, brier$IPA, scored$AUC$score$se, brier$se)"""
    theirs = in_r(call, y, risk=risk, status=y["cause"] if competing else y["event"])
    cause = 1 if competing else None
    result = validate_models({"model": predicted_risks(risk, 1.1)}, None, y, cause=cause)
    ours = result.scores.query("model == 'model'").set_index("metric")
    assert_allclose(ours.loc[["auc", "brier", "ipa"], "estimate"], theirs[:3], **EXACT)
    widths = (ours["upper"] - ours["lower"])[["auc", "brier"]]
    assert_allclose(widths / 3.92, theirs[3:], rtol=0.03)
    assert metrics.auc(y, risk, 1.1, cause=cause) == pytest.approx(theirs[0])


def test_the_slope_and_smooth_curve_are_those_of_weighted_cox_models():
    weight, risk = np.exp(X[:, 1] / 3), 1 - NOISY.survival(1)[:, 0]
    call = """fit <- coxph(Surv(pmin(time, 1), event * (time <= 1)) ~ log(-log(1 - p)), weights = w)
              c(coef(fit), sqrt(vcov(fit)))"""
    slope, error = in_r(call, Y, p=risk, w=weight)
    result = validate_models({"noisy": NOISY}, None, Y, sample_weight=weight, time=1)
    ours = result.scores.set_index(["model", "metric"]).loc["noisy", "slope"]
    assert ours["estimate"] == pytest.approx(slope, abs=1e-6)
    assert (ours["upper"] - ours["lower"]) / 3.92 == pytest.approx(error, rel=0.1)
    curve = result.smooth_calibration
    assert curve["share"].sum() == pytest.approx(1)
    assert ((curve["lower"] < curve["observed"]) & (curve["observed"] < curve["upper"])).all()


def test_calibration_with_competing_risks_finds_a_known_error():
    X, y = draw_competing(8000, 2)
    true = 1 - incidence(X[:, 0] - 1).survival(1.5)[:, 0]
    steep = -np.expm1(-(np.log1p(-true) ** 2) / 0.4)
    models = {"true": predicted_risks(true, 1.5), "steep": predicted_risks(steep, 1.5)}
    result = validate_models(models, None, y, cause=1)
    assert_allclose(result.summary().set_index("model").loc[list(models), "slope"], [1, 0.5], 0.07)
    assert row_of(result, "true")["ici"] < 0.015
    assert row_of(result, "steep")["ici"] == pytest.approx(np.abs(steep - true).mean(), abs=0.01)


def test_net_benefit_without_censoring_counts_true_and_false_positives():
    y, risk = surv(Y["time"], np.ones(len(Y))), 1 - NOISY.survival(1)[:, 0]
    cuts, failed = np.array([0.2, 0.5, 0.9]), Y["time"] <= 1
    table = validate_models({"noisy": NOISY}, None, y, time=1, thresholds=cuts).net_benefit
    worth = np.where(failed[:, None], 1, -cuts / (1 - cuts))
    expected = {
        "noisy": worth * (risk[:, None] > cuts),
        "Treat all": worth,
        "Treat none": 0 * worth,
    }
    assert list(table["model"].unique()) == list(expected)
    assert_allclose(table["estimate"], np.ravel([each.mean(axis=0) for each in expected.values()]))


def test_net_benefit_is_missing_where_none_of_those_treated_is_followed():
    y = surv([1, 2, 3, 6, 7, 8], [1, 0, 0, 1, 0, 0])
    model = {"model": predicted_risks([0.9, 0.8, 0.7, 0.3, 0.2, 0.1], 5)}
    table = validate_models(model, None, y, thresholds=[0.25, 0.5, 0.95]).net_benefit
    assert_allclose(table["estimate"][:3], [4 / 6 * (1 / 4 - 3 / 4 / 3), np.nan, 0], atol=1e-12)


def test_unos_concordance_ranks_by_the_risk_at_the_horizon():
    early = 1 / (1 + np.exp(X[:, 0]))
    crossing = Curves(np.array([0.1, 1.5]), np.c_[0.8 + 0.2 * early, 0.8 * (1 - early)], 5.0)
    row = row_of(validate_models({"crossing": crossing}, None, Y, horizon=1), "crossing")
    assert row["uno"] == pytest.approx(metrics.uno_concordance(Y, X[:, 0], horizon=1))
    assert row["uno"] == pytest.approx(metrics.uno_concordance(Y, crossing, horizon=1))
    assert row["concordance"] < 0.5 < row["uno"]


def test_risks_alone_get_the_measures_at_their_time_and_a_reason_for_the_others():
    risks = predicted_risks(1 - NOISY.survival([0.5, 1]), [0.5, 1])
    result = validate_models({"risks": risks, "curves": NOISY}, None, Y)
    at_time = ["auc", "brier", "ipa", "slope", "ici", "observed_expected", "concordance", "uno"]
    assert (result.time, result.ranked_by) == (1, "brier")
    assert result.horizon > 2
    assert_allclose(*(row_of(result, name)[at_time] for name in ("risks", "curves")))
    assert row_of(result, "risks")[["pinball", "ibs", "antolini"]].isna().all()
    assert "'risks' has no pinball" in result.notes[0]
    assert "given only at time 0.5, 1" in result.notes[0]


def test_the_report_says_which_times_each_measure_covers():
    text = str(validate_models({"noisy": NOISY}, None, Y, time=1, horizon=2))
    expected = ["Discrimination", "AUC at 1", "Uno's C to 2", "Harrell's C, all times"]
    expected += ["Calibration of the risk by time 1", "Overall accuracy", "pinball to 2"]
    expected += ["Usefulness", "Treat all"]
    assert [text.index(each) for each in expected] == sorted(map(text.index, expected))
    assert max(map(len, text.splitlines())) <= 100


def test_a_subgroup_is_validated_as_a_cohort_of_its_own():
    sex, settings = np.where(X[:, 1] > 0, "f", "m"), {"time": 1, "horizon": 2}
    result = validate_models({"noisy": NOISY}, pd.DataFrame({"sex": sex}), Y, by="sex", **settings)
    alone = validate_models({"noisy": NOISY[sex == "f"]}, None, Y[sex == "f"], **settings)
    for name in ("scores", "net_benefit", "smooth_calibration"):
        assert_frame_equal(result.by["f"].tables()[name], alone.tables()[name])
    assert (
        result.subgroups.groupby("subgroup")["n"].first().to_dict()
        == pd.Series(sex).value_counts().to_dict()
    )
    assert "Subgroup sex = m: " in str(result)
    with pytest.raises(ValueError, match="`by` has 300 distinct"):
        validate_models(NOISY, None, Y, by=np.arange(300))


def test_a_comparison_has_the_same_measures_and_subgroups():
    X, y = draw(1500, 1)
    models = {"right": Exponential(), "flat": Exponential(0.5)}
    result = compare_models(models, X, y, by=X[:, 1] > 0, n_folds=3, random_state=0)
    for each in (result, *result.by.values()):
        assert_allclose([row_of(each, name)["slope"] for name in models], [1, 2], rtol=0.15)
        assert row_of(each, "right")["ici"] < row_of(each, "flat")["ici"]
        assert row_of(each, "Kaplan-Meier")["ipa"] == pytest.approx(0)
    assert list(result.by) == [False, True]


def test_a_fit_on_its_own_rows_is_labelled_as_apparent():
    models = {"own": Exponential().fit(X, Y), "other": Exponential().fit(*draw(300, 1, tied=True))}
    result = validate_models(models, X[::-1], Y[::-1])
    assert result.apparent == ["own"]
    assert str(result).startswith("Apparent performance")
    assert "compare_models" in result.notes[0]


def test_a_count_is_worth_its_copies_and_a_sampling_weight_is_not():
    count = np.random.default_rng(0).integers(1, 4, len(Y))
    rows, settings = np.repeat(np.arange(len(Y)), count), {"censoring": "kaplan-meier"}
    counted = validate_models(NOISY, None, Y, sample_weight=count, **settings)
    copied = validate_models(NOISY[rows], None, Y[rows], **settings)
    for name in ("scores", "differences", "calibration", "smooth_calibration", "net_benefit"):
        assert_frame_equal(counted.tables()[name], copied.tables()[name], atol=1e-6)
    sampled = validate_models(
        NOISY, None, Y, sample_weight=count, weight_type="sampling", **settings
    )
    wide, narrow = (each.scores.eval("upper - lower")[0] for each in (sampled, counted))
    assert wide > 1.3 * narrow


def test_with_few_events_an_interval_covers_or_is_withheld():
    def run(n, seed):
        X, y = draw(n, seed, censor_by=0.16)
        models = {"truth": exponential(X[:, 0]), "noisy": exponential(X[:, 0] + X[:, 1] / 2)}
        return validate_models(
            models, None, y, horizon=0.1, thresholds=0.1, censoring="kaplan-meier"
        )

    true = run(40_000, 0).differences["estimate"][0]
    studies = [run(250, seed) for seed in range(1, 31)]
    assert 18 < np.mean([each.n_events for each in studies]) < 32
    ends = np.array([each.differences.loc[0, ["lower", "upper"]] for each in studies], float)
    assert ((ends[:, 0] <= true) & (true <= ends[:, 1])).mean() >= 0.9
    assert studies[0].scores.set_index("metric").loc["coverage_50", "lower"].isna().any()
    assert "coverage_50 have no interval" in " ".join(studies[0].notes)
