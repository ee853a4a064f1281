"""One JSON file per finished cell, so that a run can stop at any time and go on later."""

import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

import pysurvq
from benchmarks.suite import Cell


def path_of(results: Path, cell: Cell) -> Path:
    return results / cell.suite / f"{cell.cohort}--{cell.method}--{cell.replicate}.json"


def write(results: Path, cell: Cell, values: dict[str, Any]) -> None:
    path = path_of(results, cell)
    path.parent.mkdir(parents=True, exist_ok=True)
    labels = {"cohort": cell.cohort, "method": cell.method, "replicate": cell.replicate}
    partial = path.with_suffix(".partial")
    partial.write_text(json.dumps({**labels, "threads": cell.threads, **values}))
    partial.replace(path)


def has_failed(results: Path, cell: Cell) -> bool:
    path = path_of(results, cell)
    return path.exists() and json.loads(path.read_text())["failure"] is not None


def read(results: Path, suite: str) -> pd.DataFrame:
    paths = sorted((results / suite).glob("*.json"))
    return pd.DataFrame([json.loads(path.read_text()) for path in paths])


@cache
def source_digest() -> str:
    """Identifies the code of pysurvq, so that a report can say which records are out of date."""
    files = sorted(Path(pysurvq.__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]
