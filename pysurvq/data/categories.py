"""The levels of a category, and how to tell one from numbers read as text or an identifier."""

import html
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import pandas as pd

MAX_LEVELS = 100
# Up to this many levels, a declared category may be anything: grades "1" to "4", age bands.
_FEW_LEVELS = 20
_NUMBER = re.compile(
    r"\s*[<>=~≤≥]*\s*[-+(\N{MINUS SIGN}]?(\d[\d.,'\s]*|[.,]\d+)([eE][-+]?\d+)?\s*[-%)]?\s*"
)
_PLAIN_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?")
# Numbers with a unit or a currency, and dates: "54 y", "$1,200", "2020-01-31", "Jan 31, 2020".
_MEASUREMENT = re.compile(r"\W*\d.*|\w{3,9}\.? \d\d?,? \d{4}")
# Electronic case report forms export their labels with their markup: "<b>male</b>".
_HTML_ELEMENT = re.compile(r"<(\w+)[^<>]*>([^<>]*)</\1>")
_MISSING_MARKS = {"", ".", "?", "-", "na", "<na>", "n/a", "#n/a", "nan", "null"}


def indicator_name(name: str, level: str) -> str:
    """The name of a level's column, in both languages: `stage=II`."""
    return f"{name}={level}"


def label(value: Any) -> str:
    """The text that names a level."""
    if isinstance(value, bytes):  # as pandas reads text from SAS files
        return value.decode(errors="backslashreplace")
    # A category of whole numbers turns to floats when a file has a gap; both name one level.
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def learn_levels(name: str, column: pd.Series) -> tuple[str, ...]:
    """The levels that occur: in a category's own order, and sorted for text."""
    kind = pd.api.types.infer_dtype(column)
    if kind == "complex":
        raise ValueError(f"Complex data not supported: column {name!r} must be real.")
    if kind in ("date", "datetime", "datetime64", "period", "time"):
        raise ValueError(
            f"Column {name!r} holds dates. Convert it to a number, such as years since a fixed day."
        )
    if kind == "mixed" and not all(map(pd.api.types.is_hashable, column)):
        raise TypeError(
            f"Column {name!r} holds lists or other collections, but each value of the argument "
            "must be a string or a number. Spread them over several columns."
        )
    declared = isinstance(column.dtype, pd.CategoricalDtype)
    if declared:
        used = column.cat.remove_unused_categories().cat.categories
        levels = list(dict.fromkeys(map(label, used)))
    else:
        levels = sorted({label(value) for value in column.dropna().unique()})
    check_levels(name, levels, n_rows=len(column), declared=declared)
    return tuple(levels)


def check_levels(name: str, levels: Sequence[str], *, n_rows: int, declared: bool) -> None:
    """Refuse a column whose distinct values `levels` are unlikely to be categories.

    `declared` is true for a pandas category or an R factor, and false for plain text.
    """
    if not declared or len(levels) > _FEW_LEVELS:
        _refuse_numbers(name, levels, declared)
    if len(levels) > MAX_LEVELS or len(levels) > max(_FEW_LEVELS, n_rows / 2):
        raise ValueError(
            f"Column {name!r} has {len(levels)} distinct values in {n_rows} rows, such as "
            f"{levels[0]!r}. If it is an identifier or free text, drop it; otherwise merge its "
            f"levels (the limit is {MAX_LEVELS}, and half the rows)."
        )
    if not declared:
        _refuse_measurements(name, levels)
        _refuse_slips(name, levels)


def _refuse_numbers(name: str, levels: Sequence[str], declared: bool) -> None:
    stated = [level for level in levels[:1000] if level.strip().lower() not in _MISSING_MARKS]
    numbers = [level for level in stated if _NUMBER.fullmatch(level)]
    if len(numbers) <= len(stated) / 2 or (declared and all(map(str.isdigit, levels))):
        return
    odd = [level for level in levels if not _PLAIN_NUMBER.fullmatch(level)]
    example = next(filter(str.strip, odd), (odd or levels)[0])  # a blank is rarely the cause
    remedy = (
        f"merge them into {_FEW_LEVELS} or fewer"
        if declared
        else "declare it as a category (a factor in R)"
    )
    raise ValueError(
        f"Column {name!r} holds numbers read as text, such as {example!r}. Convert it to numbers "
        f"or, if these are a few categories, {remedy}."
    )


def _refuse_measurements(name: str, levels: Sequence[str]) -> None:
    found = [level for level in levels if _MEASUREMENT.fullmatch(level)]
    if len(found) > _FEW_LEVELS:
        raise ValueError(
            f"Column {name!r} has {len(found)} distinct values that look like measurements or "
            f"dates read as text, such as {found[0]!r}. Convert it to numbers or, if these are "
            "categories, declare it as a category (a factor in R)."
        )


def _plain_spelling(level: str) -> str:
    """Without case, HTML, invisible characters, extra spaces or a closing mark."""
    text = html.unescape(_HTML_ELEMENT.sub(r"\2", level))
    text = unicodedata.normalize("NFKC", text).casefold()
    text = " ".join("".join(c for c in text if unicodedata.category(c) != "Cf").split())
    return text.rstrip(".,; ")


def _refuse_slips(name: str, levels: Sequence[str]) -> None:
    spellings: dict[str, str] = {}
    for level in levels:
        plain = _plain_spelling(level)
        if plain in _MISSING_MARKS - {"-"}:
            problem = f"the value {level!r}, which may mean missing"
        elif plain in spellings:
            problem = f"both {spellings[plain]!r} and {level!r}, which may be one level"
        else:
            spellings[plain] = level
            continue
        raise ValueError(
            f"Column {name!r} has {problem}. Recode it or, to keep its values as they are, "
            "declare it as a category (a factor in R)."
        )
