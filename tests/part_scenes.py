"""Generated pictures of a part on a background, whose pose is known."""

from dataclasses import dataclass

import cv2
import numpy as np

KINDS = ("screw", "bracket", "plate", "nut", "gear", "tablet", "capsule", "washer")
SYMMETRY_DEGREES = {"nut": 60, "washer": 0}
"""The turn after which a kind looks the same: 0 for any, and 360 if it is not listed."""
FLAWS = ("speck", "scratch", "broken_tip", "third_missing", "bent", "stain", "discoloured", "chip")

LIGHT_BELT = (190, 190, 185)
DARK_BELT = (25, 27, 30)
_SPRITE_PX = 200
_SPRITE_RADIUS_PX = 96


@dataclass(frozen=True)
class Part:
    """A part `length` long with its middle at `place`, both as shares of the picture's side.

    `angle` is in degrees, clockwise.
    """

    kind: str = "bracket"
    angle: float = 0.0
    place: tuple[float, float] = (0.5, 0.5)
    flaw: str | None = None
    length: float = 0.5
    colour: tuple[int, int, int] = (105, 90, 70)
    flipped: bool = False

    def to_picture(self, side):
        """Give the 2x3 map to the picture from the part's frame, in which it spans -1 to 1."""
        cos, sin = np.cos(np.radians(self.angle)), np.sin(np.radians(self.angle))
        turn = np.array([[cos, -sin], [sin, cos]]) * (1, -1 if self.flipped else 1)
        return np.column_stack([turn * self.length / 2, self.place]) * side


def part_scene(
    *parts,
    seed=0,
    side=256,
    background=LIGHT_BELT,
    light=1.0,
    vignetting=0.0,
    shadow=0.0,
    texture=0.0,
    noise=2.0,
    grey=False,
):
    """Photograph any number of parts, or none.

    `light` is one gain or one for each channel. `vignetting` and `shadow` are the shares of light
    lost in the corners and beside the parts. `texture` and `noise` are deviations in grey levels.
    """
    rng = np.random.default_rng(seed)
    weave = cv2.resize(rng.standard_normal((64, 64), np.float32), (side, side))
    pixels = np.float32(background) + texture * weave[..., None] / weave.std()
    for part in parts:
        colours, opacity = _lay(part, side, rng)
        cast = cv2.GaussianBlur(np.roll(opacity, side // 40, axis=(0, 1)), (0, 0), side / 50)
        pixels *= 1 - shadow * cast[..., None]
        pixels += opacity[..., None] * (colours - pixels)
    y, x = np.indices((side, side), np.float32) / side - 0.5
    pixels *= (1 - 2 * vignetting * (x * x + y * y))[..., None] * np.float32(light)
    pixels += noise * rng.standard_normal((side, side, 1), np.float32)
    pixels = pixels.clip(0, 255).round().astype(np.uint8)
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) if grey else pixels


def anywhere(rng, kind="bracket", **others):
    """Give a part at any angle, and at any place where a part of the default length is in view."""
    return Part(kind, rng.uniform(0, 360), tuple(rng.uniform(0.32, 0.68, 2)), **others)


def any_light(rng):
    """Give gains for `light`: exposure within 25%, and white balance within 6%."""
    return rng.uniform(0.75, 1.25) * rng.uniform(0.94, 1.06, 3)


def _lay(part, side, rng):
    """Give the part's colours and opacity in the picture."""
    y, x = (np.indices((_SPRITE_PX, _SPRITE_PX), np.float32) + 0.5 - _SPRITE_PX / 2) / (
        _SPRITE_RADIUS_PX
    )
    if part.flaw == "bent":
        y = y - 0.35 * np.maximum(x, 0) ** 2
    solid, shade = _draw(part.kind, x, y)
    shade = shade + 0.03 * cv2.resize(rng.standard_normal((32, 32), np.float32), x.shape)
    colours = shade[..., None] * np.float32(part.colour)
    _spoil(part.flaw, solid, colours, x, y, rng)

    to_picture = part.to_picture(side)
    linear = to_picture[:, :2] / _SPRITE_RADIUS_PX
    matrix = np.column_stack(
        [linear, to_picture[:, 2] - 0.5 - linear @ np.full(2, (_SPRITE_PX - 1) / 2)]
    )
    sprite = np.dstack([colours, solid]).astype(np.float32)
    sprite = cv2.GaussianBlur(sprite, (0, 0), _SPRITE_RADIUS_PX / (part.length * side))
    laid = cv2.warpAffine(sprite, matrix, (side, side))
    return laid[..., :3], np.ascontiguousarray(laid[..., 3])


def _draw(kind, x, y):
    """Give where the part is solid, and how bright it is there."""
    radius, angle = np.hypot(x, y), np.arctan2(y, x)
    plain = np.ones_like(x)

    def hole(at_x, at_y, size):
        return np.hypot(x - at_x, y - at_y) < size

    def bar(x0, x1, y0, y1):
        return (x > x0) & (x < x1) & (y > y0) & (y < y1)

    if kind == "screw":
        thread = 0.03 * np.sin(45 * x + 8 * y) * (x > -0.2)
        shank = np.minimum(0.11 + thread, 0.5 * (1 - x))
        half_width = np.maximum(shank, 0.27 - 0.7 * (x + 0.96))
        return (abs(y) < half_width) & (x > -0.96), 1.15 - 2 * abs(y) + 5 * thread
    if kind == "bracket":
        arms = bar(-0.88, 0.88, -0.45, -0.05) | bar(-0.88, -0.45, -0.45, 0.45)
        return arms & ~hole(0.6, -0.25, 0.1) & ~hole(-0.66, 0.22, 0.1), plain
    if kind == "plate":
        return bar(-0.7, 0.7, -0.7, 0.7) & ~hole(0.4, 0.3, 0.13), plain
    if kind == "nut":
        across_flats = radius * np.cos(angle % (np.pi / 3) - np.pi / 6)
        return (across_flats < 0.866) & (radius > 0.45), plain
    if kind == "gear":
        teeth = radius < 0.92 + 0.08 * np.tanh(3 * np.cos(18 * angle))
        return teeth & (radius > 0.28) & ~bar(0, 0.45, -0.09, 0.09), plain
    if kind == "tablet":
        letter = bar(-0.3, -0.2, -0.4, 0.4) | bar(-0.3, 0.3, -0.4, -0.3) | bar(-0.3, 0.15, 0, 0.1)
        return radius < 1, 1 - 0.3 * letter
    if kind == "capsule":
        return np.hypot(np.maximum(abs(x) - 0.65, 0), y) < 0.35, np.where(x > 0.05, 1.3, 0.5)
    if kind == "washer":
        return (radius < 1) & (radius > 0.45), plain
    raise ValueError(f"no part is called {kind}")


def _spoil(flaw, solid, colours, x, y, rng):
    spot = rng.choice(np.flatnonzero(cv2.erode(solid.astype(np.uint8), np.ones((9, 9)))))
    from_x, from_y = x - x.flat[spot], y - y.flat[spot]
    if flaw == "speck":
        colours[np.hypot(from_x, from_y) < 0.05] *= 0.2
    elif flaw == "scratch":
        colours[(abs(from_x - from_y) < 0.025) & (abs(from_x) < 0.2)] = 230
    elif flaw == "stain":
        colours[np.hypot(from_x, from_y) < 0.45] *= 0.4
    elif flaw == "discoloured":
        colours *= np.float32([1.4, 0.9, 0.6])
    elif flaw in ("broken_tip", "third_missing"):
        solid &= x < np.quantile(x[solid], 0.95 if flaw == "broken_tip" else 0.67)
    elif flaw == "chip":
        solid |= np.hypot(x - 0.85, y - 0.85) < 0.09
    elif flaw not in (None, "bent"):
        raise ValueError(f"no flaw is called {flaw}")
