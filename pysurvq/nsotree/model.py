"""The NSOTree estimator."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from pysurvq._utils.arrays import Floats, Integers
from pysurvq._utils.checks import as_generator, check_count
from pysurvq.data.outcomes import as_outcome
from pysurvq.distributions import ProportionalHazards
from pysurvq.estimator import Cohort
from pysurvq.estimator.saving import SavableEstimator
from pysurvq.nonparametric.curves import StepCurve
from pysurvq.nsotree.batches import Rows
from pysurvq.nsotree.fitting import Search
from pysurvq.nsotree.pruning import Unfolding, without_unused
from pysurvq.nsotree.rules import NEW, TRAINING, coefficient_table, curve_table, rule_table
from pysurvq.nsotree.scaling import Scaling
from pysurvq.nsotree.settings import Settings
from pysurvq.nsotree.soft import SoftTree, agreement
from pysurvq.nsotree.strata import Strata, baselines
from pysurvq.nsotree.summaries import MAX_CURVE_DEPTH, NodeSummaries
from pysurvq.nsotree.text import tree_text
from pysurvq.nsotree.tree import Tree


class NSOTree(SavableEstimator):
    """An oblique survival tree, trained as a network on the Cox partial likelihood.

    By default the tree that `rules()` and `print` show is exactly the model that predicts.

    Args:
        depth: Layers of the network. No path has more than `depth * units` splits.
        units: Splits per layer.
        routing: "hard" predicts with the tree itself. "soft" predicts with the smooth network,
            which the tree then only approximates.
        leaves: "linear" gives each leaf a sparse Cox score, and "constant" one log hazard.
        penalty: How strongly weights are pulled to 0; about 1 is moderate. "auto" fits several
            strengths, with and without splits, and keeps the one that the data support.
        threshold: A fixed amount taken off every split's weights at each step.
        min_leaf: The fewest training rows that a leaf may hold.
        strata: The name or position of a column of `X` whose values each get a baseline hazard.
        ties: "efron" or "breslow", for the likelihood and the baseline hazard.
        learning_rate: Adam's rate at its peak.
        batch_size: Rows per step; by default all of them, up to 16,384.
        max_steps: By default 160, and more from 8,000 rows up.
        early_stopping: Hold out a fifth of the rows, and keep the step that fits them best.
        device: Where to train, such as "cuda". Prediction is always on the CPU.
        random_state: A seed, to make the fit reproducible.

    Attributes:
        depth_, n_leaves_: The size of the tree after pruning.
        penalty_: The strength that was used.
        sparsity_: The share of the network's split weights that are 0.
        agreement_: With soft routing, how the tree's log hazards compare with the predicted ones
            in training: `correlation`, `rank_correlation` and `mean_difference`. Otherwise None.
    """

    _every_level = True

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
        unpenalized: Any = None,
        missing: str = "error",
        weight_type: str | None = None,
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
        self.unpenalized = unpenalized
        self.missing = missing
        self.weight_type = weight_type
        self.ties = ties
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.max_steps = max_steps
        self.early_stopping = early_stopping
        self.device = device
        self.random_state = random_state

    @property
    def depth_(self) -> int:
        return int(self.tree_.depth[-1])

    @property
    def n_leaves_(self) -> int:
        return int(self.tree_.is_leaf.sum())

    def apply(self, X: Any) -> Integers:
        """(n,) each row's leaf, as numbered in `rules()`."""
        matrix = self._matrix(X)
        return self.tree_.follow(matrix)[0] + 1

    def predict_log_hazard(self, X: Any) -> Floats:
        """(n,) log hazards against the baseline. Without strata, `predict` gives the same."""
        return self._log_hazard(self._matrix(X))

    def rules(
        self, X: Any = None, y: Any = None, sample_weight: ArrayLike | None = None
    ) -> pd.DataFrame:
        """A row per node: its `condition`, its patients, and its `split` or its `log_hazard`.

        Counts, median survival and each split's log-rank test are of the training data, where the
        test is only descriptive, or of the new data in `X` and `y`.
        """
        summaries = self._summaries(X, y, sample_weight)
        data = TRAINING if X is None else NEW
        return rule_table(self.tree_, self.encoding_.columns, summaries, data)

    def coefficients(self) -> pd.DataFrame:
        """The rules as numbers: a row per node and term, which is capped at `low` and `high`.

        A leaf's terms sum to its log hazard. A split's sum is below 0 for its first child.
        """
        check_is_fitted(self)
        return coefficient_table(self.tree_, self.encoding_.columns)

    def branch_curves(
        self,
        X: Any = None,
        y: Any = None,
        sample_weight: ArrayLike | None = None,
        *,
        depth: int = 3,
    ) -> pd.DataFrame:
        """The Kaplan-Meier curve of each node down to `depth`, at 101 evenly spaced times."""
        if (depth := check_count(depth, "depth", 0)) > MAX_CURVE_DEPTH:
            raise ValueError(
                f"`depth` is {depth}, but curves go down to {MAX_CURVE_DEPTH} levels. "
                "Use rules() to read the deeper ones."
            )
        summaries = self._summaries(X, y, sample_weight)
        return curve_table(self.tree_, summaries, depth)

    def to_text(self, depth: int = 3) -> str:
        """The tree down to `depth`, as `print` shows it."""
        return tree_text(self.rules(), check_count(depth, "depth", 0), self.agreement_)

    def __str__(self) -> str:
        return f"{self!r}\n\n{self.to_text()}" if hasattr(self, "tree_") else repr(self)

    def _fit(self, cohort: Cohort) -> None:
        settings, rng = Settings.checked(self.get_params()), as_generator(self.random_state)
        matrix, outcome = cohort.matrix, cohort.outcome
        self.strata_ = Strata.learn(self.strata, self.encoding_, matrix)
        stratum = self.strata_(matrix)
        scaling = Scaling.learn(matrix, outcome.weight, skip=self.strata_.columns)
        search = Search(
            Rows(scaling(matrix), outcome, stratum, cohort.outcome.subject), settings, rng
        )
        best = search.best()
        self.penalty_, self.sparsity_ = best.strength, best.sparsity
        weights, scaling = without_unused(best.weights, scaling)
        unfolding = Unfolding(scaling, settings.leaves, settings.min_leaf)
        self.tree_ = unfolding.tree(weights, matrix, search.n_events, rng)
        leaf, log_hazard = self.tree_.follow(matrix)
        self.soft_tree_ = self.agreement_ = None
        if settings.routing == "soft":
            self.soft_tree_ = SoftTree(scaling, weights, settings.units, settings.leaves)
            hard, log_hazard = log_hazard, self.soft_tree_(matrix)
            self.agreement_ = agreement(log_hazard, hard)
        self.baselines_ = baselines(outcome, log_hazard, stratum, settings.ties)
        self.summaries_ = NodeSummaries.of(self.tree_, leaf, outcome, stratum)

    def _distribution(self, matrix: Floats) -> ProportionalHazards:
        stratum = self.strata_(matrix) if len(self.strata_.columns) else None
        return ProportionalHazards(self.baselines_, self._log_hazard(matrix), stratum)

    def _log_hazard(self, matrix: Floats) -> Floats:
        return self.soft_tree_(matrix) if self.soft_tree_ else self.tree_.follow(matrix)[1]

    def _summaries(self, X: Any, y: Any, sample_weight: ArrayLike | None) -> NodeSummaries:
        check_is_fitted(self)
        if X is None and y is None and sample_weight is None:
            return self.summaries_
        if X is None or y is None:
            raise ValueError("Give both `X` and `y` to describe new data, or neither for training.")
        matrix, outcome = self._matrix(X), as_outcome(y, sample_weight)
        if len(matrix) != len(outcome):
            raise ValueError(f"`X` has {len(matrix)} rows but `y` has {len(outcome)}.")
        kept = outcome.weight > 0
        # Comparing within a stratum needs no baseline, so a new stratum is as good as a known one.
        stratum = np.unique(self.strata_.labels(matrix[kept]), return_inverse=True)[1]
        leaf = self.tree_.follow(matrix)[0][kept]
        return NodeSummaries.of(self.tree_, leaf, outcome[kept], stratum)

    def _matrix(self, X: Any) -> Floats:
        check_is_fitted(self)
        return self.encoding_.transform(X, type(self).__name__)

    def _export(self) -> dict[str, Any]:
        return {
            "tree": asdict(self.tree_),
            "soft_tree": asdict(self.soft_tree_) if self.soft_tree_ else None,
            "strata": asdict(self.strata_),
            "baselines": [asdict(curve) for curve in self.baselines_],
            "summaries": asdict(self.summaries_),
            "penalty": self.penalty_,
            "sparsity": self.sparsity_,
            "agreement": self.agreement_,
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self.tree_, self.strata_ = Tree(**state["tree"]), Strata(**state["strata"])
        soft = state["soft_tree"]
        self.soft_tree_ = soft and SoftTree(**soft | {"scaling": Scaling(**soft["scaling"])})
        self.baselines_ = [StepCurve(**curve) for curve in state["baselines"]]
        self.summaries_ = NodeSummaries(**state["summaries"])
        self.penalty_, self.sparsity_ = state["penalty"], state["sparsity"]
        self.agreement_ = state["agreement"]
