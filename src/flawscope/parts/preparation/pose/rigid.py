"""Turns and shifts as 2x3 maps."""

import math

import numpy as np

from flawscope.core.arrays import Array


def rotation(angle: float) -> Array:
    """Give the 2x2 matrix that turns by `angle` radians, clockwise as a picture is shown."""
    cos, sin = math.cos(angle), math.sin(angle)
    return np.array([[cos, -sin], [sin, cos]])


def affine(linear: Array, shift: Array) -> Array:
    """Join a 2x2 matrix and a shift into a 2x3 map."""
    return np.concatenate([linear, shift[:, None]], axis=1)


def apply(matrix: Array, points: Array) -> Array:
    """Map one point, or (n, 2) of them."""
    return points @ matrix[:, :2].T + matrix[:, 2]


def chain(first: Array, then: Array) -> Array:
    """Give the map that does one and then the other."""
    return affine(then[:, :2] @ first[:, :2], apply(then, first[:, 2]))


def invert(matrix: Array) -> Array:
    """Undo a map that only turns and shifts."""
    back = matrix[:, :2].T
    return affine(back, -back @ matrix[:, 2])
