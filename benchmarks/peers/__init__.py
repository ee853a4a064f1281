"""The methods that ours are measured against, each as an estimator that gives a distribution."""

from collections.abc import Callable
from functools import partial

from benchmarks.peers.cox_networks import CoxNetwork
from benchmarks.peers.in_r import RForest, Survreg
from benchmarks.peers.trees import SksurvTrees
from pysurvq.estimator import SurvivalEstimator
from rbridge import CRQ, CoxPH

PEERS: dict[str, Callable[[], SurvivalEstimator]] = {
    "coxph": CoxPH,
    "survreg": Survreg,
    "crq": partial(CRQ, timeout=120),
    "grf": partial(RForest, "grf"),
    "rfsrc": partial(RForest, "rfsrc"),
    "sksurv-tree": partial(SksurvTrees, forest=False),
    "sksurv-forest": partial(SksurvTrees, forest=True),
    "deepsurv": partial(CoxNetwork, "CoxPH"),
    "coxcc": partial(CoxNetwork, "CoxCC"),
}
