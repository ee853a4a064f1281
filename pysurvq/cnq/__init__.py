"""CNQ: censored, non-crossing quantile networks (see docs/cnq.md)."""

from pysurvq.cnq.model import CNQ

__all__ = ["CNQ"]
