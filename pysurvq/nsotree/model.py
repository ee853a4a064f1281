"""The NSOTree estimator."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from pysurvq._utils.arrays import Floats, Integers
from pysurvq._utils.checks import as_generator
from pysurvq.data.outcomes import Kind
from pysurvq.distributions import OLD_FILE, ProportionalHazards
from pysurvq.estimator import Cohort
from pysurvq.estimator.entry import adequate_start
from pysurvq.estimator.saving import SavableEstimator
from pysurvq.nsotree import describing, state
from pysurvq.nsotree.fitting import fit_tree, training_rows
from pysurvq.nsotree.rules import coefficient_table, curve_table
from pysurvq.nsotree.scaling import single
from pysurvq.nsotree.settings import Settings
from pysurvq.nsotree.soft import agreement
from pysurvq.nsotree.strata import Strata, as_list, baselines
from pysurvq.nsotree.summaries import Extent, round_times
from pysurvq.nsotree.uncertainty import TreeError


class NSOTree(SavableEstimator):
    """An oblique survival tree, trained as a whole on the Cox partial likelihood.

    Each split compares a short sum of covariates with a cut, and each leaf holds a sparse Cox
    score. The tree that `print` and `rules` show is exactly the model that predicts.

    By default the tree is grown a split at a time, with nothing random. A number for `penalty`,
    or a change to any setting that is marked "gradient descent", asks for the training of the
    NSOTree paper instead, which starts from random splits.

    Parameters
    ----------
    depth : int, default 12
        The most splits on any path. With gradient descent, the layers of the network.
    units : int, default 1
        Gradient descent: the splits in each layer.
    routing : {"hard", "soft"}, default "hard"
        Gradient descent: "soft" predicts with the smooth network, which the tree then only
        approximates.
    leaves : {"linear", "constant"}, default "linear"
        "linear" gives each leaf a sparse Cox score. "constant" gives it one log hazard, so that
        the leaves are risk groups.
    max_leaves : int, optional
        The most leaves. By default the data decide.
    max_terms : int, optional
        The most variables in one split. By default 3 for risk groups, and otherwise no limit.
    penalty : "auto" or float, default "auto"
        How strongly weights are pulled to 0. "auto" lets the data decide. For a number, which
        means gradient descent, about 1 is moderate.
    threshold : float, default 0
        Gradient descent: a fixed amount taken off every split's weights at each step.
    min_leaf : int, default 10
        The fewest training patients that a leaf may hold.
    strata : str, int or list of them, optional
        Names or positions of columns of `X`. Each combination of their values gets its own
        baseline hazard.
    unpenalized : list of str or int, optional
        Variables that are in every leaf's score and are not shrunk, such as a trial's arm.
    missing : {"error", "impute"}, default "error"
        Whether a missing covariate is refused, or predicted from the other covariates.
    weight_type : {"frequency", "sampling"}, optional
        What `sample_weight` holds. By default whole numbers are counts of patients.
    ties : {"efron", "breslow"}, default "efron"
        How the likelihood and the baseline hazard treat tied events.
    learning_rate : float, default 0.05
        Gradient descent: Adam's rate at its peak.
    batch_size : int, optional
        Gradient descent: the rows in each step. By default all of them, up to 16,384.
    max_steps : int, optional
        The most steps in each of Newton's searches. With gradient descent it is the number of
        steps: by default 160, and more from 8,000 rows up.
    early_stopping : bool, default False
        Gradient descent: hold out a fifth of the subjects, and keep the step that fits them best.
    device : str, default "cpu"
        Gradient descent: where to train, such as "cuda". Prediction is always on the CPU.
    random_state : int, numpy.random.Generator or None
        A seed for gradient descent. The default tree does not depend on it.

    Attributes
    ----------
    depth_ : int
        The most splits on any path of the fitted tree.
    n_leaves_ : int
        The number of leaves.
    penalty_ : float
        The strength that was used. For a grown tree it is the number of standard errors that a
        covariate needs to enter the score.
    sparsity_ : float
        The share of the split weights of a network of `depth` layers that are 0.
    agreement_ : dict or None
        With soft routing, how the tree's log hazards compare with the predicted ones in training:
        `correlation`, `rank_correlation` and `mean_difference`.
    causes_ : list
        The labels of competing causes. Each has its own tree in `cause_models_`, and that tree
        has the attributes above.

    References
    ----------
    Sun and Qiu, NSOTree: Neural Survival Oblique Tree, arXiv:2309.13825.

    Examples
    --------
    >>> import pysurvq as sq
    >>> drawn = sq.simulate.cohort("linear_hazard", 500, random_state=0)
    >>> groups = sq.NSOTree(leaves="constant", max_leaves=4).fit(drawn.X, drawn.y)
    >>> groups.n_leaves_
    4
    """

    _every_level = True
    _takes = (Kind.ENTRY, Kind.CAUSES)

    def __init__(
        self,
        *,
        depth: int = 12,
        units: int = 1,
        routing: str = "hard",
        leaves: str = "linear",
        max_leaves: int | None = None,
        max_terms: int | None = None,
        penalty: float | str = "auto",
        threshold: float = 0.0,
        min_leaf: int = 10,
        strata: str | int | Sequence[str | int] | None = None,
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
        self.max_leaves = max_leaves
        self.max_terms = max_terms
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
        """The most splits on any path of the fitted tree."""
        return int(self.tree_.depth[-1])

    @property
    def n_leaves_(self) -> int:
        """The number of leaves of the fitted tree."""
        return int(self.tree_.is_leaf.sum())

    def apply(self, X: Any, *, cause: Any = None) -> Integers:
        """Find each row's leaf.

        Parameters
        ----------
        X : data frame or (n, p) array
            The covariates.
        cause : optional
            With competing risks, the cause whose tree to follow.

        Returns
        -------
        (n,) array of int
            The leaves, as numbered in `rules`.
        """
        return self._of_cause(cause).tree_.follow(self._matrix(X))[0] + 1

    def predict_log_hazard(self, X: Any, *, cause: Any = None) -> Floats:
        """Predict each row's score.

        Parameters
        ----------
        X : data frame or (n, p) array
            The covariates.
        cause : optional
            With competing risks, the cause whose hazard is meant.

        Returns
        -------
        (n,) array
            Log hazards against the baseline. Without strata or causes, `predict` gives the same.
        """
        return self._of_cause(cause)._follow(self._matrix(X))[1]

    def rules(
        self,
        X: Any = None,
        y: Any = None,
        sample_weight: ArrayLike | None = None,
        groups: Any = None,
        *,
        cause: Any = None,
    ) -> pd.DataFrame:
        """List the nodes, with their conditions, their patients and their splits or scores.

        Parameters
        ----------
        X : data frame or (n, p) array, optional
            New rows to describe in place of the training rows, whose tests are only descriptive.
        y : structured array, optional
            Their outcomes, from `pysurvq.surv`.
        sample_weight : (n,) array-like, optional
            Their weights.
        groups : (n,) array-like, optional
            Labels that the rows of one subject share.
        cause : optional
            With competing risks, one cause. By default every cause's tree is listed.

        Returns
        -------
        DataFrame
            A row per node, with the columns of docs/nsotree.md. With competing risks a first
            column gives the `cause`.
        """
        data = X, y, sample_weight, groups
        return describing.table_by_cause(
            self, cause, lambda label: describing.report_of(self, *data, cause=label).rules
        )

    def coefficients(self, *, cause: Any = None) -> pd.DataFrame:
        """Give the rules as numbers.

        A leaf's terms sum to its log hazard. A split's sum is below 0 for its first child.

        Parameters
        ----------
        cause : optional
            With competing risks, one cause. By default every cause's tree is listed.

        Returns
        -------
        DataFrame
            A row per `node` and `term`, with the node's `role`, the `coefficient`, and the values
            `low` and `high` at which the term is capped.
        """

        def table(label: Any) -> pd.DataFrame:
            return coefficient_table(self._of_cause(label).tree_, self.encoding_.columns)

        return describing.table_by_cause(self, cause, table)

    def branch_curves(
        self,
        X: Any = None,
        y: Any = None,
        sample_weight: ArrayLike | None = None,
        *,
        depth: int = 3,
        cause: Any = None,
    ) -> pd.DataFrame:
        """Give the observed curve of each of the top nodes.

        Parameters
        ----------
        X : data frame or (n, p) array, optional
            New rows to describe in place of the training rows.
        y : structured array, optional
            Their outcomes, from `pysurvq.surv`.
        sample_weight : (n,) array-like, optional
            Their weights.
        depth : int, default 3
            The deepest level of nodes, up to 5.
        cause : optional
            With competing risks, the cause whose tree is meant.

        Returns
        -------
        DataFrame
            For each `node`, Kaplan-Meier's `survival` at up to about 100 values of `time`. With
            competing risks it has Aalen and Johansen's `incidence` instead.
        """
        report = describing.report_of(self, X, y, sample_weight, cause=cause)
        depth = describing.check_curve_depth(depth, least=0)
        return curve_table(report.tree, report.summaries, depth, has_causes=bool(self.causes_))

    def to_text(
        self, depth: int | None = None, *, times: ArrayLike | None = None, cause: Any = None
    ) -> str:
        """Write the tree as `print` shows it, with a table from score to survival.

        Parameters
        ----------
        depth : int, optional
            How many levels to show. By default all, or 3 if there are more than 16 leaves.
        times : array-like, optional
            The times of the table. By default a few round ones.
        cause : optional
            With competing risks, one cause. By default every cause's tree is shown.

        Returns
        -------
        str
            The text.
        """
        return self._text(depth, times, cause)

    def __str__(self) -> str:
        return f"{self!r}\n\n{self.to_text()}" if hasattr(self, "encoding_") else repr(self)

    def _fit(self, cohort: Cohort) -> None:
        self._fit_cause(cohort, None)

    def _fit_cause(self, cohort: Cohort, cause: Any) -> None:
        settings, rng = Settings.checked(self.get_params()), as_generator(self.random_state)
        canonical = cohort.canonical()
        matrix = canonical.matrix
        outcome = canonical.outcome if cause is None else canonical.outcome.of_cause(cause)
        self.strata_ = Strata.learn(self.strata, self.encoding_, matrix)
        self.strata_.check_sizes(outcome.count.sum())
        stratum = self.strata_(matrix)
        rows = training_rows(
            matrix,
            outcome,
            stratum,
            self.encoding_,
            settings,
            skip=self.strata_.columns,
            unpenalized=self.encoding_.columns_of(self.unpenalized),
        )
        fitted = fit_tree(rows, matrix, settings, rng)
        self.tree_, self.soft_tree_ = fitted.tree, fitted.soft_tree
        self.penalty_, self.sparsity_ = fitted.penalty, fitted.sparsity
        leaf, log_hazard = self._follow(matrix)
        self.agreement_ = None
        if self.soft_tree_:
            self.agreement_ = agreement(log_hazard, self.tree_.follow(matrix)[1])
        self.baselines_ = baselines(outcome, log_hazard, stratum, settings.ties)
        by_leaf = settings.leaves == "constant" and not self.soft_tree_
        self.uncertainty_: TreeError | None = TreeError.estimate(
            rows, fitted, leaf, log_hazard, by_leaf=by_leaf
        )
        self.extent_: Extent | None = Extent.of(self.tree_, matrix, log_hazard, outcome)
        times = round_times(self.start_time_, self.max_time_)
        # Users count the rows that they gave, also where the fit joined some.
        is_joined = len(matrix) != len(cohort.matrix)
        described = describing.as_patients(cohort) if is_joined else canonical
        summaries = describing.summarise(self, described, cause, times)
        self.summaries_ = replace(summaries, survival=single(summaries.survival))

    def _strata(self) -> list[Any]:
        return as_list(self.strata)

    def _start_time(self, cohort: Cohort) -> float:
        """Every stratum needs an adequate risk set of its own."""
        outcome = cohort.outcome
        if outcome.entry is None:
            return 0.0
        stratum = Strata.learn(self.strata, self.encoding_, cohort.matrix)(cohort.matrix)
        members = pd.Series(stratum).groupby(stratum).indices.values()
        return max(adequate_start(outcome[rows]) for rows in members)

    def _distribution(self, matrix: Floats) -> ProportionalHazards:
        stratum = self.strata_(matrix) if self.strata_.variables else None
        leaf, log_hazard = self._follow(matrix)
        estimate = ProportionalHazards(self.baselines_, log_hazard, stratum)
        posterior = self.uncertainty_ and self.uncertainty_.posterior(estimate, matrix, leaf)
        return replace(estimate, posterior=posterior or OLD_FILE)

    def _follow(self, matrix: Floats) -> tuple[Integers, Floats]:
        leaf, log_hazard = self.tree_.follow(matrix)
        return leaf, self.soft_tree_(matrix) if self.soft_tree_ else log_hazard

    def _matrix(self, X: Any) -> Floats:
        return self.encoding_.transform(X, type(self).__name__)

    def _text(self, depth: Any, times: Any, cause: Any, strata: Sequence[str] = ()) -> str:
        """R gives the labels of its `strata`, which the model only knows as codes from 1."""
        return describing.as_text(self, depth, times, cause, strata)

    def _export(self) -> dict[str, Any]:
        return state.export(self)

    def _restore(self, saved: dict[str, Any]) -> None:
        state.restore(self, saved)
