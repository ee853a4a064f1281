"""Projecting the number of events in a study that is still under way."""

from pysurvq.projection.project import project_events

__all__ = ["project_events"]
