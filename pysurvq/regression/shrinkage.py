"""Empirical-Bayes prior variances: the data decide which terms matter, and how much."""

import numpy as np
from scipy.special import softmax

from pysurvq._utils.arrays import Floats, Integers
from pysurvq.regression.priors import Priors


class Shrinkage:
    """Each term's coefficients are normal, with a variance drawn from its family's mixture.

    `variances` holds, for each coefficient, the one normal prior that stands in for that mixture.
    """

    def __init__(self, priors: Priors) -> None:
        self.priors = priors
        self.mixtures = priors.counts / priors.counts.sum(axis=1, keepdims=True)
        self.probabilities = self.mixtures[priors.family]
        self.variances = np.exp(np.vecdot(self.probabilities, np.log(priors.variances)))[
            priors.term
        ]
        self._in_term = _indicators(priors.term, len(priors.family))
        self._in_family = _indicators(priors.family, len(priors.counts))

    @property
    def mean_variances(self) -> Floats:
        """Each coefficient's prior variance, averaged over what the data leave unknown of it."""
        return np.vecdot(self.probabilities, self.priors.variances)[self.priors.term]

    def update(self, information: Floats, target: Floats) -> None:
        """Learn from a normal likelihood whose maximum solves `information @ b = target`."""
        in_term, grid = self._in_term, self.priors.variances[self.priors.term]
        for _ in range(2):
            covariance = np.linalg.inv(information + np.diag(1 / self.variances))
            # Equation 6: the data's precision and score for a coefficient, its own prior taken out.
            precision = np.maximum(1 / np.diag(covariance) - 1 / self.variances, 1e-9)[:, None]
            score = (covariance @ target / np.diag(covariance))[:, None]
            inflation = 1 + grid * precision
            self._weigh(in_term @ (score**2 * grid / inflation - np.log(inflation)) / 2)
            # Equation 7. Terms are updated together, so each moves only half way.
            shares = self.probabilities / np.maximum(in_term @ inflation, 1)
            equivalent = np.vecdot(shares, self.priors.variances) / shares.sum(axis=1)
            self.variances = np.sqrt(self.variances * equivalent[self.priors.term])

    def _weigh(self, log_evidence: Floats) -> None:
        """Each term's probability of each variance, with the mixtures refitted by EM steps."""
        for _ in range(3):
            with np.errstate(divide="ignore"):
                log_prior = np.log(self.mixtures[self.priors.family])
            self.probabilities = softmax(log_evidence + log_prior, axis=1)
            counts = self._in_family @ self.probabilities + self.priors.counts
            self.mixtures = counts / counts.sum(axis=1, keepdims=True)


def _indicators(codes: Integers, n_codes: int) -> Floats:
    return np.equal.outer(np.arange(n_codes), codes).astype(np.float64)
