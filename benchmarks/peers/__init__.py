"""The methods that ours are measured against, each as an estimator that gives a distribution."""

from collections.abc import Callable
from functools import partial

from benchmarks.peers.boosting import BoostedCox
from benchmarks.peers.cox_networks import CoxNetwork
from benchmarks.peers.in_r import PenalisedCox, RForest, Survreg
from benchmarks.peers.trees import SksurvTrees
from pysurvq.estimator import SurvivalEstimator
from rbridge import CRQ, CoxPH

PEERS: dict[str, Callable[[], SurvivalEstimator]] = {
    "coxph": CoxPH,
    "ridge": partial(PenalisedCox, "glmnet", 0.0),
    "gam": partial(PenalisedCox, "gam"),
    "survreg": Survreg,
    "crq": partial(CRQ, timeout=120),
    "grf": partial(RForest, "grf"),
    "rfsrc": partial(RForest, "rfsrc"),
    "sksurv-tree": partial(SksurvTrees, forest=False),
    "sksurv-forest": partial(SksurvTrees, forest=True),
    "xgboost": BoostedCox,
    "deepsurv": partial(CoxNetwork, "CoxPH"),
    "coxcc": partial(CoxNetwork, "CoxCC"),
}
# Peers for one kind of data, which only their own suite runs.
SPECIALISTS: dict[str, Callable[[], SurvivalEstimator]] = {
    "lasso": partial(PenalisedCox, "glmnet", 1.0),
    "logrank-tree": partial(SksurvTrees, forest=False, max_leaves=6),
}
PEER_NAMES = {*PEERS, *SPECIALISTS, "csc", "fine-gray", "mice-coxph", "kaplan-meier"}
