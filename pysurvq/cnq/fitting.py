"""Fitting the ensemble."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from pysurvq.cnq import losses, warp
from pysurvq.cnq.start import fit_start
from pysurvq.cnq.features import N_CURVES, Features
from pysurvq.cnq.network import QuantileNetwork
from pysurvq.cnq.settings import Settings
from pysurvq.distributions import TimeScale
from pysurvq.distributions.grid import log_hazard
from pysurvq.estimator import Cohort
from pysurvq.nonparametric import censoring_curve, censoring_weights, default_horizon
from pysurvq.splits import assign_folds
from pysurvq.training import History, Schedule, draw_batches, train

T = dict(avg=0.9, every=10, start=1, lw=0.0, lu=0.0, val="ll", gl=0.0, l2=0.0, l1=0.0, cg=1.0, pg=1.0, ig=1.0)


def fit_network(
    cohort: Cohort,
    features: Features,
    settings: Settings,
    device: torch.device,
    rng: np.random.Generator,
) -> tuple[QuantileNetwork, TimeScale, History]:
    outcome = replace(cohort.outcome, weight=cohort.outcome.weight / cohort.outcome.weight.mean())
    inputs = features.transform(cohort.matrix, np.float32)
    n_folds = min(round(1 / settings.validation_fraction), cohort.subjects.max() + 1)
    folds = assign_folds(outcome.event, cohort.subjects, n_folds, rng)
    member_folds = np.arange(settings.n_members) % n_folds
    generator = torch.Generator(device).manual_seed(int(rng.integers(2**63)))
    network = QuantileNetwork(settings, features.size, generator).to(device)

    def tensor(values):
        return torch.as_tensor(values, dtype=torch.float32, device=device)

    censoring = censoring_curve(outcome)
    log_risk = np.zeros(len(outcome))
    if settings.loss == "ipcw":
        scale, horizon = warp.log_scale(outcome), outcome.time.max() * 2
        weight = censoring_weights(outcome, censoring)
        start = np.quantile(scale(outcome.time), settings.levels, weights=weight, method="inverted_cdf")
    else:
        scale, horizon = warp.hazard_scale(outcome, log_risk), default_horizon(outcome)
        weight, start = outcome.weight, log_hazard(settings.levels)
    network.start_at(tensor(start))
    places = warp.place(outcome, scale, rng)
    residuals, located = np.tile(places, (n_folds, 1)), None
    if settings.backbone == "auto" and T["start"] and settings.loss != "ipcw" and len(features.knots):
        located, scale, residuals = fit_start(inputs, features, places, scale, outcome, cohort.subjects, folds, n_folds)
    residuals = tensor(residuals[member_folds])
    x, levels = tensor(inputs), tensor(settings.levels)
    observed = tensor(np.column_stack([places, outcome.event, weight]))
    pools = [np.flatnonzero((folds != fold) & (weight > 0)) for fold in member_folds]
    batches = draw_batches(pools, min(settings.batch_size, max(map(len, pools))), rng)

    lw = (levels * (1 - levels) * 4) ** -T["lw"] * (1 - levels) ** T["lu"]

    n_eff = len(outcome)
    first, *rest = [p for n, p in network.named_parameters() if n.endswith("weight")]
    first.data *= T["ig"]
    network.gain[len(features.knots):features.n_straight] = T["pg"]
    network.gain[features.n_straight:] = T["cg"]

    def loss(step: int) -> Tensor:
        rows = torch.as_tensor(next(batches), device=device)
        _, event, weight = torch.embedding(observed, rows).split(1, -1)
        time = residuals.gather(1, rows)[..., None]
        pen = 0
        if T["gl"]:
            pen = pen + T["gl"] / n_eff**0.5 * first.norm(dim=2).sum()
        if T["l1"]:
            pen = pen + T["l1"] / n_eff**0.5 * first.abs().sum()
        if T["l2"]:
            pen = pen + T["l2"] / n_eff**0.5 * sum(p.square().sum() for p in rest)
        return pen / settings.n_members + (losses.portnoy(network(torch.embedding(x, rows)), time, event > 0, levels) * weight * lw).sum() / rows.numel()

    held = [np.flatnonzero(folds == fold)[:2000] for fold in member_folds]
    size = max(map(len, held))
    rows = np.stack([np.resize(each, size) for each in held])
    real = np.arange(size) < np.array([len(each) for each in held])[:, None]
    limit = float(scale(horizon))
    held_x, held_time = x[rows], tensor(np.minimum(places, limit)[rows, None])
    held_weight = tensor(censoring_weights(outcome, censoring, horizon)[rows] * real)

    held_obs = observed[rows]
    held_obs[..., 0] = residuals.gather(1, torch.as_tensor(rows))
    held_real = tensor(real)
    lh = tensor(log_hazard(settings.levels))

    def validate() -> float:
        if T["val"] == "ll":
            q = network(held_x)
            time, event, w = held_obs.split(1, -1)
            left = (q[..., 1:-1] <= time).sum(-1, keepdim=True)
            lower, upper = q.gather(-1, left), q.gather(-1, left + 1)
            slope = (lh[left + 1] - lh[left]) / (upper - lower)
            z = lh[left] + slope * (time - lower)
            nll = z.clamp(max=2.5).exp() - event * (z.clamp(min=-9) + slope.log())
            return float(((nll * w)[..., 0] * held_real).sum() / held_real.sum())
        values = losses.pinball(network(held_x).clamp_(max=limit), held_time, levels)
        return float((values.mean(-1) * held_weight).sum() / held_weight.sum().clamp(min=1e-9))

    schedule = Schedule(
        max_steps=settings.max_steps,
        learning_rate=settings.learning_rate,
        weight_decay=settings.weight_decay,
        patience=settings.patience,
        averaging=T["avg"],
        check_every=T["every"],
    )
    history = train(network, loss, schedule, validate=None if T["val"] == "no" else validate)
    return network, scale, history, located
