import lifelines
import numpy as np
import pandas as pd
import pyarrow
import pytest
from exponential_truth import Exponential, draw, exponential
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import stats
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.metrics import concordance_index_censored

from pysurvq import compare_models, metrics, surv
from pysurvq.evaluation import Prediction, Resampling, compare_jobs

X, Y = draw(200, 0)
MODELS = {"flat": Exponential(0.3), "right": Exponential(1.0)}


def compare(models=MODELS, X=X, y=Y, **settings):
    return compare_models(models, X, y, **{"random_state": 0, **settings})


def test_each_split_scores_a_fit_to_the_other_rows():
    result = compare({"cox": CoxPHSurvivalAnalysis()})
    for split, (train, test) in enumerate(result.splits):
        risk = CoxPHSurvivalAnalysis().fit(X[train], Y[train]).predict(X[test])
        expected = concordance_index_censored(Y["event"][test], Y["time"][test], risk)[0]
        assert result.folds["concordance"][split] == pytest.approx(expected)
    assert sorted(np.concatenate([test for _, test in result.splits])) == list(range(len(Y)))


def test_the_loss_of_a_split_is_that_of_the_public_score_without_censoring():
    y = surv(Y["time"], np.ones(len(Y)))
    result = compare(y=y, horizon=1)
    train, test = result.splits[0]
    predicted = Exponential(0.3).fit(X[train], y[train]).predict_distribution(X[test])
    assert result.folds["pinball"][0] == pytest.approx(
        metrics.pinball_loss(y[test], predicted, horizon=1)
    )
    brier = metrics.integrated_brier_score(y[test], predicted, horizon=1)
    assert result.folds["ibs"][0] == pytest.approx(brier)


def test_the_summary_ranks_the_models():
    summary = compare().summary()
    assert list(summary["model"]) == ["right", "flat", "Kaplan-Meier"]
    # The null model predicts one risk for all, so it has no calibration slope.
    assert summary.drop(columns="slope").notna().all(axis=None)
    assert summary["slope"].notna().tolist() == [True, True, False]
    assert {"pinball", "concordance", "ibs", "crossing", "fit_seconds"} <= set(summary)


def test_paired_intervals_allow_for_overlapping_training_sets():
    result = compare(n_folds=4, n_repeats=3)
    losses = result.folds.pivot(index="split", columns="model", values="pinball")
    paired = losses["flat"] - losses["right"]
    expected = stats.t.interval(0.95, 11, paired.mean(), paired.std() * np.sqrt(1 / 12 + 1 / 3))
    assert_allclose(result.differences.iloc[0][["lower", "upper"]].astype(float), expected)


def test_paired_intervals_cover_the_expected_difference():
    def difference(seed):
        X, y = draw(150, seed)
        return compare(X=X, y=y, horizon=1.5, confidence=0.9, thresholds=0.5).differences.iloc[0]

    studies = pd.DataFrame(map(difference, range(40)))
    expected = studies["estimate"].mean()
    assert ((studies["lower"] < expected) & (expected < studies["upper"])).mean() >= 0.85


@pytest.mark.parametrize("settings", [{"n_repeats": 2}, {"test_size": 0.3, "n_repeats": 4}])
def test_splits_keep_subjects_whole_and_balance_events(settings):
    subject = np.arange(len(Y)) % 100
    splits = Resampling.draw(Y, groups=subject, random_state=0, **settings).splits
    assert len({tuple(test) for _, test in splits}) == len(splits)
    for train, test in splits:
        assert not set(subject[train]) & set(subject[test])
        assert (len(test), len(train) + len(test)) == (200 * settings.get("test_size", 0.2), 200)
        assert abs(Y["event"][test].mean() - Y["event"].mean()) < 0.04


def test_the_seed_fixes_unseeded_models_and_leaves_them_alone():
    models = {"noisy": Exponential(noise=0.5)}
    assert_frame_equal(compare(models).scores, compare(models).scores)
    assert not compare(models).scores.equals(compare(models, random_state=1).scores)
    assert vars(models["noisy"]) == vars(Exponential(noise=0.5))


def test_weights_and_groups_reach_each_fit_and_time_zero_is_replaced_once():
    y, seen = Y.copy(), []
    y["time"][:10] = 0

    def fit(X, y, sample_weight, groups):
        seen.append(y["time"].min())
        assert_allclose(sample_weight, np.exp(X[:, 1]))
        assert len(set(groups)) == 80
        return Exponential().fit(X, y)

    result = compare({"own": fit}, y=y, sample_weight=np.exp(X[:, 1]), groups=np.arange(200) // 2)
    assert result.failures.empty
    assert seen == [Y["time"][10:].min() / 2] * 5


def test_a_weight_of_zero_drops_the_row():
    kept = X[:, 1] < 1
    assert_frame_equal(compare(sample_weight=kept).scores, compare(X=X[kept], y=Y[kept]).scores)


@pytest.mark.filterwarnings("ignore:From 'lifelines'")
@pytest.mark.parametrize("dtype", ["category", "object", "string", pd.ArrowDtype(pyarrow.string())])
def test_a_level_absent_from_training_fails_no_fold(dtype):
    site = pd.Series(["rare", *["a", "b"] * 99, "a"], dtype=dtype)
    frame = pd.DataFrame({"x": X[:, 0], "site": site, "rare_flag": np.arange(200) == 1})
    models = {"ours": Exponential(), "cox": CoxPHSurvivalAnalysis(alpha=0.1)}
    models["lifelines"] = lifelines.CoxPHFitter(penalizer=0.1)
    with pytest.warns(UserWarning, match="rare level of 'site'"):
        result = compare(models, frame, n_folds=2)
    assert result.failures.empty
    assert frame["site"][0] == "rare"


def test_each_model_can_have_its_own_columns_or_formula():
    def with_formula(X, y):
        data = X.assign(time=y["time"], event=y["event"])
        return lifelines.CoxPHFitter().fit(data, "time", "event", formula="signal")

    frame = pd.DataFrame({"noise": X[:, 1], "signal": X[:, 0]})
    models = {"all": Exponential(), "own": Exponential(), "formula": with_formula}
    result = compare(models, frame, covariates={"own": ["signal"]}, n_folds=2)
    concordance = result.summary().set_index("model")["concordance"]
    assert concordance["own"] == pytest.approx(concordance["formula"])
    assert concordance["own"] > 0.7 > 0.6 > concordance["all"]


def test_failed_splits_are_listed_and_the_rest_is_kept():
    plan = Resampling.draw(Y, random_state=0)
    ready = [Prediction(exponential(X[test, 0]), 2.0) for _, test in plan.splits]
    jobs = {
        "partly": [RuntimeError("crq crashed."), *ready[1:]],
        "never": [plan.job(Exponential(99), split, X) for split in range(5)],
        "ready": ready,
    }
    with pytest.warns(UserWarning, match="failed in"):
        result = compare_jobs(jobs, plan)
    summary = result.summary()
    assert list(summary["model"]) == ["ready", "Kaplan-Meier", "partly", "never"]
    assert list(summary["failed"]) == [0, 0, 1, 5]
    assert summary["fit_seconds"][2] == 2
    assert result.failures.iloc[0].tolist() == ["partly", 1, "crq crashed."]
    assert "never, split(s) 1, 2, 3, 4, 5: The slope is too steep." in str(result)
    assert (result.differences.query("reference == 'ready'")["estimate"] == 0).all()


def test_a_split_without_a_comparable_pair_is_nan_and_the_run_goes_on():
    y = surv(Y["time"], np.isin(np.arange(200), np.argsort(Y["time"])[:4]))
    result = compare(y=y)
    assert result.folds.query("model == 'right'")["concordance"].isna().sum() == 1
    assert result.summary()[["pinball", "concordance"]].notna().all(axis=None)
    assert "the mean of the others" in " ".join(result.notes)


def test_copies_of_a_row_stay_in_one_fold():
    rows = np.tile(np.arange(len(Y)), 3)
    for train, test in compare(X=X[rows], y=Y[rows], n_folds=2).splits:
        assert not set(rows[train]) & set(rows[test])


def test_counts_are_shared_among_the_folds_as_their_patients_would_be():
    X, y = draw(4000, 1)
    table = pd.DataFrame({"x": np.sign(X[:, 0]), "time": np.ceil(y["time"]), "event": y["event"]})
    cells = table.value_counts().reset_index()
    counted, expanded = (
        compare(X=each[["x"]], y=surv(each["time"], each["event"]), sample_weight=each.get("count"))
        for each in (cells, table)
    )
    assert len(cells) == 12
    names = ["pinball", "concordance", "brier", "slope"]
    assert_allclose(counted.summary()[names], expanded.summary()[names], rtol=0.01)


def test_a_large_cohort_tests_one_fold_unless_more_are_asked_for():
    X, y = draw(80_000, 2)
    assert len(Resampling.draw(y, n_folds=5).splits) == 5
    assert len(Resampling.draw(surv(y["time"], y["event"] & (X[:, 1] > 1))).splits) == 5
    result = compare({"right": Exponential()}, X, y)
    assert [len(test) for _, test in result.splits] == [16_000]
    assert "1 of 5 folds" in result.title
    assert result.gaps()["lower"][0] > 0


def test_tiny_test_sets_are_warned_of():
    with pytest.warns(UserWarning, match="test sets this small"):
        compare(test_size=0.01)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"models": {"class": Exponential}}, "must be an estimator"),
        ({"models": {"name": "cnq"}}, "must be an estimator"),
        ({"X": np.where(X > 2, np.nan, X)}, "No model could be scored.*missing"),
        ({"X": None}, "needs covariates"),
        ({"y": surv(Y["time"], np.zeros(200))}, "no events"),
        ({"n_folds": 1}, "`n_folds`"),
        ({"groups": np.arange(200) % 3}, "only 3 subject"),
        ({"test_size": 0.001}, "`test_size`"),
    ],
)
def test_bad_arguments_are_named(settings, message):
    with pytest.raises((TypeError, ValueError), match=message):
        compare(**settings)
