"""NSOTree's settings, checked."""

from dataclasses import dataclass
from typing import Any, Self

import torch

from pysurvq._utils.checks import check_choice, check_count, check_number
from pysurvq.estimator.training import check_device

MAX_SPLITS = 256


@dataclass(frozen=True, kw_only=True)
class Settings:
    """None stands for a value that is chosen from the data."""

    depth: int
    units: int
    routing: str
    leaves: str
    penalty: float | None
    threshold: float
    min_leaf: int
    ties: str
    learning_rate: float
    batch_size: int | None
    max_steps: int | None
    early_stopping: bool
    device: torch.device

    @classmethod
    def checked(cls, given: dict[str, Any]) -> Self:
        check_choice(given["routing"], "routing", ("hard", "soft"))
        check_choice(given["leaves"], "leaves", ("linear", "constant"))
        check_choice(given["ties"], "ties", ("efron", "breslow"))
        depth, units = check_count(given["depth"], "depth", 0), check_count(given["units"], "units")
        if depth * units > MAX_SPLITS:
            raise ValueError(
                f"`depth` times `units` is {depth * units}, but the limit is {MAX_SPLITS}. "
                "Lower one of them."
            )
        if given["early_stopping"] not in (True, False):
            raise ValueError(
                f"`early_stopping` must be true or false, not {given['early_stopping']!r}."
            )
        penalty, batch_size, max_steps = given["penalty"], given["batch_size"], given["max_steps"]
        if isinstance(penalty, str) and penalty != "auto":
            raise ValueError(f'`penalty` must be "auto" or a number, 0 or more, not {penalty!r}.')
        return cls(
            depth=depth,
            units=units,
            routing=given["routing"],
            leaves=given["leaves"],
            penalty=None if isinstance(penalty, str) else check_number(penalty, "penalty"),
            threshold=check_number(given["threshold"], "threshold"),
            min_leaf=check_count(given["min_leaf"], "min_leaf"),
            ties=given["ties"],
            learning_rate=check_number(given["learning_rate"], "learning_rate", positive=True),
            batch_size=None if batch_size is None else check_count(batch_size, "batch_size", 2),
            max_steps=None if max_steps is None else check_count(max_steps, "max_steps"),
            early_stopping=bool(given["early_stopping"]),
            device=check_device(given["device"]),
        )
