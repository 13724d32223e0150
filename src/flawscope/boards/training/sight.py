"""Teaching `sight.sharpness` which pictures are too poor, by spoiling good ones.

Each harm has a level up to which the timber model still finds its knots, and a level from which it
loses those of 10 mm. What lies between is shown as neither.
"""

import io
import math
from collections.abc import Sequence

import cv2
import numpy as np
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

from flawscope.boards.sight import sharpness
from flawscope.boards.training.examples import Example
from flawscope.boards.training.painting.paint import painted_examples
from flawscope.core.arrays import Array
from flawscope.core.classifiers import Perceptron

_HARMS = {
    "defocus": ("blur", 1.5, 2.6, 9),
    "motion along": ("blur", 9, 20, 70),
    "motion across": ("blur", 5, 12, 40),
    "enlargement": ("blur", 2.6, 5.5, 12),
    "compression": ("blur", 1 / 25, 1 / 6, 1),
    "noise": ("noise", 0.07, 0.15, 0.5),
    "haze": ("haze", 2.6, 4.5, 30),
}
"""Each harm's cause, its most bearable level, its least unbearable one, and its worst."""
_SEEN_WELL_SHARE = 0.5
_PATCHES_PER_PICTURE = 10
_SPOILINGS_PER_PICTURE = 6
_HIDDEN = 48
_SIDE = 112
"""In working pixels, of the square that is spoiled."""


def train_sharpness(examples: Sequence[Example], kinds: Sequence[str]) -> bytes:
    """Give the content of the perceptron's file."""
    rng = np.random.default_rng(0)
    features, classes = [], []
    for example in [*examples, *painted_examples(examples[::3], kinds)]:
        for _ in range(_SPOILINGS_PER_PICTURE):
            if (wood := _some_wood(rng, example)) is not None:
                harm = None if rng.random() < _SEEN_WELL_SHARE else str(rng.choice([*_HARMS]))
                features.append(sharpness.describe(_patches(rng, _photograph(rng, wood, harm))))
                cause = 1 + sharpness.CAUSES.index(_HARMS[harm][0]) if harm else 0
                classes += [cause] * _PATCHES_PER_PICTURE
    scaler = StandardScaler()
    network = MLPClassifier((_HIDDEN,), batch_size=512, early_stopping=True, random_state=0)
    network.set_params(learning_rate_init=3e-3, n_iter_no_change=4)
    network.fit(scaler.fit_transform(np.concatenate(features)), classes)

    first = network.coefs_[0] / scaler.scale_[:, None]
    first_bias = network.intercepts_[0] - scaler.mean_ @ first
    arrays = (first, first_bias, network.coefs_[1], network.intercepts_[1])
    file = io.BytesIO()
    np.savez(file, **Perceptron(*(a.astype(np.float32) for a in arrays))._asdict())
    return file.getvalue()


def _some_wood(rng: np.random.Generator, example: Example) -> Array | None:
    """Cut a square at about the working scale, as ratios to its colour, unless belt shows in it."""
    extent = (_SIDE / example.to_working * math.exp(rng.normal(0, 0.15))).astype(int)
    room = example.pixels.shape[1::-1] - extent
    if (room <= 0).any():
        return None
    x, y = rng.integers(room)
    rgba = cv2.resize(example.pixels[y : y + extent[1], x : x + extent[0]], (_SIDE, _SIDE))
    if rng.random() < 0.05:  # the grain need not run as it should
        rgba = cv2.transpose(rgba)
    return rgba[..., :3] / example.colour.astype(np.float32) if rgba[..., 3].all() else None


def _photograph(rng: np.random.Generator, wood: Array, harm: str | None) -> Array:
    """Take a picture that suffers `harm` unbearably, and a few others mildly."""

    def level(name: str, harmless: float) -> float:
        _, bearable, unbearable, worst = _HARMS[name]
        if name == harm:
            return math.exp(rng.uniform(math.log(unbearable), math.log(worst)))
        return rng.uniform(harmless, bearable) if rng.random() < 0.25 else harmless

    wood = cv2.GaussianBlur(wood, (0, 0), level("defocus", 0.2))
    wood = cv2.blur(wood, (round(level("motion across", 1)), round(level("motion along", 1))))
    wood = 1 + (wood - 1) * np.float32(math.exp(rng.normal(0, 0.15)) / level("haze", 1))
    noise = level("noise", 0) + math.exp(rng.uniform(-6.5, -4))
    wood += rng.standard_normal((_SIDE, _SIDE, 1), np.float32) * np.float32(noise)
    brightness = rng.uniform(35, 215)
    if harm in (None, "defocus") and rng.random() < 0.25:  # the camera presses the light tones flat
        brightness, knee = rng.uniform(200, 248), np.float32(rng.uniform(0.8, 1))
        slope = np.float32(rng.uniform(0.15, 0.6))
        wood = np.minimum(wood, knee + slope * (wood - knee)) / (knee + slope * (1 - knee))
    pixels = cv2.convertScaleAbs(np.maximum(wood, 0), alpha=brightness)

    small = round(_SIDE / level("enlargement", 1))
    pixels = cv2.resize(pixels, (small, small), interpolation=cv2.INTER_AREA)
    smoothing = int(rng.choice([cv2.INTER_LINEAR, cv2.INTER_CUBIC]))
    # The camera's own pixels, which JPEG works on, are mostly finer than working pixels.
    own_size = (_SIDE * rng.uniform(1, (2.5, 1.6))).astype(int).tolist()
    quality = round(1 / level("compression", 1 / 95))
    if quality < 95 or rng.random() < 0.3:
        own = cv2.resize(pixels, own_size, interpolation=smoothing)
        encoded = cv2.imencode(".jpg", own, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
        pixels = cv2.imdecode(encoded, cv2.IMREAD_COLOR)
    return cv2.resize(pixels, (_SIDE, _SIDE), interpolation=smoothing)


def _patches(rng: np.random.Generator, pixels: Array) -> Array:
    rows, columns = sharpness.PATCH_ROWS, sharpness.PATCH_COLUMNS
    corners = rng.integers((_SIDE - rows, _SIDE - columns), size=(_PATCHES_PER_PICTURE, 2))
    return np.stack([pixels[y : y + rows, x : x + columns] for y, x in corners])
