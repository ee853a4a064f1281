"""CNQ's settings: their checks, and the defaults of each backbone."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from pysurvq._utils.checks import (
    check_choice,
    check_count,
    check_number,
    check_percentile,
    check_taus,
)

MAX_TOKENS = 200
MAX_LEVELS = 200
_ATTENTION = ("transformer", "transkan")
_LEVELS = expit(np.linspace(-4.9, 4.2, 14))
_TUNED = ("n_members", "width", "depth", "learning_rate", "batch_size", "patience")
_OF_NETWORKS = (*_TUNED, "levels", "dropout", "weight_decay", "max_steps", "validation_fraction")
# The defaults that are not None.
_PLAIN: dict[str, Any] = {
    "loss": "portnoy",
    "shrinkage": 1,
    "dropout": 0,
    "validation_fraction": 0.125,
    "device": "cpu",
}
_DEFAULTS = {
    "auto": (8, 32, 2, 1e-2, 128, 5),
    "mlp": (8, 32, 2, 1e-2, 128, 5),
    "kan": (8, 16, 2, 7e-3, 128, 5),
    "transformer": (4, 16, 1, 7e-3, 64, 5),
    "transkan": (4, 16, 1, 7e-3, 64, 5),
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
    shrinkage: float
    always_train: bool  # the length of training was set by hand, so it needs no evidence

    @property
    def uses_regression(self) -> bool:
        return self.backbone in ("auto", "regression") and self.loss == "portnoy"

    @property
    def attends(self) -> bool:
        return self.backbone in _ATTENTION

    @property
    def n_hidden(self) -> int:
        """The length of the vector that the backbone hands to the head."""
        return 4 * self.width if self.attends else self.width

    def cells_per_row(self, n_inputs: int) -> int:
        """About the largest array that a row makes in the network."""
        spline = self.grid_size + 3 if "kan" in self.backbone else 1
        if self.attends:
            return self.n_members * n_inputs * max(self.width * spline, self.n_heads * n_inputs)
        return self.n_members * spline * max(self.width, n_inputs)


def resolve(asked: Mapping[str, Any], n_rows: int, n_columns: int) -> Settings:
    """Check the settings asked for, and replace each None by its default for this much data."""
    check_choice(asked["backbone"], "backbone", (*_DEFAULTS, "regression"))
    check_choice(asked["loss"], "loss", ("portnoy", "ipcw"))
    given = {name: value for name, value in asked.items() if value is not None}
    changed = [name for name in given if not np.array_equal(given[name], _PLAIN.get(name, ()))]
    _refuse_idle(changed, asked["backbone"], asked["loss"])
    chosen = {**asked, **_defaults(asked["backbone"], n_rows), **given}
    counts = "n_members width depth n_heads grid_size batch_size max_steps patience"
    checked: dict[str, Any] = {name: check_count(chosen[name], name) for name in counts.split()}
    settings = Settings(
        backbone=chosen["backbone"],
        loss=chosen["loss"],
        levels=_check_levels(chosen["levels"], chosen["loss"]),
        dropout=check_number(chosen["dropout"], "dropout", below=1),
        learning_rate=check_number(chosen["learning_rate"], "learning_rate", positive=True),
        weight_decay=check_number(chosen["weight_decay"], "weight_decay"),
        validation_fraction=check_number(
            chosen["validation_fraction"], "validation_fraction", positive=True, below=0.51
        ),
        weight_truncation=_check_truncation(chosen["weight_truncation"], chosen["loss"]),
        shrinkage=check_number(chosen["shrinkage"], "shrinkage", positive=True),
        always_train="max_steps" in changed or "patience" in changed,
        **checked,
    )
    if settings.attends:
        _check_attention(settings, n_columns)
    return settings


def _defaults(backbone: str, n_rows: int) -> dict[str, Any]:
    defaults: dict[str, Any] = dict(
        zip(_TUNED, _DEFAULTS.get(backbone, _DEFAULTS["auto"]), strict=True)
    )
    # A small cohort is overfitted within a few steps, so its steps are shorter.
    defaults["learning_rate"] *= min(1.0, n_rows / 1000) ** (1 / 3)
    # A large one gets larger batches and more of them, which together grow slower than its rows.
    growth = max(1.0, n_rows / 8000) ** 0.3
    defaults["batch_size"] = round(defaults["batch_size"] * growth)
    defaults["max_steps"] = round(400 * growth)
    return {**defaults, "levels": _LEVELS, "weight_decay": 0.05, "n_heads": 2, "grid_size": 5}


def _refuse_idle(changed: list[str], backbone: str, loss: str) -> None:
    """A setting that would do nothing is a mistake, or a misunderstanding."""
    acts = {
        **dict.fromkeys((*_OF_NETWORKS, "loss", "device"), backbone != "regression"),
        "n_heads": backbone in _ATTENTION,
        "grid_size": "kan" in backbone,
        "shrinkage": backbone in ("auto", "regression"),
    }
    for name in changed:
        if not acts.get(name, True):
            raise ValueError(f'`{name}` does not apply to backbone "{backbone}". Leave it unset.')
        if loss == "ipcw" and name in ("shrinkage", "unpenalized"):
            raise ValueError(f'`{name}` does not apply to loss "ipcw". Leave it unset.')


def _check_levels(levels: Any, loss: str) -> list[float]:
    grid = np.unique(check_taus(levels, "levels"))
    if not 2 <= len(grid) <= MAX_LEVELS:
        raise ValueError(
            f"`levels` must hold 2 to {MAX_LEVELS} distinct levels, but holds {len(grid)}. "
            "It is the grid that is trained: any level can be predicted from the default."
        )
    # Portnoy's loss reads a censored row's F(c) from the grid, which must reach into both tails.
    tails = _LEVELS[(grid[0] > _LEVELS) | (grid[-1] < _LEVELS)] if loss == "portnoy" else []
    return np.union1d(grid, tails).tolist()


def _check_truncation(percentile: Any, loss: str) -> float | None:
    if percentile is None:
        return None
    if loss != "ipcw":
        raise ValueError('`weight_truncation` applies only to loss "ipcw". Leave it unset.')
    return check_percentile(percentile, "weight_truncation")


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
