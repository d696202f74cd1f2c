"""Procedural scenes, and the events that a camera would see in them."""

from pyevdtl.sim.shapes import MovingShapes, record

__all__ = ["MovingShapes", "record"]
