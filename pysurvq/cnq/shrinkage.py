"""Empirical-Bayes prior variances: the data decide which terms matter, and how much."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from scipy.special import softmax

from pysurvq.checks import Floats, Integers

T = dict(keep=1, pc=4.0, its=2, damp=0.5, st=(0, 1, 3, 4, 2, 0.7, 0.2, 0.05), cu=(6, 1, 1, 1, 0.7, 0.3, 0.1, 0.02), pa=(60, 2, 1, 0.5, 0.3, 0.1, 0.03, 0.01), sc=(6, 2, 1, 0.3, 0.03, 0, 0, 0), ti=(0, 0, 1, 1, 1, 1, 1, 1))
_VARIANCES = np.array([0.005, 0.05, 0.1, 0.2, 0.4, 0.8, 1.6, 4.0]) ** 2


class Kind(IntEnum):
    FREE = 0
    TIME = 1
    STRAIGHT = 2
    CURVE = 3
    PAIR = 4
    SPREAD = 5


@dataclass
class Shrinkage:
    """Each term's coefficients are normal, with a variance drawn from its kind's mixture."""

    term: Integers  # of each coefficient
    kind: Integers  # of each term

    def __post_init__(self) -> None:
        self.beliefs = np.array([(0, 0, 0, 0, 0, 0, 0, 1), T["ti"], T["st"], T["cu"], T["pa"], T["sc"]], dtype=float)
        self.beliefs *= np.maximum(T["pc"] / self.beliefs.sum(axis=1, keepdims=True), T.get("keep", 1))
        self.mixtures = self.beliefs / self.beliefs.sum(axis=1, keepdims=True)
        self.variances = np.exp(self.mixtures @ np.log(_VARIANCES))[self.kind]
        self.of_term = (self.term == np.arange(len(self.kind))[:, None]).astype(float)
        self.of_kind = (self.kind == np.arange(len(Kind))[:, None]).astype(float)

    @property
    def precision(self) -> Floats:
        return 1 / self.variances[self.term]

    def update(self, information: Floats, target: Floats) -> None:
        """Learn from a normal likelihood whose maximum solves `information @ b = target`."""
        for _ in range(T["its"]):
            covariance = np.linalg.inv(information + np.diag(self.precision))
            # What the data say of each coefficient with its own prior taken out.
            sharpness = np.maximum(1 / np.diag(covariance) - self.precision, 1e-9)[:, None]
            pull = (covariance @ target / np.diag(covariance))[:, None]
            widening = 1 + _VARIANCES * sharpness
            evidence = self.of_term @ (pull**2 * _VARIANCES / widening - np.log(widening)) / 2
            for _ in range(3):
                with np.errstate(divide="ignore"):
                    chances = softmax(evidence + np.log(self.mixtures[self.kind]), axis=1)
                counts = self.of_kind @ chances + self.beliefs
                self.mixtures = counts / counts.sum(axis=1, keepdims=True)
            # The one variance that shrinks a term as much as its mixture does.
            kept = chances / (1 + _VARIANCES * (self.of_term @ sharpness) / self.of_term.sum(1, keepdims=True))
            self.variances = self.variances ** (1 - T["damp"]) * (kept @ _VARIANCES / kept.sum(axis=1)) ** T["damp"]
