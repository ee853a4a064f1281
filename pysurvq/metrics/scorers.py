"""Our scores in the form that scikit-learn's searches and cross-validation take."""

from collections.abc import Callable
from dataclasses import dataclass
from inspect import signature
from typing import Any

from numpy.typing import ArrayLike

from pysurvq._utils.checks import check_choice
from pysurvq._utils.wrappers import unwrap
from pysurvq.metrics.brier import brier_score, integrated_brier_score
from pysurvq.metrics.quantiles import pinball_loss
from pysurvq.metrics.ranking import antolini_concordance, concordance, uno_concordance


def _brier(y: Any, distribution: Any, *, time: float, sample_weight: ArrayLike | None) -> float:
    return brier_score(y, distribution, time, sample_weight=sample_weight).item()


_SCORES: dict[str, tuple[Callable[..., float], int]] = {
    "pinball": (pinball_loss, -1),
    "ibs": (integrated_brier_score, -1),
    "brier": (_brier, -1),
    "concordance": (concordance, 1),
    "uno": (uno_concordance, 1),
    "antolini": (antolini_concordance, 1),
}


@dataclass(frozen=True)
class Scorer:
    name: str
    settings: dict[str, Any]

    def __call__(
        self, estimator: Any, X: Any, y: Any, sample_weight: ArrayLike | None = None
    ) -> float:
        model, X = unwrap(estimator, X)
        if not hasattr(model, "predict_distribution"):
            raise TypeError(
                f"{type(model).__name__} has no `predict_distribution`. To search over the "
                "settings of another library's model, use pysurvq.tune."
            )
        score, sign = _SCORES[self.name]
        distribution = model.predict_distribution(X)
        return sign * score(y, distribution, sample_weight=sample_weight, **self.settings)


def scorer(name: str = "pinball", **settings: Any) -> Scorer:
    """A value for scikit-learn's `scoring`. Higher is better, so the losses are negated.

    `name` is "pinball", "ibs", "brier", "concordance", "uno" or "antolini". `settings` go to the
    score, such as `horizon` or `taus`; "brier" needs a `time`.
    """
    check_choice(name, "name", _SCORES)
    # A search would turn a mistyped setting into NaN scores, and only after all its fits.
    try:
        signature(_SCORES[name][0]).bind(None, None, sample_weight=None, **settings)
    except TypeError as error:
        raise TypeError(f'The scorer "{name}" cannot be set up so: {error}.') from None
    return Scorer(name, settings)
