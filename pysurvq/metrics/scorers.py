"""Our scores in the form that scikit-learn's searches and cross-validation take."""

from collections.abc import Callable
from dataclasses import dataclass
from inspect import signature
from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn.utils.metadata_routing import MetadataRequest

from pysurvq._utils.checks import check_choice
from pysurvq._utils.wrappers import unwrap
from pysurvq.metrics.antolini import antolini_concordance
from pysurvq.metrics.brier import brier_score, integrated_brier_score
from pysurvq.metrics.quantiles import pinball_loss
from pysurvq.metrics.ranking import auc, concordance, uno_concordance


def _brier(
    y: Any, distribution: Any, *, time: float, sample_weight: ArrayLike | None, cause: Any = None
) -> float:
    return brier_score(y, distribution, time, sample_weight=sample_weight, cause=cause).item()


_SCORES: dict[str, tuple[Callable[..., float], int]] = {
    "pinball": (pinball_loss, -1),
    "ibs": (integrated_brier_score, -1),
    "brier": (_brier, -1),
    "concordance": (concordance, 1),
    "uno": (uno_concordance, 1),
    "antolini": (antolini_concordance, 1),
    "auc": (auc, 1),
}


@dataclass
class Scorer:
    """A score as scikit-learn calls it. Unlike its own, this one asks for weights unprompted."""

    name: str
    settings: dict[str, Any]
    weight_request: bool | str | None = True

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

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """Under metadata routing: whether to take weights, or the name that they are passed by."""
        self.weight_request = sample_weight
        return self

    def get_metadata_routing(self) -> MetadataRequest:
        request = MetadataRequest(owner=type(self).__name__)
        request.score.add_request(param="sample_weight", alias=self.weight_request)
        return request

    def _accept_sample_weight(self) -> bool:
        """Without metadata routing, a search asks this of each scorer in a dict."""
        return True


def scorer(name: str = "pinball", **settings: Any) -> Scorer:
    """Make a value for scikit-learn's `scoring`. Higher is better, so losses are negated.

    Parameters
    ----------
    name : {"pinball", "ibs", "brier", "concordance", "uno", "antolini", "auc"}
        The score.
    **settings
        Its arguments, such as `horizon`, `taus` or `cause`. "brier" and "auc" need a `time`.

    Returns
    -------
    callable
        A scorer, which takes the weights that a search or a cross-validation passes on.
    """
    check_choice(name, "name", _SCORES)
    # A search would turn a mistyped setting into NaN scores, and only after all its fits.
    try:
        signature(_SCORES[name][0]).bind(None, None, sample_weight=None, **settings)
    except TypeError as error:
        raise TypeError(f'The scorer "{name}" cannot be set up so: {error}.') from None
    return Scorer(name, settings)
