"""Migrations of a CNQ's settings and state."""

from typing import Any


def from_version_1(header: dict[str, Any]) -> dict[str, Any]:
    return header
