"""The three ways from training rows to a tree: growth, risk groups and gradient descent."""

from dataclasses import dataclass, replace

import numpy as np

from pysurvq._utils.arrays import Floats, Integers
from pysurvq.data.covariates import Encoding
from pysurvq.data.outcomes import Outcome
from pysurvq.nonparametric.partial_likelihood import PartialLikelihood
from pysurvq.nsotree.descent import Descent
from pysurvq.nsotree.groups import GroupSearch, Node
from pysurvq.nsotree.growth import MANY_EVENTS, grow
from pysurvq.nsotree.lasso import NO_RIDGE, Lasso
from pysurvq.nsotree.network import connections
from pysurvq.nsotree.pruning import Unfolding
from pysurvq.nsotree.rows import ScaledColumns, ScaledRows, effective_patients
from pysurvq.nsotree.scaling import DIGITS, Scaling, input_stops, round_to
from pysurvq.nsotree.settings import Settings
from pysurvq.nsotree.soft import SoftTree
from pysurvq.nsotree.sparse import SparseNetwork
from pysurvq.nsotree.tree import Tree, tidy

# A risk group's log hazard is held to its smoothed rate with the weight of this many events.
GROUP_RIDGE = 5.0
# The splits of the score that steadies risk groups. More add time, and little to a few groups.
_SMOOTH_DEPTH = 6


@dataclass(frozen=True, eq=False)
class Fitted:
    tree: Tree
    network: SparseNetwork  # the smooth score; its free weights are those that were estimated
    penalty: float
    sparsity: float
    soft_tree: SoftTree | None = None


def training_rows(
    matrix: Floats,
    outcome: Outcome,
    stratum: Integers,
    encoding: Encoding,
    settings: Settings,
    *,
    skip: Integers,
    unpenalized: Integers,
) -> ScaledRows:
    """Scale the columns that are not in `skip`, and weight the rows by their evidence."""
    patients = effective_patients(outcome)
    digits = 1 if settings.makes_groups else DIGITS
    scaling = Scaling.learn(matrix, patients, input_stops(encoding, skip), digits)
    relative = replace(outcome, weight=outcome.weight / outcome.weight.max())
    null = PartialLikelihood(relative, stratum, ties="breslow")(np.zeros(len(outcome)))
    scaling = scaling.oriented(matrix, null.residual)
    inputs = ScaledColumns.of(scaling, encoding, unpenalized)
    rows = ScaledRows(scaling(matrix), inputs, outcome, stratum, patients, settings.ties)
    return rows.weighted_by_evidence()


def fit_tree(
    rows: ScaledRows, matrix: Floats, settings: Settings, rng: np.random.Generator
) -> Fitted:
    if settings.descent:
        return _by_descent(rows, matrix, settings, rng)
    if settings.makes_groups:
        return _risk_groups(rows, matrix, settings)
    grown = grow(rows, settings, settings.depth)
    tree = _unfold(grown.network.weights, rows, matrix, settings)
    sparsity = _sparsity(grown.network.weights[:-1], rows, settings)
    return Fitted(tree, grown.network, grown.threshold, sparsity)


def _by_descent(
    rows: ScaledRows, matrix: Floats, settings: Settings, rng: np.random.Generator
) -> Fitted:
    best = Descent(rows, settings, rng).best()
    estimated = best.weights != 0
    estimated[:-1] = False  # too many to keep a covariance of
    network, soft_tree = SparseNetwork(best.weights, estimated), None
    if settings.routing == "soft":
        used, smaller = network.without_unused()
        soft_tree = SoftTree(
            rows.inputs.scaling[used], smaller.weights, settings.units, settings.leaves
        )
    sparsity = _sparsity(best.weights[:-1], rows, settings)
    tree = _unfold(best.weights, rows, matrix, settings)
    return Fitted(tree, network, best.strength, sparsity, soft_tree)


def _unfold(weights: Floats, rows: ScaledRows, matrix: Floats, settings: Settings) -> Tree:
    used, network = SparseNetwork(weights, weights != 0).without_unused()
    kept = rows.thinned[1]
    unfolding = Unfolding(rows.inputs.scaling[used], settings.leaves, settings.min_leaf)
    patients = rows.thinned[0].patients
    # A large cohort could support hundreds of leaves that hardly differ.
    evidence = min(rows.n_events, MANY_EVENTS * (rows.n_events / MANY_EVENTS) ** 0.25)
    return unfolding.tree(network.weights, matrix[kept], patients, evidence)


def _sparsity(splits: Floats, rows: ScaledRows, settings: Settings) -> float:
    mask = connections(len(rows.inputs), settings.depth, settings.units, settings.leaves)
    return float(max(0, 1 - np.count_nonzero(splits[:, 1:]) / max(1, mask[:-1, 1:].sum())))


def _risk_groups(rows: ScaledRows, matrix: Floats, settings: Settings) -> Fitted:
    """Terms that are not to be shrunk stay out of the splits, and every leaf's score has them."""
    unlimited = replace(settings, max_leaves=None, max_terms=None)
    smooth = grow(rows, unlimited, _SMOOTH_DEPTH)
    inputs, (sample, kept) = rows.inputs, rows.thinned
    shared = np.flatnonzero(~inputs.is_penalized)
    likeliest = inputs.variable[smooth.likeliest]
    asked = np.flatnonzero(np.isin(inputs.variable, likeliest) & inputs.is_penalized)
    x, root = inputs.scaling[asked].capped(matrix), Node()
    if len(asked) and settings.depth:
        score = smooth.network.score(sample.scaled)
        offset = sample.scaled[:, shared] @ smooth.network.weights[-1, 1 + shared]
        root = GroupSearch(sample.with_inputs(asked), x[kept], score, offset, settings).tree()
    nodes = [root]
    for node in nodes:
        nodes += node.children
    forms = np.zeros((len(nodes), 1 + len(inputs)))
    left = np.array([nodes.index(node.children[0]) if node.question else 0 for node in nodes])
    for form, node in zip(forms, nodes, strict=True):
        if node.question:
            form[np.r_[0, 1 + asked]] = node.question.form()
    members = dict(root.walk(x, np.arange(len(x))))
    leaves = [(node.log_hazard, members[node]) for node in nodes if not node.question]
    forms[np.ix_(left == 0, np.r_[0, 1 + shared])] = _group_scores(rows, leaves, shared)
    tree = Tree.of(inputs.scaling, forms, left)
    return Fitted(
        tree, smooth.network, smooth.threshold, _sparsity(forms[left > 0], rows, settings)
    )


def _group_scores(
    rows: ScaledRows, leaves: list[tuple[float, Integers]], shared: Integers
) -> Floats:
    """Each leaf's constant and slopes, from one Cox model of the leaves and the shared terms."""
    start, marks = (
        np.array([value for value, _ in leaves]),
        np.zeros((len(rows.scaled), len(leaves))),
    )
    for leaf, (_, members) in enumerate(leaves):
        marks[members, leaf] = 1
    ridge = np.repeat([GROUP_RIDGE, NO_RIDGE], [len(leaves), len(shared)])
    design = np.hstack([marks, rows.scaled[:, shared]])
    lasso = Lasso(rows.likelihood, design, ridge, np.zeros(len(ridge), bool), offset=marks @ start)
    change, slopes = np.split(lasso.fit(0).coefficients, [len(leaves)])
    scaling = rows.inputs.scaling[shared]
    slopes = round_to(slopes / scaling.spread, slopes / scaling.spread)
    constants = start + change - np.average(marks @ (start + change), weights=rows.patients)
    constants = tidy(constants.round(2) - np.round(slopes @ scaling.centre, 2))
    return np.column_stack([constants, np.tile(slopes, (len(leaves), 1))])
