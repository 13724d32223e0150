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
    """Where `transform` expects each sample, which is with its bits reversed; and its `roots`."""
    order = np.arange(samples).reshape([2] * (samples.bit_length() - 1)).T.ravel()
    return order, np.exp(-2j * np.pi * np.arange(samples) / samples)


@kernel
def transform(real: Array, imaginary: Array, roots: Array, count: int) -> None:
    """The DFT in place, by radix 2, of the first `count` columns. `roots[k]` is exp(-2πjk/N)."""
    samples, half = len(real), 1
    while half < samples:
        for block in range(0, samples, 2 * half):
            for k in range(half):
                root = roots[k * (samples // (2 * half))]
                top, bottom = block + k, block + k + half
                ar, ai, br, bi = real[top], imaginary[top], real[bottom], imaginary[bottom]
                for c in range(count):
                    tr = br[c] * root.real - bi[c] * root.imag
                    ti = br[c] * root.imag + bi[c] * root.real
                    xr, xi = ar[c], ai[c]
                    ar[c], ai[c], br[c], bi[c] = xr + tr, xi + ti, xr - tr, xi - ti
        half *= 2


@kernel
def to_polar(real: Array, imaginary: Array, count: int) -> None:
    """Coefficients into magnitudes and phases in place, with the start point normalised."""
    turn_r, turn_i = np.empty(count), np.empty(count)
    power_r, power_i = np.empty(count), np.empty(count)
    for c in range(count):
        turn_r[c], turn_i[c], power_r[c], power_i[c] = 1.0, 0.0, 1.0, 0.0
        size = math.sqrt(real[1, c] ** 2 + imaginary[1, c] ** 2)
        if size > ZERO:
            turn_r[c], turn_i[c] = real[1, c] / size, -imaginary[1, c] / size
    for n in range(len(real)):
        re, im = real[n], imaginary[n]
        for c in range(count):
            pr, pi = power_r[c], power_i[c]
            re[c], im[c] = re[c] * pr - im[c] * pi, re[c] * pi + im[c] * pr
            power_r[c], power_i[c] = (
                pr * turn_r[c] - pi * turn_i[c],
                pr * turn_i[c] + pi * turn_r[c],
            )
        for c in range(count):
            x, y = re[c], im[c]
            size = math.sqrt(x * x + y * y)
            re[c], im[c] = (size if size > ZERO else 0.0), _phase(x, y, size)


@kernel
def _phase(x: float, y: float, size: float) -> float:
    """atan2 to 1e-11 in (-π, π], as arithmetic that can be vectorised, which libm's cannot."""
    low, high = min(abs(x), abs(y)), max(abs(x), abs(y))
    t = low / (high + size)  # the tangent of half the angle, at most 0.42
    u = t * t
    series = 1 / 19 - u * (1 / 21 - u * (1 / 23 - u / 25))
    series = 1 / 11 - u * (1 / 13 - u * (1 / 15 - u * (1 / 17 - u * series)))
    angle = 2 * t * (1 - u * (1 / 3 - u * (1 / 5 - u * (1 / 7 - u * (1 / 9 - u * series)))))
    angle = math.pi / 2 - angle if abs(y) > abs(x) else angle
    angle = math.pi - angle if x < 0 else angle
    angle = -angle if y < -ZERO else angle
    return angle if size > ZERO else 0.0
