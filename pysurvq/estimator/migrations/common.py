"""Migrations of the part of a header that all models share."""

from typing import Any


def from_version_1(header: dict[str, Any]) -> dict[str, Any]:
    """Version 1 had no indicator for a first level, no ranges of training and no imputation."""
    return header | {
        "ordered": [],
        "every_level": False,
        "formula": None,
        "dummies": [],
        "ranges": None,
        "imputation": None,
        "imputed": [],
        "indicators": [],
    }
