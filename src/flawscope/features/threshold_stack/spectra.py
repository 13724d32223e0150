"""Fourier descriptors of many outlines at once (equations 1 to 3).

Arrays are (N, outlines), so that every inner loop runs over outlines and is vectorised.
"""

import math
from functools import cache

import numpy as np

from flawscope.core.arrays import Array
from flawscope.core.compiled import kernel

ZERO = 1e-7
"""A coefficient, or an imaginary part, below this is rounding error and counts as zero."""


@cache
def plan(samples: int) -> tuple[Array, Array]:
    """Return the row where `transform` expects each sample (its bits reversed), and the `roots`."""
    order = np.arange(samples).reshape([2] * (samples.bit_length() - 1)).T.ravel()
    return order, np.exp(-2j * np.pi * np.arange(samples) / samples)


@kernel
def transform(real: Array, imaginary: Array, roots: Array, count: int) -> None:
    """Take the radix-2 DFT of the first `count` columns in place. `roots[k]` is exp(-2πjk/N)."""
    samples, half = len(real), 1
    while half < samples:
        for block in range(0, samples, 2 * half):
            for k in range(half):
                root = roots[k * (samples // (2 * half))]
                top, bottom = block + k, block + k + half
                top_re, top_im = real[top], imaginary[top]
                bottom_re, bottom_im = real[bottom], imaginary[bottom]
                for c in range(count):
                    turned_re = bottom_re[c] * root.real - bottom_im[c] * root.imag
                    turned_im = bottom_re[c] * root.imag + bottom_im[c] * root.real
                    re, im = top_re[c], top_im[c]
                    top_re[c], top_im[c] = re + turned_re, im + turned_im
                    bottom_re[c], bottom_im[c] = re - turned_re, im - turned_im
        half *= 2


@kernel
def to_polar(real: Array, imaginary: Array, count: int) -> None:
    """Turn coefficients into magnitudes and phases in place, with the start point normalised.

    `turn` is the rotation that makes coefficient 1 real. Coefficient n is turned by its nth power.
    """
    turn_re, turn_im = np.empty(count), np.empty(count)
    power_re, power_im = np.empty(count), np.empty(count)
    for c in range(count):
        turn_re[c], turn_im[c], power_re[c], power_im[c] = 1.0, 0.0, 1.0, 0.0
        magnitude = math.sqrt(real[1, c] ** 2 + imaginary[1, c] ** 2)
        if magnitude > ZERO:
            turn_re[c], turn_im[c] = real[1, c] / magnitude, -imaginary[1, c] / magnitude
    for n in range(len(real)):
        re, im = real[n], imaginary[n]
        for c in range(count):
            cos, sin = power_re[c], power_im[c]
            re[c], im[c] = re[c] * cos - im[c] * sin, re[c] * sin + im[c] * cos
            power_re[c], power_im[c] = (
                cos * turn_re[c] - sin * turn_im[c],
                cos * turn_im[c] + sin * turn_re[c],
            )
        for c in range(count):
            x, y = re[c], im[c]
            magnitude = math.sqrt(x * x + y * y)
            re[c], im[c] = (magnitude if magnitude > ZERO else 0.0), _phase(x, y, magnitude)


@kernel
def _phase(x: float, y: float, magnitude: float) -> float:
    """Compute atan2 to 1e-11 in (-π, π], by arithmetic that can be vectorised, unlike libm's."""
    low, high = min(abs(x), abs(y)), max(abs(x), abs(y))
    t = low / (high + magnitude)  # the tangent of half the angle, at most 0.42
    u = t * t
    series = 1 / 19 - u * (1 / 21 - u * (1 / 23 - u / 25))
    series = 1 / 11 - u * (1 / 13 - u * (1 / 15 - u * (1 / 17 - u * series)))
    angle = 2 * t * (1 - u * (1 / 3 - u * (1 / 5 - u * (1 / 7 - u * (1 / 9 - u * series)))))
    angle = math.pi / 2 - angle if abs(y) > abs(x) else angle
    angle = math.pi - angle if x < 0 else angle
    angle = -angle if y < -ZERO else angle
    return angle if magnitude > ZERO else 0.0
