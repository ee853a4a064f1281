"""start"""

from dataclasses import dataclass

import numpy as np

from pysurvq.cnq.features import N_CURVES
from pysurvq.cnq.location_scale import Likelihood, maximise
from pysurvq.cnq.shrinkage import Kind, Shrinkage
from pysurvq.distributions import TimeScale

T = dict(pairs=1, soft=2.0, spread=1, seg=1.0, piv=1.0)


def columns(inputs, p):
    soft = T["soft"] * np.tanh(inputs[:, :p] / T["soft"])
    a, b = np.triu_indices(p if p <= 20 and T["pairs"] else 0, 1)
    return np.hstack([np.ones((len(inputs), 1)), inputs, soft[:, a] * soft[:, b]]), soft[:, : p * T["spread"]]


def ramps(places, edges, pivot):
    """The first is the place itself; each other adds a slope beyond its edge."""
    outward = np.where(edges > pivot, 1.0, -1.0)
    beyond = (places[:, None] - edges) * outward
    return np.column_stack([places - pivot, np.maximum(beyond, 0) * outward]), np.column_stack([np.ones(len(places)), beyond > 0])


@dataclass
class Start:
    p: int
    pivot: float
    location: np.ndarray
    spread: np.ndarray

    def locate(self, inputs):
        a, b = columns(inputs, self.p)
        return a @ self.location, np.exp(b @ self.spread)


def fit_start(inputs, features, places, scale, outcome, subjects, folds, n_folds):
    p, curved = len(features.knots), features.curved
    failures = places[outcome.event]
    pivot = float(failures.mean()) + T["piv"]
    n_edges = min(8, int(T["seg"] * len(failures) ** (1 / 3)) - 1)
    wanted = np.quantile(failures, (1 - np.cos(np.linspace(0, np.pi, max(n_edges, 0) + 2)[1:-1])) / 2)
    edges = np.unique(scale.values[np.searchsorted(scale.values, wanted) - 1])
    edges = edges[edges > failures.min()]
    location, spread = columns(inputs.astype(float), p)
    likelihood = Likelihood(*ramps(places, edges, pivot), location, spread, pivot, outcome.event, outcome.weight)
    n_pairs = location.shape[1] - 1 - inputs.shape[1]
    term = np.concatenate([[0], np.ones(len(edges)), [0], 2 + np.arange(p), 2 + curved, 2 + p + np.repeat(np.arange(len(curved)), N_CURVES), 2 + p + len(curved) + np.arange(n_pairs + spread.shape[1])]).astype(int)
    kind = np.repeat(list(Kind), [1, 1, p, len(curved), n_pairs, spread.shape[1]])
    if not len(edges):
        kind, term = np.delete(kind, 1), term - (term > 1)
    fits = maximise(likelihood, Shrinkage(term, kind), subjects, folds, n_folds)
    residuals = np.stack([likelihood._predict(b)[0] for b in fits[:-1]])
    of_time, of_location, of_spread = likelihood.split(fits[-1])
    new = TimeScale(scale.times, ramps(scale.values, edges, pivot)[0] @ of_time)
    return Start(p, pivot, of_location, of_spread), new, residuals
