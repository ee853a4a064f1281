import numpy as np
import pandas as pd
import pytest
from exponential_truth import Exponential, draw, exponential
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from pysurvq import metrics, surv, validate_models
from pysurvq.distributions import QuantileGrid

X, Y = draw(300, 0, tied=True)
MODELS = {"truth": exponential(X[:, 0]), "noisy": exponential(X[:, 0] + X[:, 1] / 2)}


def validate(models=MODELS, X=None, y=Y, **settings):
    return validate_models(models, X, y, **{"n_bootstrap": 50, "random_state": 0, **settings})


def widths(result):
    scores = result.scores[result.scores["model"] == "noisy"].set_index("metric")
    return (scores["upper"] - scores["lower"]).drop("crossing")


def test_the_tables_hold_the_public_scores():
    weight, predicted = np.exp(X[:, 1] / 3), MODELS["noisy"]
    result = validate(sample_weight=weight, horizon=2, time=1)
    row = result.summary().set_index("model").loc["noisy"]
    settings = {"sample_weight": weight, "horizon": 2}
    intervals = metrics.interval_coverage(Y, predicted, **settings)
    expected = {
        "pinball": metrics.pinball_loss(Y, predicted, **settings),
        "concordance": metrics.concordance(Y, predicted, sample_weight=weight),
        "uno": metrics.uno_concordance(Y, predicted, **settings),
        "antolini": metrics.antolini_concordance(Y, predicted, **settings),
        "ibs": metrics.integrated_brier_score(Y, predicted, **settings),
        "brier": metrics.brier_score(Y, predicted, 1, sample_weight=weight)[0],
        "coverage_80": intervals["coverage"][1],
    }
    assert row[list(expected)].to_dict() == pytest.approx(expected)
    levels = metrics.quantile_calibration(Y, predicted, **settings)
    assert_allclose(result.levels.query("model == 'noisy'")[levels.columns], levels)
    assert_allclose(result.intervals.query("model == 'noisy'")[intervals.columns], intervals)


def test_models_are_ranked_above_the_kaplan_meier_floor():
    result = validate(dict(reversed(MODELS.items())))
    summary = result.summary()
    assert list(summary["model"]) == ["truth", "noisy", "Kaplan-Meier"]
    assert_allclose(summary.iloc[2][["concordance", "observed_expected"]].astype(float), [0.5, 1])
    gaps = result.gaps()
    assert_allclose(gaps["estimate"], summary["pinball"][1:] - summary["pinball"][0])
    assert ((gaps["lower"] < gaps["estimate"]) & (gaps["estimate"] < gaps["upper"])).all()
    assert "minus that of truth" in str(result)


def test_a_model_may_take_the_place_of_the_floor():
    result = validate({"Kaplan-Meier": MODELS["truth"]})
    assert result.gaps().empty
    assert str(result).count("Kaplan-Meier") == 1


def test_differences_are_paired():
    result = validate({"one": MODELS["truth"], "same": MODELS["truth"]})
    paired = result.differences.query("reference == 'same'")
    assert len(paired) == 7
    assert (paired[["estimate", "lower", "upper"]] == 0).all(axis=None)


def test_intervals_cover_the_scores_of_the_population():
    def run(n, seed, n_bootstrap):
        X, y = draw(n, seed)
        models = {"truth": exponential(X[:, 0]), "noisy": exponential(X[:, 0] + X[:, 1] / 2)}
        settings = {"horizon": 1.5, "time": 1, "confidence": 0.9, "random_state": seed}
        result = validate(models, y=y, n_bootstrap=n_bootstrap, thresholds=0.5, **settings)
        scores = result.scores.query("model == 'noisy' and metric != 'crossing'")
        return pd.concat([scores, result.differences.query("reference == 'noisy'")])

    population = run(50_000, 0, 0)["estimate"]
    studies = (run(250, seed, 125) for seed in range(1, 101))
    covered = np.mean([population.between(each["lower"], each["upper"]) for each in studies], 0)
    assert covered.min() >= 0.8
    assert 0.86 <= covered.mean() <= 0.94


def test_copies_of_a_subject_add_no_precision_when_grouped():
    rows = np.tile(np.arange(len(Y)), 4)
    copies = {name: each[rows] for name, each in MODELS.items()}
    assert_allclose(widths(validate(copies, y=Y[rows], groups=rows)), widths(validate()))
    assert (widths(validate(copies, y=Y[rows])) < 0.8 * widths(validate())).all()


def test_a_weight_of_zero_drops_the_row_before_prediction():
    model, kept = {"model": Exponential().fit(X, Y)}, X[:, 1] < 1
    weighted = validate(model, np.where(kept[:, None], X, np.nan), sample_weight=kept)
    dropped = validate(model, X[kept], Y[kept])
    for name, table in weighted.tables().items():
        assert_frame_equal(table, dropped.tables()[name])


def test_each_model_can_have_its_own_covariates():
    model = Exponential().fit(X[:, :1], Y)
    models = dict.fromkeys(["columns", "matrix"], model)
    frame = pd.DataFrame({"noise": X[:, 1], "signal": X[:, 0]})
    result = validate(models, frame, covariates={"columns": ["signal"], "matrix": X[:, :1]})
    assert_allclose(
        result.summary()["pinball"][:2],
        metrics.pinball_loss(Y, model.predict_distribution(X[:, :1])),
    )


def test_failures_are_listed_and_the_rest_is_kept():
    broken = {"unfitted": Exponential(), "earlier": RuntimeError("crq crashed.")}
    broken |= {"short": MODELS["truth"][:5], "nan": exponential(np.full(len(Y), np.nan))}
    with pytest.warns(UserWarning, match="failed"):
        result = validate({**broken, **MODELS}, X)
    assert list(result.failures["model"]) == list(broken)
    assert "earlier: crq crashed." in str(result)
    assert_frame_equal(result.scores, validate().scores)
    assert result.summary()["pinball"].isna().tolist() == [False] * 3 + [True] * 4
    with pytest.raises(ValueError, match=r"No model could be scored.*crq crashed"):
        validate(broken, X)


def test_times_past_follow_up_are_reported_and_the_rest_is_kept():
    models = {**MODELS, "short": exponential(X[:, 0], end=1.0)}
    with pytest.warns(UserWarning, match="follow-up of model 'short' ends") as caught:
        result = validate(models, horizon=2, time=1.5)
    summary = result.summary().set_index("model")
    assert (result.horizon, len(caught)) == (1, 2)
    assert result.notes[:2] == [str(warning.message) for warning in caught]
    assert summary["pinball"].notna().all()
    assert list(summary.index[summary["brier"].isna()]) == ["short"]
    assert "short" not in set(result.calibration["model"])
    with pytest.warns(UserWarning, match="the scored data ends at"):
        assert validate(time=50).calibration.empty


@pytest.mark.parametrize("unit", [1 / 12, 365])
def test_times_in_another_unit_are_questioned(unit):
    model = Exponential().fit(X / 4, Y)
    with pytest.warns(UserWarning, match="in the unit that 'model' was fitted in"):
        validate(model, X / 4, surv(unit * Y["time"], Y["event"]))
    short = surv(np.minimum(Y["time"], 0.25), Y["event"] & (Y["time"] <= 0.25))
    assert not validate(model, X / 4, short).notes


def test_a_horizon_that_few_are_followed_to_is_noted():
    y = surv(np.arange(1, 301), np.arange(300) % 10 == 0)
    models = {"long": exponential(X[:, 0] - 6, end=500.0)}
    assert not validate(models, y=y, horizon=270, time=50).notes
    assert "Only 2 row(s) are followed to time 299" in validate(models, y=y, horizon=299).notes[0]


def test_quantiles_not_reached_and_not_estimated_are_counted_apart():
    class GivesUp(QuantileGrid):
        def estimated(self, taus):
            return taus < 0.8

    short = exponential(X[:, 0], end=2.0)
    result = validate({"peer": GivesUp(short.levels, short.values, 2.0)}, taus=[0.9, 0.5])
    n_late = (np.log(2) / np.exp(X[:, 0]) > 2).sum()
    counts = result.levels[["not_reached", "not_estimated"]][:2]
    assert counts.to_numpy().tolist() == [[n_late, 0], [0, 300]]
    assert result.summary().set_index("model").loc["peer", "not_estimated"] == 0.5


@pytest.mark.parametrize("event", [0, 1])
def test_no_events_and_no_censoring_both_get_scores(event):
    models = {"truth": exponential(X[:, 0], end=3.0)}
    result = validate(models, y=surv(Y["time"], np.full(len(Y), event)))
    assert result.summary()[["pinball", "ibs"]].notna().all(axis=None)
    assert result.summary()["concordance"].notna().all() == event
    assert ("no events" in str(result)) != event


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"X": X[:5]}, "`X` has 5 rows"),
        ({"covariates": {"other": X}}, "'other', which is not one of `models`"),
        ({"X": X, "covariates": {"truth": ["age"]}}, "'age', which is not a column"),
        ({"confidence": 95}, "`confidence`"),
        ({"horizon": 0}, "`horizon`"),
        ({"n_jobs": 0}, "`n_jobs`"),
        ({"y": Y[:0]}, "no rows"),
    ],
)
def test_bad_arguments_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        validate(**settings)
