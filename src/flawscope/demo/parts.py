"""Generated weld seams, sound and flawed."""

import cv2
import numpy as np

from flawscope.core.arrays import Array, Pixels

FLAWS = ("pore", "crack", "spatter")

_SPATTER_GREY = 235
_CAVITY_GREY = 30  # of pores and cracks
_FLAW_SOFTNESS_PX = 0.7
_NOISE_GREY_LEVELS = 2


def generate_weld(
    seed: int, flaw: str | None = None, size: tuple[int, int] = (192, 128)
) -> tuple[Pixels, Array]:
    """Return a grey picture of a bead across a brushed plate, and a mask of its flaw."""
    rng = np.random.default_rng(seed)
    width, height = size
    pixels = _sound_weld(rng, width, height)

    mask = _flaw_mask(rng, flaw, width, height)
    opacity = cv2.GaussianBlur(mask / np.float32(255), (0, 0), _FLAW_SOFTNESS_PX)
    flaw_grey = _SPATTER_GREY if flaw == "spatter" else _CAVITY_GREY
    pixels += opacity * (flaw_grey - pixels)

    exposure = rng.uniform(0.93, 1.07)
    pixels = pixels * exposure + rng.normal(0, _NOISE_GREY_LEVELS, pixels.shape)
    return np.clip(pixels, 0, 255).astype(np.uint8), mask > 0


def _sound_weld(rng: np.random.Generator, width: int, height: int) -> Array:
    """Draw a shiny, rippled bead that wanders a little, on a plate that is darker beside it."""
    y, x = np.indices((height, width), np.float32)
    offset_px = rng.normal(0, 2)
    wander_px = 1.5 * np.sin(x / rng.uniform(25, 45) + rng.uniform(0, 7))
    centre_line = height / 2 + offset_px + wander_px
    half_width_px = height * rng.uniform(0.19, 0.22)
    across = (y - centre_line) / half_width_px  # -1 and 1 at the bead's edges

    ripples = np.sin((x + 14 * across**2) / rng.uniform(1.7, 2.0) + rng.uniform(0, 7))
    highlight = np.exp(-((across + 0.25) ** 2) * 2.2)
    bead = 95 + 105 * highlight + 13 * ripples

    brushing = cv2.blur(rng.standard_normal((height, width), np.float32), (21, 1))
    edge_shadow = np.exp(-((np.abs(across) - 1) ** 2) * 5)
    plate = 120 + 22 * brushing - 45 * edge_shadow

    on_bead = np.clip((1 - np.abs(across)) * 8, 0, 1)
    return plate + on_bead * (bead - plate)


def _flaw_mask(rng: np.random.Generator, flaw: str | None, width: int, height: int) -> Array:
    """Draw a pore or crack on the bead, or spatter beside it, as 255 on 0."""
    mask = np.zeros((height, width), np.uint8)
    x = rng.uniform(0.15, 0.85) * width
    y = height / 2 + rng.uniform(-0.1, 0.1) * height
    if flaw == "pore":
        radius_px = int(rng.integers(4, 7))
        cv2.circle(mask, (int(x), int(y)), radius_px, 255, cv2.FILLED)
    elif flaw == "crack":
        steps_xy = rng.normal(loc=(5, 0), scale=(1, 2.5), size=(9, 2))
        line = np.array([x, y]) + np.cumsum(steps_xy, axis=0) - (25, 0)
        cv2.polylines(mask, [line.astype(np.int32)], False, 255, thickness=2)
    elif flaw == "spatter":
        y = height * float(rng.choice([0.13, 0.87]))
        for drop in np.array([x, y]) + rng.normal(loc=0, scale=(9, 3), size=(4, 2)):
            radius_px = int(rng.integers(2, 5))
            cv2.circle(mask, drop.astype(int).tolist(), radius_px, 255, cv2.FILLED)
    return mask
