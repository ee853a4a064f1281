"""NSOTree's settings, checked."""

from dataclasses import dataclass
from typing import Any, Self

import torch

from pysurvq._utils.checks import check_choice, check_count, check_number
from pysurvq.estimator.training import check_device

MAX_SPLITS = 256
# The settings that only the paper's gradient descent has, at the values that leave it unused.
_WITHOUT_DESCENT = {
    "units": 1,
    "routing": "hard",
    "penalty": None,
    "threshold": 0,
    "learning_rate": 0.05,
    "batch_size": None,
    "early_stopping": False,
    "device": torch.device("cpu"),
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """None stands for a value that is chosen from the data."""

    depth: int
    units: int
    routing: str
    leaves: str
    max_leaves: int | None
    max_terms: int | None
    penalty: float | None
    threshold: float
    min_leaf: int
    ties: str
    learning_rate: float
    batch_size: int | None
    max_steps: int | None
    early_stopping: bool
    device: torch.device

    def __post_init__(self) -> None:
        if self.descent and (self.max_leaves or self.max_terms):
            limit = "max_leaves" if self.max_leaves else "max_terms"
            raise ValueError(
                f"`{limit}` limits a tree that is grown a split at a time, but `{self.descent[0]}` "
                "asks for training by gradient descent. Leave one of the two out."
            )

    @property
    def descent(self) -> list[str]:
        """The settings that ask for training by gradient descent."""
        return [name for name, unused in _WITHOUT_DESCENT.items() if getattr(self, name) != unused]

    @property
    def makes_groups(self) -> bool:
        return self.leaves == "constant" and not self.descent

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
        penalty = given["penalty"]
        if isinstance(penalty, str) and penalty != "auto":
            raise ValueError(f'`penalty` must be "auto" or a number, 0 or more, not {penalty!r}.')

        def optional_count(name: str, least: int) -> int | None:
            return None if given[name] is None else check_count(given[name], name, least)

        return cls(
            depth=depth,
            units=units,
            routing=given["routing"],
            leaves=given["leaves"],
            max_leaves=optional_count("max_leaves", 1),
            max_terms=optional_count("max_terms", 1),
            penalty=None if isinstance(penalty, str) else check_number(penalty, "penalty"),
            threshold=check_number(given["threshold"], "threshold"),
            min_leaf=check_count(given["min_leaf"], "min_leaf"),
            ties=given["ties"],
            learning_rate=check_number(given["learning_rate"], "learning_rate", positive=True),
            batch_size=optional_count("batch_size", 2),
            max_steps=optional_count("max_steps", 1),
            early_stopping=bool(given["early_stopping"]),
            device=check_device(given["device"]),
        )
