"""What cameras and lights do to a picture. Local harm falls on the largest knot.

Training must never use these, or the benchmarks would no longer check it.
"""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator
from shots import Shot, blend, mottle, ramp

from flawscope.core.arrays import Array
from flawscope.io.labels.marks import Mark


def raw_bayer(shot: Shot, rng: Generator) -> Shot:
    """A colour sensor's mosaic, taken for a grey picture."""
    width, height = shot.size
    channel = (np.arange(height)[:, None] + rng.integers(2)) % 2 + np.arange(width) % 2
    mosaic = np.take_along_axis(shot.pixels, channel[..., None], axis=2)
    return replace(shot, pixels=mosaic.repeat(3, axis=2))


def out_of_focus(shot: Shot, rng: Generator, *, disc_mm: float) -> Shot:
    """Each point is spread over a disc of this diameter."""
    columns, rows = (int(disc_mm / mm) // 2 * 2 + 3 for mm in shot.scale)
    x = (np.arange(columns) - columns // 2) * shot.scale[0]
    y = (np.arange(rows) - rows // 2) * shot.scale[1]
    disc = ramp(disc_mm / 2 - np.hypot(x, y[:, None]), max(shot.scale))
    return replace(shot, pixels=cv2.filter2D(shot.pixels, -1, disc / disc.sum()))


def one_side_blurred(shot: Shot, rng: Generator, *, disc_mm: float) -> Shot:
    """A tilted lens, or a smear on it."""
    blurred = out_of_focus(shot, rng, disc_mm=disc_mm).levels
    return shot.showing(blend(shot.levels, blurred, ramp(_into_one_half(shot, rng) + 15, 30)))


def motion(shot: Shot, rng: Generator, *, across_mm: float = 0, along_mm: float = 0) -> Shot:
    """The board moves this far while the shutter is open."""
    smear = max(1, round(across_mm / shot.scale[0])), max(1, round(along_mm / shot.scale[1]))
    return replace(shot, pixels=cv2.blur(shot.pixels, smear))


def half_in_shadow(shot: Shot, rng: Generator, *, light: float) -> Shot:
    """One side is only so bright."""
    shade = 1 - (1 - light) * ramp(_into_one_half(shot, rng) + 3, 6)
    return noisy(shot.showing(shot.levels * shade[..., None]), rng, deviation=1.5)


def overexposed(shot: Shot, rng: Generator, *, gain: float) -> Shot:
    """The wood clips, its red first."""
    return shot.showing(shot.levels * gain)


def underexposed(shot: Shot, rng: Generator, *, gain: float) -> Shot:
    """The picture sinks into the sensor's noise."""
    return noisy(shot.showing(shot.levels * gain), rng, deviation=3)


def glare(shot: Shot, rng: Generator, *, levels: float) -> Shot:
    """A lamp's reflection, about 60 by 90 mm, which adds so many levels at its middle."""
    x, y = shot.from_point_mm(shot.spot_mm(rng) + rng.normal(0, 4, 2))
    patch = np.exp(-(((x / 32) ** 2 + (y / 48) ** 2) ** 2))
    return shot.showing(shot.levels + levels * patch[..., None])


def noisy(shot: Shot, rng: Generator, *, deviation: float) -> Shot:
    """The sensor's gain is turned up."""
    noise = rng.standard_normal(shot.pixels.shape, np.float32)
    return shot.showing(shot.levels + deviation * noise)


def hazy(shot: Shot, rng: Generator, *, veil: float) -> Shot:
    """Lit dust or steam takes this share of the contrast."""
    return shot.showing(blend(shot.levels, (195, 190, 180), np.array([[veil]], np.float32)))


def dirty_window(shot: Shot, rng: Generator, *, veil: float) -> Shot:
    """Sawdust on the camera's window, far out of focus, and thickest over the knot."""
    x, y = shot.from_point_mm(shot.spot_mm(rng))
    dust = 0.5 + 0.15 * mottle(shot, rng, 25, 25) + 0.6 * np.exp(-(x**2 + y**2) / 40**2)
    return shot.showing(blend(shot.levels, (165, 140, 100), veil * dust.clip(0, 1)))


def jpeg(shot: Shot, rng: Generator, *, quality: int) -> Shot:
    """Saved at this quality, out of 100."""
    bgr = cv2.cvtColor(shot.pixels, cv2.COLOR_RGB2BGR)
    _, encoded = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])
    pixels = cv2.cvtColor(cv2.imdecode(encoded, cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)
    return replace(shot, pixels=pixels)


def coarse(shot: Shot, rng: Generator, *, mm_per_px: float) -> Shot:
    """Too few pixels, with the scale given truly."""
    size = (shot.size_mm / mm_per_px).round().astype(int)
    pixels = cv2.resize(shot.pixels, size.tolist(), interpolation=cv2.INTER_AREA)
    zoom = np.tile(size / shot.size, 2)
    marks = [Mark(kind, tuple(box * zoom)) for kind, box, _ in shot.marks]
    return Shot(shot.name, pixels, tuple((shot.size_mm / size).tolist()), marks)


def enlarged(shot: Shot, rng: Generator, *, mm_per_px: float) -> Shot:
    """Too few pixels, enlarged again so that the scale does not tell."""
    small = coarse(shot, rng, mm_per_px=mm_per_px).pixels
    return replace(shot, pixels=cv2.resize(small, shot.size, interpolation=cv2.INTER_CUBIC))


def dropped_rows(shot: Shot, rng: Generator, *, band_mm: float, repeated: bool = False) -> Shot:
    """Rows lost on the way from the camera are black, or else repeat the last that arrived."""
    reach = band_mm / 2 + 5  # at the frame's end, a black band would pass for the board's end
    _, y = shot.from_point_mm(shot.spot_mm(rng).clip(reach, shot.size_mm - reach))
    lost = np.flatnonzero(np.abs(y) < band_mm / 2)
    pixels = shot.pixels.copy()
    pixels[lost] = pixels[lost[0] - 1] if repeated else 0
    return replace(shot, pixels=pixels)


def flicker(shot: Shot, rng: Generator, *, depth: float) -> Shot:
    """Lamps on the mains leave bands in a line camera's picture."""
    _, y = shot.grid_mm()
    wave = np.sin(2 * np.pi * (y / rng.uniform(15, 30) + rng.uniform()))
    return shot.showing(shot.levels * (1 - depth * (1 + wave) / 2)[..., None])


def tinted(shot: Shot, rng: Generator, *, gains: tuple[float, float, float]) -> Shot:
    """A wrong white balance."""
    return shot.showing(shot.levels * np.float32(gains))


def _into_one_half(shot: Shot, rng: Generator) -> Array:
    """How far each column lies, in millimetres, inside the half with the largest knot."""
    middle = shot.size_mm / 2
    x, _ = shot.from_point_mm(middle)
    return x if shot.spot_mm(rng)[0] > middle[0] else -x
