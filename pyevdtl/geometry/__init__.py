"""Cameras: their lenses, their poses, and the points that they see."""
