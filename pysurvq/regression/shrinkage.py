"""Empirical-Bayes prior variances: the data decide which terms matter, and how much."""

import numpy as np
from scipy.special import expit, logit, logsumexp, softmax

from pysurvq._utils.arrays import Floats, Integers
from pysurvq.regression.priors import Priors

# The prior probability that linear terms are all that there is. More narrows the intervals where
# that is so, and makes a small cohort slower to show a curve.
_PLAIN_TRUTH = 0.3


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
        self._grid = priors.variances[priors.term]
        self._in_term = _indicators(priors.term, len(priors.family))
        self._in_family = _indicators(priors.family, len(priors.counts))

    def variances_for_intervals(self, information: Floats, target: Floats) -> Floats:
        """The normal priors that give each coefficient the posterior variance of its mixture.

        A term that was shrunk to nothing keeps some variance, as far as it may yet be real.
        """
        precision, score, inflation = self._own_evidence(information, target)
        probabilities, given = self.probabilities[self.priors.term], self._grid / inflation
        means = score * given
        variance = np.vecdot(probabilities, given + means**2) - np.vecdot(probabilities, means) ** 2
        prior_precision = np.maximum(1 / variance - precision[:, 0], 1 / self._grid[:, -1])
        return np.maximum(1 / prior_precision, self.variances)

    def update(self, information: Floats, target: Floats) -> None:
        """Learn from a normal likelihood whose maximum solves `information @ b = target`."""
        in_term = self._in_term
        for _ in range(2):
            _, score, inflation = self._own_evidence(information, target)
            self._weigh(in_term @ (score**2 * self._grid / inflation - np.log(inflation)) / 2)
            # Equation 7. Terms are updated together, so each moves only half way.
            shares = self.probabilities / np.maximum(in_term @ inflation, 1)
            equivalent = np.vecdot(shares, self.priors.variances) / shares.sum(axis=1)
            self.variances = np.sqrt(self.variances * equivalent[self.priors.term])

    def _own_evidence(self, information: Floats, target: Floats) -> tuple[Floats, Floats, Floats]:
        """Equation 6: the data's precision and score for a coefficient, its own prior taken out."""
        covariance = np.linalg.inv(information + np.diag(1 / self.variances))
        precision = np.maximum(1 / np.diag(covariance) - 1 / self.variances, 1e-9)[:, None]
        score = (covariance @ target / np.diag(covariance))[:, None]
        return precision, score, 1 + self._grid * precision

    def _weigh(self, log_evidence: Floats) -> None:
        """Each term's probability of each variance, with the mixtures refitted by EM steps."""
        for _ in range(3):
            with np.errstate(divide="ignore"):
                log_prior = np.log(self.mixtures[self.priors.family])
            self.probabilities = softmax(log_evidence + log_prior, axis=1)
            counts = self._in_family @ self.probabilities + self.priors.counts
            self.mixtures = counts / counts.sum(axis=1, keepdims=True)
        # The truth may also be plain, with none of the flexible terms at all.
        flexible = self.priors.is_flexible
        against = (
            logsumexp((log_evidence + log_prior)[flexible], axis=1) - log_evidence[flexible, 0]
        )
        plain = expit(logit(_PLAIN_TRUTH) - against.sum())
        self.probabilities[flexible] *= 1 - plain
        self.probabilities[flexible, 0] += plain


def _indicators(codes: Integers, n_codes: int) -> Floats:
    return np.equal.outer(np.arange(n_codes), codes).astype(np.float64)
