"""Migrations of a CNQ's settings and state."""

from typing import Any

import numpy as np


def from_version_1(header: dict[str, Any]) -> dict[str, Any]:
    old, settings = header["state"], dict(header["settings"])
    # Version 1 let a backbone ignore these two, and gave them numbers as defaults.
    if "trans" not in settings["backbone"] or settings["n_heads"] == 2:
        settings["n_heads"] = None
    if "kan" not in settings["backbone"] or settings["grid_size"] == 5:
        settings["grid_size"] = None
    parameters = {("initial" if k == "start" else k): array for k, array in old["weights"].items()}
    is_default = settings["backbone"] == "auto"
    state = {
        "settings": old["settings"] | {"shrinkage": 1.0, "always_train": True},
        "n_steps": old["n_steps"],
        "best_step": old["best_step"],
        "network_share": None if is_default and old["start"] else 1.0,
        "typical": None,
    }
    if is_default:
        kept = {key: old[key] for key in ("features", "scale", "start")}
        state["predictor"] = {"version_1": kept | {"weights": parameters}}
    else:
        n_columns, none = len(old["features"]["scores"]["knots"]), np.arange(0)
        state["predictor"] = {
            "axis": old["scale"],
            "scores": old["features"]["scores"],
            "regression": None,
            "inputs": {
                "columns": np.arange(n_columns),
                "signs": np.ones(n_columns),
                "triples": none.reshape(0, 3),
            },
            "ensemble": {"parameters": parameters, "weight": 1.0},
            "shift": {"columns": none, "coefficients": np.zeros(1)},
        }
    return header | {"settings": settings, "state": state}
