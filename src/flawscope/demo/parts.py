"""Generated weld seams, sound and flawed."""

import cv2
import numpy as np

from flawscope.core.arrays import Array, Pixels

FLAWS = ("pore", "crack", "spatter")


def generate_weld(
    seed: int, flaw: str | None = None, size: tuple[int, int] = (192, 128)
) -> tuple[Pixels, Array]:
    """A grey picture of a bead across a brushed plate, and a mask of its flaw."""
    rng = np.random.default_rng(seed)
    width, height = size
    y, x = np.indices((height, width), np.float32)
    middle = (
        height / 2 + rng.normal(0, 2) + 1.5 * np.sin(x / rng.uniform(25, 45) + rng.uniform(0, 7))
    )
    across = (y - middle) / (height * rng.uniform(0.19, 0.22))
    ripples = np.sin((x + 14 * across**2) / rng.uniform(1.7, 2.0) + rng.uniform(0, 7))
    bead = 95 + 105 * np.exp(-((across + 0.25) ** 2) * 2.2) + 13 * ripples
    brushed = cv2.blur(rng.standard_normal((height, width), np.float32), (21, 1))
    plate = 120 + 22 * brushed - 45 * np.exp(-((np.abs(across) - 1) ** 2) * 5)
    on_bead = np.clip((1 - np.abs(across)) * 8, 0, 1)
    pixels = plate + on_bead * (bead - plate)

    mask = np.zeros((height, width), np.uint8)
    spot = np.array([rng.uniform(0.15, 0.85) * width, height / 2 + rng.uniform(-0.1, 0.1) * height])
    if flaw == "pore":
        cv2.circle(mask, spot.astype(int).tolist(), int(rng.integers(4, 7)), 255, cv2.FILLED)
    elif flaw == "crack":
        line = spot + np.cumsum(rng.normal((5, 0), (1, 2.5), (9, 2)), axis=0) - (25, 0)
        cv2.polylines(mask, [line.astype(np.int32)], False, 255, 2)
    elif flaw == "spatter":
        spot[1] = height * rng.choice([0.13, 0.87])
        for drop in spot + rng.normal(0, (9, 3), (4, 2)):
            cv2.circle(mask, drop.astype(int).tolist(), int(rng.integers(2, 5)), 255, cv2.FILLED)
    cover = cv2.GaussianBlur(mask / np.float32(255), (0, 0), 0.7)
    pixels += cover * ((235 if flaw == "spatter" else 30) - pixels)
    pixels = pixels * rng.uniform(0.93, 1.07) + rng.normal(0, 2, pixels.shape)
    return np.clip(pixels, 0, 255).astype(np.uint8), mask > 0
