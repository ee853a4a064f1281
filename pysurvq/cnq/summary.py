"""What a CNQ has fitted, in the user's names: each variable's effect, and the terms that matter."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pysurvq._utils.arrays import Booleans, Floats, Integers
from pysurvq._utils.thinning import even_positions
from pysurvq.data.covariates import Encoding
from pysurvq.distributions import N_DRAWS, Distribution
from pysurvq.distributions.intervals import normal_quantile
from pysurvq.regression import Regression
from pysurvq.regression.terms import TermKind

# A term is listed if it lies this many posterior standard deviations from 0.
_CLEAR = 2.2
_MAX_ROWS = 20_000
_PRINTED_TERMS = 12
_WIDTH = 88
_IN_WORDS = {"main effect": "", "spread": " (stronger early or late)"}


@dataclass(frozen=True, eq=False, repr=False)
class Summary:
    """What a CNQ has fitted.

    Attributes
    ----------
    effects : DataFrame
        A row per contrast: the `variable`, the `value` that is set against a `reference`, and the
        `ratio` of their cumulative hazards at `time`, with its `lower` and `upper` limits. Every
        other variable is at its median, or its commonest level. If hazards are proportional, this
        is the hazard ratio.
    terms : DataFrame
        The regression's terms that matter, strongest first: the `term`, its `kind`, and its
        `strength`, which is its distance from 0 in posterior standard deviations. Wide data have
        a ridge score of all their columns too, which is listed first and has no strength.
    network_share : float
        The share of the prediction that comes from the networks, from 0 to 1.
    time : float
        The time at which the effects are read.
    confidence : float
        The level of the limits.
    """

    effects: pd.DataFrame
    terms: pd.DataFrame
    network_share: float
    time: float
    confidence: float

    def __repr__(self) -> str:
        heading = (
            f"Effects: ratios of cumulative hazards at time {self.time:.4g}, with "
            f"{100 * self.confidence:g}% intervals, for a patient who is typical in every other "
            "variable."
        )
        table = self.effects.to_string(index=False, max_rows=60, float_format="{:.3g}".format)
        effects = [textwrap.fill(heading, _WIDTH), table] if len(self.effects) else []
        return "\n\n".join([describe(self.network_share, self.terms), *effects])


def describe(network_share: float, terms: pd.DataFrame) -> str:
    """The networks' share and the leading terms, as `print` shows them."""
    if network_share == 1:
        return "The networks give the whole prediction."
    text = f"The networks give {network_share:.0%} of the prediction, and the regression the rest."
    if not network_share:
        text = "The regression gives the whole prediction; networks add nothing (0%)."
    named = [
        term + _IN_WORDS.get(kind, f" ({kind})")
        for term, kind in terms[["term", "kind"]].to_numpy()
    ]
    more = f", and {len(named) - _PRINTED_TERMS} more" * (len(named) > _PRINTED_TERMS)
    listed = f"Its terms that matter, strongest first: {', '.join(named[:_PRINTED_TERMS])}{more}."
    return textwrap.fill(f"{text} {listed if named else 'No term of it stands out.'}", _WIDTH)


def typical_values(matrix: Floats, weight: Floats, two_valued: Booleans) -> Floats:
    """(4, columns): each column's mean, its median, and the two values that are contrasted."""
    sample = even_positions(len(matrix), _MAX_ROWS)
    shares = [0.05, 0.25, 0.5, 0.75, 0.95]
    lower, low, median, high, higher = np.quantile(matrix[sample], shares, 0, method="inverted_cdf")
    # Where the quartiles are equal, values from further out are contrasted.
    for bottom, top in (lower, higher), (matrix.min(axis=0), matrix.max(axis=0)):
        flat = (low == high) | two_valued
        low, high = np.where(flat, bottom, low), np.where(flat, top, high)
    median = np.where(two_valued, np.where(2 * median > low + high, high, low), median)
    return np.array([weight @ matrix / weight.sum(), median, low, high])


def term_table(regression: Regression | None, encoding: Encoding) -> pd.DataFrame:
    rows = (
        [row for row in _terms(regression, encoding) if not row[2] < _CLEAR] if regression else []
    )
    table = pd.DataFrame(rows, columns=["term", "kind", "strength"])
    return table.sort_values("strength", ascending=False, na_position="first", ignore_index=True)


def contrasts(
    encoding: Encoding, typical: Floats, columns: Integers
) -> tuple[pd.DataFrame, Floats]:
    """For each variable that has one of `columns`: labels, and a value's row then a reference's."""
    found = list(_contrasts(encoding, typical, set(columns.tolist())))
    labels = pd.DataFrame([each for each, _ in found], columns=["variable", "value", "reference"])
    return labels, np.reshape([rows for _, rows in found], (2 * len(found), typical.shape[1]))


def hazard_ratios(pairs: Distribution, time: float, confidence: float) -> pd.DataFrame:
    """The cumulative hazard of each odd row over that of the row after it."""

    def log_ratios(distribution: Distribution) -> Floats:
        hazard = distribution.cumulative_hazard_at(np.full(len(distribution), time))
        return -np.diff(np.log(np.clip(hazard, 1e-30, 1e30)).reshape(-1, 2))[:, 0]

    error = np.std([log_ratios(draw) for draw in pairs.draws(2 * N_DRAWS)], axis=0)
    margins = normal_quantile(confidence) * np.outer(error, [0, -1, 1])
    ratios = np.exp(log_ratios(pairs)[:, None] + margins)
    return pd.DataFrame(ratios, columns=["ratio", "lower", "upper"])


def _terms(regression: Regression, encoding: Encoding) -> Iterator[tuple[str, str, float]]:
    terms, names = regression.terms, encoding.columns
    position: dict[int, list[int]] = {}
    of_one_column = {
        TermKind.LINEAR: terms.linear,
        TermKind.SKEW: terms.curved,
        TermKind.CURVE: terms.curved,
        TermKind.THRESHOLD: terms.stepped,
    }
    for kind, columns in of_one_column.items():
        for column, own in zip(columns.tolist(), terms.positions(kind).tolist(), strict=True):
            position[column] = position.get(column, []) + own
    # A line and a curve, or two levels, can stand in for each other, so they are judged together.
    for name, own in encoding.terms.items():
        if used := [each for j in own for each in position.get(j, [])]:
            yield name, "main effect", regression.strengths(np.array([used]))[0]
    for kind, columns in terms.columns.items():
        if kind is TermKind.LINEAR:
            continue
        for number, strength in enumerate(regression.strengths(terms.positions(kind))):
            name = " * ".join(names[j] for j in columns[number])
            if kind is TermKind.THRESHOLD:
                scores = regression.scores[columns[number]]
                cut = np.interp(terms.cuts[number].mean(), scores.values[0], scores.knots[0])
                name += f" > {cut:.3g}"
            yield name, kind.value, strength
    if terms.has_ridge:
        # The score is an offset, and has no coefficient to test.
        yield f"all {len(names)} columns", TermKind.RIDGE.value, np.nan


def _contrasts(
    encoding: Encoding, typical: Floats, used: set[int]
) -> Iterator[tuple[tuple[str, str, str], Floats]]:
    """Each contrast's labels, and the rows that have its value and its reference."""
    mean, patient, low, high = typical.copy()
    codes = {}
    for name, levels in encoding.levels.items():
        codes[name] = np.equal.outer(levels, encoding.indicated(name)).astype(np.float64)
        own = encoding.terms[name]
        shares = np.append(1 - mean[own].sum(), mean[own])[-len(levels) :]
        patient[own] = codes[name][shares.argmax()]

    def rows(columns: list[int], value: Floats, reference: Floats) -> Floats:
        pair = np.array([patient, patient])
        pair[:, columns] = [value, reference]
        return pair

    for name, own in encoding.terms.items():
        if used.isdisjoint(own):
            continue
        if name in codes:
            first, *others = encoding.levels[name]
            for level, code in zip(others, codes[name][1:], strict=True):
                yield (name, level, first), rows(own, code, codes[name][0])
            continue
        for j in (j for j in own if high[j] > low[j]):
            labels = encoding.columns[j], f"{high[j]:.4g}", f"{low[j]:.4g}"
            yield labels, rows([j], high[[j]], low[[j]])
