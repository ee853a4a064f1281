"""Empirical-Bayes prior variances: the data decide which terms matter, and how much."""

from enum import IntEnum

import numpy as np
from scipy.special import softmax

from pysurvq._utils.arrays import Floats, Integers


class Kind(IntEnum):
    FREE = 0
    TIME = 1
    STRAIGHT = 2
    CURVE = 3
    PAIR = 4
    SPREAD = 5
    FRAILTY = 6


_VARIANCES = np.array([0.005, 0.05, 0.1, 0.2, 0.4, 0.8, 1.6, 4.0]) ** 2
# Before any data: how many terms of each kind are imagined to have had each of those variances.
_BELIEFS = {
    Kind.FREE: (0, 0, 0, 0, 0, 0, 0, 1),
    Kind.TIME: (0, 0, 3, 3, 3, 3, 3, 3),
    Kind.STRAIGHT: (0, 1, 6, 16, 8, 2, 0.6, 0.15),
    Kind.CURVE: (18, 3, 3, 3, 2, 1, 0.3, 0.06),
    Kind.PAIR: (180, 6, 3, 1.5, 1, 0.3, 0.1, 0.03),
    Kind.SPREAD: (18, 6, 3, 1, 0.1, 0, 0, 0),
    Kind.FRAILTY: (0, 0, 0, 0, 9, 1, 0.1, 0),
}
_USUAL_COLUMNS = 20


class Shrinkage:
    """Each term's coefficients are normal, with a variance drawn from its kind's mixture."""

    def __init__(self, terms: Integers, kinds: Integers) -> None:
        """`terms` numbers each coefficient's term, and `kinds` holds each term's kind."""
        self.terms, self.kinds = terms, kinds
        self.beliefs = np.array([_BELIEFS[kind] for kind in Kind], dtype=float)
        # Among many columns, most are expected to do nothing.
        surplus = max(0, np.sum(kinds == Kind.STRAIGHT) / _USUAL_COLUMNS - 1)
        self.beliefs[Kind.STRAIGHT, 0] += surplus * self.beliefs[Kind.STRAIGHT].sum()
        self.mixtures = self.beliefs / self.beliefs.sum(axis=1, keepdims=True)
        self.variances = np.exp(self.mixtures @ np.log(_VARIANCES))[kinds]
        self.in_term = np.equal.outer(np.arange(len(kinds)), terms).astype(float)
        self.in_kind = np.equal.outer(np.arange(len(Kind)), kinds).astype(float)

    @property
    def precision(self) -> Floats:
        return 1 / self.variances[self.terms]

    def update(self, information: Floats, target: Floats) -> None:
        """Learn from a normal likelihood whose maximum solves `information @ b = target`."""
        for _ in range(2):
            covariance = np.linalg.inv(information + np.diag(self.precision))
            # What the data say of each coefficient with its own prior taken out.
            sharpness = np.maximum(1 / np.diag(covariance) - self.precision, 1e-9)[:, None]
            pull = (covariance @ target / np.diag(covariance))[:, None]
            widening = 1 + _VARIANCES * sharpness
            chances = self._weigh(
                self.in_term @ (pull**2 * _VARIANCES / widening - np.log(widening)) / 2
            )
            # The one variance that shrinks a term as much as its mixture does. Terms are updated
            # together, so each moves only half way.
            kept = chances * self.in_term.sum(axis=1, keepdims=True) / (self.in_term @ widening)
            self.variances = np.sqrt(self.variances * (kept @ _VARIANCES) / kept.sum(axis=1))

    def _weigh(self, evidence: Floats) -> Floats:
        """Each term's chance of each variance, after refitting the mixtures by a few EM steps."""
        for _ in range(3):
            with np.errstate(divide="ignore"):
                chances = softmax(evidence + np.log(self.mixtures[self.kinds]), axis=1)
            counts = self.in_kind @ chances + self.beliefs
            self.mixtures = counts / counts.sum(axis=1, keepdims=True)
        return chances
