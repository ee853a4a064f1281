"""The NSOTree estimator."""

from dataclasses import asdict
from typing import Any

import numpy as np

from pysurvq.checks import Floats, Integers, as_generator
from pysurvq.distributions import ProportionalHazards
from pysurvq.estimator import Cohort
from pysurvq.nonparametric import StepCurve
from pysurvq.nsotree.fitting import fit_weights
from pysurvq.nsotree.pruning import Unfolding
from pysurvq.nsotree.scaling import Scaling
from pysurvq.nsotree.strata import Strata, baselines
from pysurvq.nsotree.summaries import NodeSummaries
from pysurvq.nsotree.tree import Tree
from pysurvq.saving import SavableEstimator
from pysurvq.training import check_device
from sklearn.utils.validation import check_is_fitted


class NSOTree(SavableEstimator):
    """An oblique survival tree, trained as a network on the Cox partial likelihood."""

    def __init__(
        self,
        *,
        depth: int = 12,
        units: int = 1,
        routing: str = "hard",
        leaves: str = "linear",
        penalty: float | str = "auto",
        threshold: float = 0.0,
        min_leaf: int = 10,
        strata: str | int | None = None,
        ties: str = "efron",
        learning_rate: float = 0.05,
        batch_size: int | None = None,
        max_steps: int | None = None,
        early_stopping: bool = False,
        device: str = "cpu",
        random_state: Any = None,
    ) -> None:
        self.depth = depth
        self.units = units
        self.routing = routing
        self.leaves = leaves
        self.penalty = penalty
        self.threshold = threshold
        self.min_leaf = min_leaf
        self.strata = strata
        self.ties = ties
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.max_steps = max_steps
        self.early_stopping = early_stopping
        self.device = device
        self.random_state = random_state

    def apply(self, X: Any) -> Integers:
        """(n,) each row's leaf, as numbered in `rules()`."""
        check_is_fitted(self)
        return self.tree_.follow(self.encoding_.transform(X))[0] + 1

    def predict_log_hazard(self, X: Any) -> Floats:
        """(n,) log hazards against the baseline. Without strata, `predict` gives the same."""
        check_is_fitted(self)
        return self.tree_.follow(self.encoding_.transform(X))[1]

    def _fit(self, cohort: Cohort) -> None:
        matrix, outcome, rng = cohort.matrix, cohort.outcome, as_generator(self.random_state)
        self.strata_ = Strata.learn(self.strata, self.encoding_, matrix)
        stratum = self.strata_(matrix)
        matrix[:, self.strata_.columns] = 0
        scaling = Scaling.learn(matrix, outcome.weight)
        self.depth, self.units = int(self.depth), int(self.units)
        weights, self.penalty_ = fit_weights(
            scaling(matrix), outcome, stratum, cohort.subjects, self, rng, check_device(self.device)
        )
        weights[:, 1 : 1 + matrix.shape[1]] *= np.isfinite(scaling.spread)
        self.tree_ = Unfolding(self.leaves, self.min_leaf)(
            weights, scaling, matrix, outcome.event.sum(), rng
        )
        leaf, log_risk = self.tree_.follow(matrix)
        self.baselines_ = baselines(outcome, log_risk, stratum, self.ties)
        self.summaries_ = NodeSummaries.of(self.tree_, leaf, outcome, stratum)

    @property
    def depth_(self) -> int:
        return int(self.tree_.depth[-1])

    @property
    def n_leaves_(self) -> int:
        return int(self.tree_.is_leaf.sum())

    def _distribution(self, matrix: Floats) -> ProportionalHazards:
        stratum = self.strata_(matrix) if len(self.strata_.columns) else None
        return ProportionalHazards(self.baselines_, self.tree_.follow(matrix)[1], stratum)

    def _export(self) -> dict[str, Any]:
        return {
            "tree": asdict(self.tree_),
            "strata": asdict(self.strata_),
            "summaries": asdict(self.summaries_),
            "baselines": [asdict(curve) for curve in self.baselines_],
            "penalty": self.penalty_,
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self.tree_, self.strata_ = Tree(**state["tree"]), Strata(**state["strata"])
        self.summaries_ = NodeSummaries(**state["summaries"])
        self.baselines_ = [StepCurve(**curve) for curve in state["baselines"]]
        self.penalty_ = state["penalty"]
