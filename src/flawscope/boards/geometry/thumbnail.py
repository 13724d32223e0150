"""What the board finder is shown, and what it answers. Training and `locate` both follow this."""

import cv2
import numpy as np

from flawscope.core.arrays import Array, Pixels
from flawscope.io.images import to_rgb

SHORT_SIDE = 128
CHANNELS = 4
STRIDE = 2
"""The side of a cell of the maps, in the thumbnail's pixels."""
WOOD, SEAM, RUNS_ALONG_X = range(3)
"""The maps, in logits. A seam is where two boards lie side by side and touch, or nearly."""

_MULTIPLE = 16
_SQUEEZE = 0.55
"""A picture's aspect is taken to this power, as a long board looks much the same all along."""
_SQUARE_ROOTS = np.sqrt(np.arange(256) * 255.0).round().astype(np.uint8)
_OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3, 0], [1.5, 0, -1.5, 128], [-1.5, 3, -1.5, 128]])
_CONTRASTS = np.arange(256) - 128
_SIGNED_ROOTS = (
    (128 + 20 * np.sign(_CONTRASTS) * np.abs(_CONTRASTS) ** 0.5).clip(0, 255).astype("u1")
)


def make_thumbnail(pixels: Pixels, zoom: int = 1) -> Pixels:
    """Give a small RGB copy whose sides are multiples of 16."""
    size = np.array(pixels.shape[1::-1])
    sides = zoom * SHORT_SIDE * (size / size.min()) ** _SQUEEZE
    small = np.round(sides / _MULTIPLE).astype(int) * _MULTIPLE
    # By way of twice the size, so that a thin gap is seldom stepped over.
    doubled = cv2.resize(pixels, (2 * small).tolist())
    return to_rgb(cv2.resize(doubled, small.tolist(), interpolation=cv2.INTER_AREA))


def network_input(thumbnail: Pixels) -> Array:
    """Give lightness, warmth, greenness and fine contrast, as bytes.

    Square roots give dark wood as much to show as light wood, and faint grain as much as bold.
    """
    colours = cv2.transform(cv2.LUT(thumbnail, _SQUARE_ROOTS), _OPPONENTS)
    lightness = cv2.extractChannel(colours, 0)
    fine = cv2.addWeighted(lightness, 1, cv2.blur(lightness, (3, 3)), -1, 128)
    return cv2.merge([colours, cv2.LUT(fine, _SIGNED_ROOTS)])


def unfold(answers: Array) -> Array:
    """Turn the network's answers, four cells to a place, into the maps, (3, rows, columns)."""
    _, rows, columns = answers.shape
    cells = answers.reshape(-1, 2, 2, rows, columns).transpose(0, 3, 1, 4, 2)
    return cells.reshape(-1, 2 * rows, 2 * columns)
