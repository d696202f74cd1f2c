"""Containers of events."""

from pyevdtl._limits import MAX_SIDE
from pyevdtl.events.batch import EventBatch, collate, concatenate
from pyevdtl.events.stream import Events
from pyevdtl.events.times import NO_WINDOW, to_microseconds

__all__ = [
    "MAX_SIDE",
    "NO_WINDOW",
    "EventBatch",
    "Events",
    "collate",
    "concatenate",
    "to_microseconds",
]
