"""Fourier descriptors of a batch of outlines (equations 1 to 3)."""

import math

import cv2
import numpy as np

from flawscope.core.arrays import Array
from flawscope.core.compiled import in_kernels, kernel
from flawscope.features.threshold_stack.outlines import STEP_X, STEP_Y

ZERO = 1e-7
"""A coefficient, or an imaginary part, below this is rounding error and counts as zero."""

_STEP_LENGTHS = np.hypot(STEP_X, STEP_Y)
_UNIT_X = STEP_X / _STEP_LENGTHS
_UNIT_Y = STEP_Y / _STEP_LENGTHS


def describe(outlines: Array, steps: Array, *, width: int, samples: int) -> tuple[Array, Array]:
    """Return each outline's N magnitudes and N phases, and the x and y of its centre.

    `width` is the relief's. The centres are in the picture, which lacks the relief's frame.
    """
    points = np.empty((len(outlines), samples, 2))
    _sample(outlines, steps, width, points)
    coefficients = cv2.dft(points, points, cv2.DFT_ROWS)
    features = np.empty((len(outlines), 2 * samples))
    _to_polar(coefficients, features)
    return features, coefficients[:, 0] / samples


@kernel
def _sample(outlines: Array, steps: Array, width: int, points: Array) -> None:
    """Write points at equal arc lengths along each outline, from its start."""
    samples = points.shape[1]
    for row in range(len(outlines)):
        spacing, i = outlines[row].length / samples, outlines[row].first_step
        x, y = outlines[row].start % width - 1, outlines[row].start // width - 1
        step = steps[i] if spacing > 0 else np.uint8(0)
        passed, length = 0.0, _STEP_LENGTHS[step]
        for k in range(samples):
            while passed + length < k * spacing:
                passed += length
                x, y, i = x + STEP_X[step], y + STEP_Y[step], i + 1
                step = steps[np.uint64(i)]
                length = _STEP_LENGTHS[step]
            ahead = k * spacing - passed
            points[row, k, 0] = x + ahead * _UNIT_X[step]
            points[row, k, 1] = y + ahead * _UNIT_Y[step]


@kernel
def _to_polar(coefficients: Array, features: Array) -> None:
    """Write the coefficients' magnitudes and then phases, with the start point normalised.

    `turn` is the rotation that makes coefficient 1 real. Coefficient n is turned by its nth power.
    """
    samples = coefficients.shape[1]
    for row in range(len(coefficients)):
        x, y = coefficients[row, 1, 0], coefficients[row, 1, 1]
        magnitude = math.sqrt(x * x + y * y)
        turn_x, turn_y = (x / magnitude, -y / magnitude) if magnitude > ZERO else (1.0, 0.0)
        cos, sin = 1.0, 0.0
        re, im = features[row, :samples], features[row, samples:]
        for n in range(samples):
            x, y = coefficients[row, n, 0], coefficients[row, n, 1]
            re[n], im[n] = x * cos - y * sin, x * sin + y * cos
            cos, sin = cos * turn_x - sin * turn_y, cos * turn_y + sin * turn_x
        for n in range(samples):  # a loop of its own, which can be vectorised
            x, y = re[n], im[n]
            magnitude = math.sqrt(x * x + y * y)
            re[n], im[n] = (magnitude if magnitude > ZERO else 0.0), _phase(x, y, magnitude)


@in_kernels(fastmath={"contract"})  # fuses each multiplication with its addition
def _phase(x: float, y: float, magnitude: float) -> float:
    """Compute atan2 to 1e-11 in (-π, π], by arithmetic that can be vectorised, unlike libm's."""
    steep = abs(y) > abs(x)
    low, high = (abs(x), abs(y)) if steep else (abs(y), abs(x))
    t = low / (high + magnitude)  # the tangent of half the angle, at most 0.42
    u = t * t
    series = 1 / 19 - u * (1 / 21 - u * (1 / 23 - u / 25))
    series = 1 / 11 - u * (1 / 13 - u * (1 / 15 - u * (1 / 17 - u * series)))
    angle = 2 * t * (1 - u * (1 / 3 - u * (1 / 5 - u * (1 / 7 - u * (1 / 9 - u * series)))))
    angle = math.pi / 2 - angle if steep else angle
    angle = math.pi - angle if x < 0 else angle
    angle = -angle if y < -ZERO else angle
    return angle if magnitude > ZERO else 0.0
