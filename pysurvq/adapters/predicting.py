"""From any supported fitted model to its predicted distribution."""

from typing import Any

from pysurvq._utils.wrappers import unwrap
from pysurvq.adapters import lifelines, scikit_survival
from pysurvq.adapters.common import comes_from
from pysurvq.distributions import Distribution


def as_distribution(model: Any, X: Any) -> Distribution:
    """Predict each row's distribution from a fitted model.

    The model is one of ours or anything else with `predict_distribution`, a lifelines regression
    model, a scikit-survival model that predicts curves, or a pipeline or search that ends in one
    of these. A distribution is returned as it is.
    """
    if isinstance(model, Distribution):
        return model
    model, X = unwrap(model, X)
    if comes_from(model, "lifelines"):
        return lifelines.distribution(model, X)
    if hasattr(model, "predict_distribution"):
        return model.predict_distribution(X)
    if comes_from(model, "sksurv"):
        return scikit_survival.distribution(model, X)
    raise TypeError(
        f"Cannot predict survival from a {type(model).__name__}. Pass a fitted model of pysurvq, "
        "rbridge, lifelines or scikit-survival, or a fitted pipeline or search that ends in one."
    )
