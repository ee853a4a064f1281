"""Migrations of an NSOTree's settings and state."""

from typing import Any

import numpy as np


def from_version_1(header: dict[str, Any]) -> dict[str, Any]:
    """Format 1 has no error of the fit, no numbers at risk, and counted rows as patients."""
    old = header["state"]
    tree, strata, soft, curves = old["tree"], old["strata"], old["soft_tree"], old["baselines"]
    variables = [strata["name"]] if len(strata["columns"]) else []
    state = {
        "tree": {key: tree[key] for key in ("columns", "low", "high", "coefficients")}
        | {"constants": tree["constant"], "first_child": tree["left"]},
        "strata": {
            "variables": variables,
            "values": strata["values"][:, None][:, : len(variables)],
        },
        "baselines": {
            "n_steps": np.array([len(curve["times"]) for curve in curves]),
            "times": np.concatenate([curve["times"] for curve in curves]),
            "cumulative_hazard": np.concatenate([curve["values"] for curve in curves]),
        },
        "nodes": _nodes(old["summaries"]),
        "extent": None,
        "soft_network": soft
        and {key: soft[key] for key in ("weights", "units", "leaves")}
        | {"inputs": soft["scaling"] | {"stops": soft["scaling"]["columns"] + 1}},
        "posterior": None,
    }
    return header | {
        "state": state | {key: old[key] for key in ("penalty", "sparsity", "agreement")}
    }


def _nodes(old: dict[str, Any]) -> dict[str, Any]:
    """Curves were rows on one grid of 101 times, with NaN past each node's follow-up."""
    known = ~np.isnan(old["survival"])
    return {key: old[key] for key in ("patients", "events", "median", "logrank")} | {
        "rows": old["patients"],
        "curve_starts": np.append(0, np.cumsum(known.sum(axis=1))),
        "times": np.broadcast_to(old["times"], known.shape)[known],
        "survival": old["survival"][known],
        "round_times": np.array([float(f"{time:.2g}") for time in old["times"][:81:20]]),
        "at_risk": np.full((len(known), 5), np.nan),
    }
