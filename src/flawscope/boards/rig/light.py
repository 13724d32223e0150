"""How evenly a rig is lit: a coarse table of percentages over the camera's picture."""

import numpy as np

from flawscope.boards.rig.camera import Camera
from flawscope.core.arrays import Array
from flawscope.core.errors import FlawscopeError

Light = tuple[tuple[float, ...], ...]
"""Rows of brightness, from corner to corner, in percent of that to which wood is brought up."""

MOST_GAIN = 2.5
"""Brightening by more would pass noise off as wood that was seen."""


def check_light(light: Light, camera: Camera) -> None:
    """Refuse a table that cannot be laid over this camera's pictures."""
    if not light or not light[0] or len({len(row) for row in light}) > 1:
        raise FlawscopeError("the light's percent needs rows that are all equally long")
    if not all(0 < percent <= 100 for row in light for percent in row):
        raise FlawscopeError("the light's percent must be above 0 and at most 100")
    if camera.travel_axis == "y" and len(light) > 1:
        raise FlawscopeError("under this line camera, the light's percent has only one row")
    if camera.travel_axis == "x" and len(light[0]) > 1:
        raise FlawscopeError("under this line camera, the light's percent has one number a row")


def brightness_at(light: Light, camera: Camera, points: Array) -> Array:
    """Interpolate the table at the camera's pixels, (..., 2). Full light is 1."""
    table = np.array(light) / 100
    last = np.array(table.shape[::-1]) - 1
    places = np.clip(points / np.maximum(2 * camera.middle, 1), 0, 1) * last
    left, top = np.moveaxis(places.astype(int), -1, 0)
    right, bottom = np.minimum(left + 1, last[0]), np.minimum(top + 1, last[1])
    rightwards, downwards = np.moveaxis(places % 1, -1, 0)
    upper = table[top, left] * (1 - rightwards) + table[top, right] * rightwards
    lower = table[bottom, left] * (1 - rightwards) + table[bottom, right] * rightwards
    return upper * (1 - downwards) + lower * downwards


def gain_at(light: Light, camera: Camera, points: Array) -> Array:
    """Give the factor that evens the light. It is never under 1, so what is clipped stays so."""
    return np.clip(1 / brightness_at(light, camera, points), 1, MOST_GAIN)
