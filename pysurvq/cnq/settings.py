"""CNQ's settings: their checks, and the defaults of each backbone."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from pysurvq.checks import check_choice, check_count, check_number, check_taus

MAX_TOKENS = 200
MAX_LEVELS = 200
_ATTENTION = ("transformer", "transkan")
_LEVELS = expit(np.linspace(-4.9, 4.2, 14))
_COMMON = {"n_members": 8, "width": 32, "depth": 2, "learning_rate": 1e-2, "batch_size": 128}
_ENCODER = {**_COMMON, "n_members": 4, "width": 16, "depth": 1, "batch_size": 64}
_DEFAULTS = {
    "auto": {**_COMMON, "depth": 1, "learning_rate": 5e-3},
    "mlp": _COMMON,
    "kan": {**_COMMON, "width": 16},
    "transformer": _ENCODER,
    "transkan": _ENCODER,
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Checked settings, with every default filled in."""

    backbone: str
    loss: str
    levels: list[float]
    n_members: int
    width: int
    depth: int
    n_heads: int
    grid_size: int
    dropout: float
    learning_rate: float
    weight_decay: float
    batch_size: int
    max_steps: int
    patience: int
    validation_fraction: float
    weight_truncation: float | None

    @property
    def attends(self) -> bool:
        return self.backbone in _ATTENTION

    def cells_per_row(self, n_inputs: int) -> int:
        """About the largest array that a row makes in the network."""
        spline = self.grid_size + 3 if "kan" in self.backbone else 1
        if self.attends:
            return self.n_members * n_inputs * max(self.width * spline, self.n_heads * n_inputs)
        return self.n_members * spline * max(self.width, n_inputs)


def resolve(asked: Mapping[str, Any], n_rows: int, n_columns: int) -> Settings:
    """Check the settings asked for, and replace each None by its default for this much data."""
    check_choice(asked["backbone"], "backbone", _DEFAULTS)
    check_choice(asked["loss"], "loss", ("portnoy", "ipcw"))
    given = {name: value for name, value in asked.items() if value is not None}
    chosen = {**asked, **_defaults(asked["backbone"], n_rows), **given}
    counts = "n_members width depth n_heads grid_size batch_size max_steps patience"
    checked: dict[str, Any] = {name: check_count(chosen[name], name) for name in counts.split()}
    settings = Settings(
        backbone=chosen["backbone"],
        loss=chosen["loss"],
        levels=_check_levels(chosen["levels"]),
        dropout=check_number(chosen["dropout"], "dropout", below=1),
        learning_rate=check_number(chosen["learning_rate"], "learning_rate", positive=True),
        weight_decay=check_number(chosen["weight_decay"], "weight_decay"),
        validation_fraction=check_number(
            chosen["validation_fraction"], "validation_fraction", positive=True, below=0.51
        ),
        weight_truncation=_check_truncation(chosen["weight_truncation"], chosen["loss"]),
        **checked,
    )
    if settings.attends:
        _check_attention(settings, n_columns)
    return settings


def _defaults(backbone: str, n_rows: int) -> dict[str, Any]:
    defaults = dict(_DEFAULTS[backbone], levels=_LEVELS, weight_decay=0.05, patience=3)
    # Larger cohorts get both larger and more steps, and together these grow slower than the rows.
    growth = max(1.0, n_rows / 8000) ** 0.4
    defaults["batch_size"] = round(defaults["batch_size"] * growth)
    defaults["max_steps"] = round(400 * growth)
    return defaults


def _check_levels(levels: Any) -> list[float]:
    grid = np.unique(check_taus(levels, "levels"))
    if not 2 <= len(grid) <= MAX_LEVELS:
        raise ValueError(
            f"`levels` must hold 2 to {MAX_LEVELS} distinct levels, but holds {len(grid)}. "
            "It is the grid that is trained: any level can be predicted from the default."
        )
    return grid.tolist()


def _check_truncation(percentile: Any, loss: str) -> float | None:
    if percentile is None:
        return None
    if loss != "ipcw":
        raise ValueError('`weight_truncation` applies only to loss "ipcw". Leave it unset.')
    number = check_number(percentile, "weight_truncation")
    if not 1 < number <= 100:
        raise ValueError(f"`weight_truncation` must be a percentile such as 95, not {number:g}.")
    return number


def _check_attention(settings: Settings, n_columns: int) -> None:
    if settings.width % settings.n_heads:
        raise ValueError(
            f"`width` ({settings.width}) must be a multiple of `n_heads` ({settings.n_heads})."
        )
    if n_columns > MAX_TOKENS:
        raise ValueError(
            f'Backbone "{settings.backbone}" takes at most {MAX_TOKENS} columns, counting each '
            f'level of a category, but there are {n_columns}. Use backbone "auto".'
        )
