"""NSOTree: an oblique survival tree, trained as a network on the Cox partial likelihood."""

from pysurvq.nsotree.model import NSOTree

__all__ = ["NSOTree"]
