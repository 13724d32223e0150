"""Where each of a camera's pixels lies on the wood's face."""

from dataclasses import dataclass

import numpy as np

from flawscope.core.arrays import Array, Scale
from flawscope.core.errors import FlawscopeError
from flawscope.core.results import Axis
from flawscope.core.scale import SCALE_RANGE_MM

Pair = tuple[float, float]

_NONE = (0.0, 0.0)
_LONGEST_SIDE_PX = 32_000
"""OpenCV's fixed-point tables hold 16 bits."""
_MOST_SHEAR = 0.9
"""At 1 the two axes would fall together."""
_MOST_LENS_OFFSET = 0.2
"""In radii. No lens is mounted further off the sensor's middle."""
_MOST_MAGNIFICATION = 5
"""A pixel that the lens or the slant spreads over more is too near the horizon to be used."""
_RADII = np.linspace(0, 1, 1024)


@dataclass(frozen=True, kw_only=True)
class Camera:
    """The size of a camera's pictures, their scale, its slant and its lens.

    Places are taken from the picture's middle, in *radii* of half its diagonal. The lens is undone
    by Fitzgibbon's division model, then the slant by a projective division, and last the shear.
    A line camera has a lens and a slant only along its line.
    """

    width: int | None
    """In pixels. None along the travel under a line camera, where any length is taken."""
    height: int | None
    mm_per_px: Scale | None = None
    """In the middle of the picture."""
    slant: Pair = _NONE
    shear: Pair = _NONE
    distortion: Pair = _NONE
    """The coefficients of the radius squared and to the fourth; below zero for a barrel."""
    lens_offset: Pair = _NONE

    @property
    def travel_axis(self) -> Axis | None:
        """The axis along which a line camera's pictures grow; None for an area camera."""
        if self.width is None:
            return "x"
        return "y" if self.height is None else None

    @property
    def is_square_on(self) -> bool:
        """Whether there is neither a slant nor a lens to undo."""
        return self.slant == self.shear == self.distortion == _NONE

    @property
    def middle(self) -> Array:
        """The middle of the sensor, in pixels."""
        return np.array([self.width or 0, self.height or 0]) / 2

    @property
    def radius(self) -> float:
        """The pixels from the middle of the sensor to its corner."""
        return float(np.hypot(*self.middle))

    def takes(self, size: tuple[int, int]) -> bool:
        """Whether its pictures may have this width and height."""
        return self.width in (None, size[0]) and self.height in (None, size[1])

    def flatten(self, points: Array) -> Array:
        """Move pixels, (..., 2), to where a perfect camera straight above would see them."""
        on_sensor, travel = self._split(points)
        from_lens = on_sensor - self.lens_offset
        radii = np.linalg.norm(from_lens, axis=-1, keepdims=True)
        straight = self.lens_offset + from_lens / self._squeeze(radii)
        level = straight / (1 + straight @ self.slant)[..., None]
        return self._join(level @ self._shear_matrix().T, travel)

    def unflatten(self, points: Array) -> Array:
        """Undo `flatten`. What the camera cannot see comes out beyond its picture."""
        sheared, travel = self._split(points)
        level = sheared @ np.linalg.inv(self._shear_matrix()).T
        straight = level / np.maximum(1 - level @ self.slant, 1e-3)[..., None]
        from_lens = straight - self.lens_offset
        true_radii = np.maximum(np.linalg.norm(from_lens, axis=-1, keepdims=True), 1e-9)
        known = self._radii_in_view()
        radii = np.interp(true_radii, known / self._squeeze(known), known)
        return self._join(self.lens_offset + from_lens * radii / true_radii, travel)

    def to_mm(self, points: Array) -> Array:
        """Give the places of pixels on the wood's face. It needs a scale."""
        return self.flatten(points) * self.mm_per_px

    def check(self) -> None:
        """Refuse figures that no camera can have."""
        sides = [side for side in (self.width, self.height) if side is not None]
        if not sides:
            raise FlawscopeError('only one of width and height can be "any"')
        if not all(16 <= side <= _LONGEST_SIDE_PX for side in sides):
            raise FlawscopeError(f"width and height must be from 16 to {_LONGEST_SIDE_PX} pixels")
        least, most = SCALE_RANGE_MM
        if self.mm_per_px and not all(least <= side <= most for side in self.mm_per_px):
            raise FlawscopeError(f"mm_per_px must be from {least} to {most:g}")
        if not np.abs(self.shear).max() <= _MOST_SHEAR:
            raise FlawscopeError(f"shear must be from -{_MOST_SHEAR} to {_MOST_SHEAR}")
        if self.travel_axis:
            along = "xy".index(self.travel_axis)
            if self.slant[along] or self.lens_offset[along] or any(self.shear):
                raise FlawscopeError(
                    f"a line camera has no shear, and no slant or offset along {self.travel_axis}"
                )
        self._check_lens()
        self._check_slant()

    def _check_lens(self) -> None:
        if not np.hypot(*self.lens_offset) <= _MOST_LENS_OFFSET:
            raise FlawscopeError(f"the lens's offset must be at most {_MOST_LENS_OFFSET}")
        radii = self._radii_in_view()
        squeeze = self._squeeze(radii)
        if not (squeeze.min() > 1 / _MOST_MAGNIFICATION and np.diff(radii / squeeze).min() > 0):
            raise FlawscopeError("the lens's distortion is so strong that it folds the picture")

    def _check_slant(self) -> None:
        corner = self.middle / self.radius / self._squeeze(np.ones(1))
        if not 1 - np.abs(self.slant) @ corner > 1 / _MOST_MAGNIFICATION:
            raise FlawscopeError("the slant is so steep that the picture reaches the horizon")

    def _radii_in_view(self) -> Array:
        return _RADII * (1.01 + np.hypot(*self.lens_offset))

    def _squeeze(self, radii: Array) -> Array:
        return 1 + self.distortion[0] * radii**2 + self.distortion[1] * radii**4

    def _shear_matrix(self) -> Array:
        return np.array([[1, self.shear[0]], [self.shear[1], 1]])

    def _split(self, points: Array) -> tuple[Array, Array]:
        """Part pixels into their place on the sensor, in radii, and the belt's travel."""
        travel = points * (self.middle == 0)
        return (points - travel - self.middle) / self.radius, travel

    def _join(self, on_sensor: Array, travel: Array) -> Array:
        return on_sensor * self.radius + self.middle + travel
