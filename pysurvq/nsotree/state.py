"""A fitted tree as the plain values that its file holds (see docs/nsotree.md, "The saved file")."""

from typing import TYPE_CHECKING, Any

import numpy as np

from pysurvq.distributions.cox_posterior import CoxError
from pysurvq.nonparametric.curves import StepCurve
from pysurvq.nsotree.scaling import Scaling, single
from pysurvq.nsotree.soft import SoftTree
from pysurvq.nsotree.sparse import SparseNetwork
from pysurvq.nsotree.strata import Strata
from pysurvq.nsotree.summaries import Extent, Summaries
from pysurvq.nsotree.tree import Tree
from pysurvq.nsotree.uncertainty import TreeError

if TYPE_CHECKING:
    from pysurvq.nsotree.model import NSOTree

State = dict[str, Any]

# An entry of the archive costs about as much room as this many numbers written out.
_SHORT = 24

# For each part, its keys in the file and the attribute behind each. A key stays as it is when an
# attribute is renamed.
_KEYS: dict[type, dict[str, str]] = {
    Tree: {
        "columns": "columns",
        "low": "low",
        "high": "high",
        "coefficients": "coefficients",
        "constants": "constant",
        "first_child": "left",
    },
    Summaries: {
        "patients": "patients",
        "rows": "rows",
        "events": "events",
        "median": "median",
        "logrank": "logrank",
        "curve_starts": "curve_starts",
        "times": "times",
        "survival": "survival",
        "round_times": "round_times",
        "at_risk": "at_risk",
    },
    Extent: {"covariates": "covariates", "log_hazards": "scores", "group_cuts": "group_cuts"},
    Scaling: {
        "columns": "columns",
        "stops": "stops",
        "low": "low",
        "high": "high",
        "centre": "centre",
        "spread": "spread",
    },
}


def export(model: "NSOTree") -> State:
    soft, uncertainty, curves = model.soft_tree_, model.uncertainty_, model.baselines_
    state = {
        "tree": _write(model.tree_),
        "strata": {"variables": list(model.strata_.variables), "values": model.strata_.values},
        "baselines": {
            "n_steps": np.array([len(curve.times) for curve in curves]),
            "times": np.concatenate([curve.times for curve in curves]),
            "cumulative_hazard": np.concatenate([curve.values for curve in curves]),
        },
        "nodes": _write(model.summaries_),
        "extent": model.extent_ and _write(model.extent_),
        "soft_network": soft
        and {
            "inputs": _write(soft.scaling),
            "weights": soft.weights,
            "units": soft.units,
            "leaves": soft.leaves,
        },
        "posterior": uncertainty
        and {
            "inputs": _write(uncertainty.scaling),
            "weights": uncertainty.network.weights,
            "estimated": uncertainty.network.free,
            "leaves": uncertainty.leaves,
            "error": uncertainty.error.state(),
        },
        "penalty": model.penalty_,
        "sparsity": model.sparsity_,
        "agreement": model.agreement_,
    }
    return _compact(state)


def restore(model: "NSOTree", state: State) -> None:
    state = _expand(state)
    strata, curves = state["strata"], state["baselines"]
    soft, posterior = state["soft_network"], state["posterior"]
    model.tree_, model.summaries_ = _read(Tree, state["tree"]), _read(Summaries, state["nodes"])
    model.strata_ = Strata.of(strata["variables"], model.encoding_, strata["values"])
    cuts = np.cumsum(curves["n_steps"])[:-1]
    steps = zip(
        np.split(curves["times"], cuts), np.split(curves["cumulative_hazard"], cuts), strict=True
    )
    model.baselines_ = [StepCurve(times, hazard, 0.0) for times, hazard in steps]
    model.extent_ = state["extent"] and _read(Extent, state["extent"])
    model.soft_tree_ = soft and SoftTree(
        _read(Scaling, soft["inputs"]), soft["weights"], soft["units"], soft["leaves"]
    )
    model.uncertainty_ = posterior and TreeError(
        _read(Scaling, posterior["inputs"]),
        SparseNetwork(posterior["weights"], posterior["estimated"]),
        posterior["leaves"],
        CoxError.from_state(posterior["error"]),
    )
    model.penalty_, model.sparsity_ = state["penalty"], state["sparsity"]
    model.agreement_ = state["agreement"]


def _compact(value: Any) -> Any:
    """The same numbers in less room: short arrays as lists, and single precision where exact."""
    if isinstance(value, dict):
        return {key: _compact(part) for key, part in value.items()}
    if not isinstance(value, np.ndarray):
        return value
    if 0 < value.size <= _SHORT and np.isfinite(value).all():
        return value.tolist()
    is_exact = value.dtype.kind == "f" and np.array_equal(single(value), value, equal_nan=True)
    return value.astype(np.float32) if is_exact else value


def _expand(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _expand(part) for key, part in value.items()}
    if isinstance(value, np.ndarray) or (isinstance(value, list) and value):
        array = np.asarray(value)
        if array.dtype.kind != "U":
            return array.astype(np.float64) if array.dtype.kind == "f" else array
    return value


def _write(part: Any) -> State:
    return {key: getattr(part, name) for key, name in _KEYS[type(part)].items()}


def _read(kind: type, state: State) -> Any:
    return kind(**{name: state[key] for key, name in _KEYS[kind].items()})
