"""From a map of differences from the belt to the pieces that stand out on it."""

import cv2
import numpy as np

from flawscope.core.arrays import Pixels
from flawscope.parts.following.blobs import Blob, Usual, mask_of
from flawscope.parts.preparation.pose.silhouette import (
    LEAST_PIECE_PX,
    area_within,
    has_sharp_edges,
    outlines_of,
    steps_in,
)

_CRACK_PX = 3
"""Pieces of a silhouette with less than this between them are one."""
_DARKER_THAN_SHADOW = 3
"""What differs by this many times the threshold is a thing, even with blurred edges."""
_LARGEST_SHADOW_SHARE = 0.5
"""Of the view. What covers more could hide a part, whatever it is."""
_LEAST_PALE_SHARE = 0.4
"""Of a part's area. What is smaller and hardly stands out is a stain on the belt."""


def find_pieces(difference: Pixels, threshold: float, gap: int) -> list[Blob]:
    """Give what differs by more than `threshold`, with gaps of less than `gap` closed."""
    differs = (difference > threshold).view(np.uint8)
    # Without a border, closing would also join a piece to the frame.
    padded = cv2.copyMakeBorder(differs, gap, gap, gap, gap, cv2.BORDER_CONSTANT)
    closed = cv2.morphologyEx(padded, cv2.MORPH_CLOSE, np.ones((gap, gap), np.uint8))
    size = np.array(difference.shape[::-1])
    outlines = outlines_of(closed[gap:-gap, gap:-gap])
    return [Blob([outline], size) for outline in outlines if area_within(outline) >= LEAST_PIECE_PX]


def find_silhouettes(difference: Pixels, threshold: float) -> list[Blob]:
    """Give the pieces that are no shadows."""
    steps = steps_in(difference)
    return [
        piece
        for piece in find_pieces(difference, threshold, _CRACK_PX)
        if piece.area > _LARGEST_SHADOW_SHARE * difference.size
        or cv2.mean(difference, mask_of([piece], steps.shape))[0] > _DARKER_THAN_SHADOW * threshold
        or has_sharp_edges(piece.outlines[0], difference, steps, threshold)
    ]


def find_pale_things(
    difference: Pixels, noise: float, found: list[Blob], usual: Usual
) -> list[Blob]:
    """Give what stands out less than good parts do, as a discoloured one may."""
    taken = mask_of(found, difference.shape)
    return [
        piece
        for piece in find_pieces(difference, noise, _CRACK_PX)
        if piece.area >= _LEAST_PALE_SHARE * usual.area
        and not (mask_of([piece], taken.shape) & taken).any()
        and has_sharp_edges(piece.outlines[0], difference, steps_in(difference), noise)
    ]
