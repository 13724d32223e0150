"""Making one mill's pictures look like those of others."""

import math
from functools import cache

import cv2
import numpy as np

from flawscope.core.arrays import Array

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)

# The chance of each change. Only a picture that is not blurred may be sharpened.
_NEW_BELT = 0.25
_BLURRED = 0.16
_SHARPENED = 0.15
_SHADED = 0.2
_OVEREXPOSED = 0.12
_VEILED = 0.14
_GREY = 0.08
_NOISY = 0.2


def relight(rng: np.random.Generator, rgba: Array, colour: Array, hardship: float) -> Array:
    """Show an example's pixels under another camera, light and belt, as a network takes them.

    The wood's `colour` comes out near 0, and black near -1. `hardship` scales the chances.
    """
    height, width = rgba.shape[:2]
    pixels: Array = cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB).astype(np.float32)
    if rng.random() < hardship * _NEW_BELT:
        is_belt = rgba[..., 3] < 128
        cv2.copyTo(_random_belt(rng, width, height), is_belt.view(np.uint8), pixels)
    if rng.random() < hardship * _BLURRED:
        sigma_xy = rng.choice([0.7, 0.7, 1.5]) * rng.uniform(0.5, 1.5, 2)
        sigma_xy[1] *= rng.choice([1, 1, 1, 2])  # the board moves
        pixels = cv2.GaussianBlur(pixels, (0, 0), sigma_xy[0], sigmaY=sigma_xy[1])
    elif rng.random() < hardship * _SHARPENED:
        amount = rng.uniform(0.3, 1.5)
        soft = cv2.GaussianBlur(pixels, (3, 3), 0)
        pixels = cv2.addWeighted(pixels, 1 + amount, soft, -amount, 0)
    if rng.random() < hardship * _SHADED:
        pixels *= _random_shade(rng, width, height)
    if rng.random() < hardship * _VEILED:
        pixels, colour = _veiled(rng, pixels, colour)
    if rng.random() < hardship * _OVEREXPOSED:
        pixels, colour = _overexposed(rng, pixels, colour)
    pixels = cv2.transform(pixels, _random_colour_matrix(rng, colour))
    if rng.random() < hardship * _NOISY:
        top, left = rng.integers(0, 256, 2)
        noise = _noise()[top : top + height, left : left + width]
        if rng.random() >= 0.5:  # the same in every channel
            noise = noise[..., :1]
        pixels += noise * rng.choice([0.04, 0.04, 0.1]) * rng.random()
    return np.clip(pixels, -1, 1, out=pixels)


def _veiled(rng: np.random.Generator, pixels: Array, colour: Array) -> tuple[Array, Array]:
    """Add stray light: haze all over, or a sheen in places, which is bluer than the wood."""
    light = (colour * np.array([1, 1.15, 1.6]) ** rng.uniform(0, 1.3)).astype(np.float32)
    if rng.random() < 0.45:
        share = rng.uniform(0.2, 0.72)
        veil = share * light
        hazy = cv2.transform(pixels, np.column_stack([np.eye(3) * (1 - share), veil]))
        return hazy, (1 - share) * colour + veil
    spots = (
        np.maximum(rng.normal(0, rng.uniform(0.08, 0.3), (*rng.integers(2, 6, 2), 1)), 0) * light
    )
    return pixels + cv2.resize(spots.astype(np.float32), pixels.shape[1::-1]), colour


def _overexposed(rng: np.random.Generator, pixels: Array, colour: Array) -> tuple[Array, Array]:
    """Press the lighter tones together as a camera does, which leaves little of the grain."""
    knee = (colour * rng.uniform(0.75, 1.1) * np.exp(rng.normal(0, 0.04, 3))).astype(np.float32)
    slope = rng.uniform(0.05 if (knee > 0.95 * colour).all() else 0.3, 0.5)

    def pressed(values: Array) -> Array:
        return np.minimum(values, knee + np.float32(slope) * (values - knee))

    return pressed(pixels), pressed(colour)


def _random_belt(rng: np.random.Generator, width: int, height: int) -> Array:
    """Draw a mottled belt, nearly grey or strongly tinted."""
    tint = rng.uniform(0, 400) + rng.normal(0, rng.choice([3, 40]), 3)
    mottle_depth = rng.uniform(0, 25)
    rows, columns = rng.integers(2, 40, 2)
    mottle = rng.normal(0, mottle_depth, (rows, columns, 1))
    return cv2.resize(np.maximum(tint + mottle, 0).astype(np.float32), (width, height))


def _random_shade(rng: np.random.Generator, width: int, height: int) -> Array:
    """Draw each pixel's gain under uneven light, whose edges are mostly soft."""
    rows, columns = rng.integers(2, 5, 2)
    darkest = rng.choice([0.7, 0.5, 0.3])
    gains = rng.uniform(darkest, 1.25, (rows, columns, 1)) * np.ones(3)
    gains *= np.array([1, 1.015, 1.04]) ** rng.normal(0, 1, (rows, columns, 1))  # mixed lamps
    blend = cv2.INTER_LINEAR if rng.random() < 0.7 else cv2.INTER_NEAREST
    return cv2.resize(gains.astype(np.float32), (width, height), interpolation=blend)


def _random_colour_matrix(rng: np.random.Generator, colour: Array) -> Array:
    """Draw a 3x4 matrix that divides by the wood's colour, with another saturation and gain."""
    saturation = 0.0 if rng.random() < _GREY else math.exp(rng.normal(0, 0.28))
    mix = saturation * np.eye(3) + (1 - saturation) * _LUMA
    log_exposure = rng.normal(0, 0.1)
    log_colour_cast = rng.normal(0, 0.025 * min(saturation, 1), 3)
    gain = np.exp(log_exposure + log_colour_cast)
    contrast = math.exp(rng.normal(0.02, 0.2))
    wood = np.maximum(mix @ colour, 1)
    linear = mix * (contrast * gain / wood)[:, None]
    return np.column_stack([linear, np.full(3, -contrast)])


@cache
def _noise() -> Array:
    return np.random.default_rng(0).standard_normal((512, 512, 3), np.float32)
