"""Finding the blobs in a frame, for each of the two kinds of model."""

from typing import NamedTuple, Protocol

import cv2
import numpy as np

from flawscope.core.arrays import Pixels
from flawscope.parts.following import doubts
from flawscope.parts.following.belt import Belt
from flawscope.parts.following.blobs import MOST_AREA_RATIO, Blob, Usual, mask_of
from flawscope.parts.following.examples import Examples
from flawscope.parts.preparation import light
from flawscope.parts.preparation.checks import Limits, NotJudged, contrast
from flawscope.parts.preparation.pose import Aligner
from flawscope.parts.preparation.pose.scene import Scene, look_at
from flawscope.parts.preparation.pose.silhouette import (
    LEAST_PIECE_PX,
    THRESHOLD_GRAINS,
    area_within,
    has_sharp_edges,
    outlines_of,
    steps_in,
)
from flawscope.parts.preparation.pose.view import PART_CELLS

_CRACK_PX = 3
"""Pieces of a silhouette with less than this between them are one."""
_GAP_PX = 9
"""The same where the shape is unknown. Stretches of such a part may look like the belt."""
_DARKER_THAN_SHADOW = 3
"""What differs by this many times the threshold is a thing, even with blurred edges."""
_LEAST_PALE_SHARE = 0.4
"""Of a part's area. What is smaller and hardly stands out is a stain on the belt."""
_ONE_PART_AREA, _ONE_PART_DIAMETER = 1.25, 1.1
"""Pieces that together have no more than this many times the usual may be one part."""
_DARKNESS_SHARE = 0.4
"""Of the least light in training. In less, parts may not stand out at all."""
_MOSTLY_CLEAR_SHARE = 0.7
"""With less of the view clear, the fitted background may have been bent by the parts."""
_PLAIN_SHARE = 0.995
_MOST_PLAIN_GRAIN_LEVELS = 12
"""So much of an empty belt is smooth, but for a grain of up to so much."""
_PLAINER_SHARE = 0.5
"""A view with less than this of the least contrast in training shows no good part."""


class Found(NamedTuple):
    """The blobs in one frame, and what to measure them against."""

    blobs: list[Blob]
    usual: Usual


class Finder(Protocol):
    """Looks at the frames of one stream, which are all of one size."""

    def find(self, scene: Scene) -> Found:
        """Give what is on the belt, or raise `NotJudged` if that cannot be told."""


class SilhouetteFinder:
    """For a part on a background, whose contrast and size the aligner knows."""

    def __init__(self, aligner: Aligner, limits: Limits, examples: Examples) -> None:
        self._aligner = aligner
        self._examples = examples
        self._darkest = _DARKNESS_SHARE * limits.exposure.least[0] if limits.exposure else 0
        self._known: tuple[Belt, Usual] | None = None

    def find(self, scene: Scene) -> Found:
        if scene.coarse.mean() < self._darkest:
            raise NotJudged(light.TOO_DARK)
        belt, usual = self._known = self._known or (Belt(scene), self._usual(scene))
        belt.update(scene, shows_belt=_clear_share(scene) >= _MOSTLY_CLEAR_SHARE)
        difference = belt.difference(scene.coarse)
        pieces = _silhouettes(difference, max(self._aligner.looks.threshold, belt.noise))
        blobs = _without_dirt(self._grouped(pieces, usual, scene), usual)
        return Found(blobs + _pale_things(difference, belt.noise, blobs, usual), usual)

    def _usual(self, scene: Scene) -> Usual:
        looks, shape = self._aligner.looks, self._aligner.shape
        if shape is None:
            return self._examples.usual(
                scene.coarse, lambda pixels: _in_example(pixels, looks.threshold)
            )
        area = looks.area / scene.pixel_size.prod()
        return Usual(
            area=area,
            most_area=MOST_AREA_RATIO * area,
            place=np.array(scene.coarse.shape[1::-1]) / 2,
            leeway=np.full(2, np.inf),
            extent=np.zeros(2),
            reaches_frame=shape.overhang > -scene.pixel_size.max(),
        )

    def _grouped(self, pieces: list[Blob], usual: Usual, scene: Scene) -> list[Blob]:
        """Join the pieces of a part that has stretches of the belt's colour."""
        shape = self._aligner.shape
        diameter = (
            PART_CELLS * shape.cell_size / scene.pixel_size.mean() if shape else usual.extent.max()
        )

        def are_one(larger: Blob, smaller: Blob) -> bool:
            is_next_part = larger.is_free and not smaller.is_free
            if is_next_part or larger.area + smaller.area > _ONE_PART_AREA * usual.area:
                return False
            return larger.joined(smaller).diameter <= _ONE_PART_DIAMETER * diameter

        blobs: list[Blob] = []
        for piece in sorted(pieces, key=lambda piece: -piece.area):
            index = next((i for i, blob in enumerate(blobs) if are_one(blob, piece)), None)
            if index is None:
                blobs.append(piece)
            else:
                blobs[index] = blobs[index].joined(piece)
        return blobs


class DifferenceFinder:
    """For a model that knows no background. It must see the empty belt once."""

    def __init__(self, limits: Limits, examples: Examples) -> None:
        self._least_contrast = limits.least_contrast
        self._examples = examples
        self._known: tuple[Belt, Usual] | None = None

    def find(self, scene: Scene) -> Found:
        is_empty = self._is_empty(scene)
        if self._known is None:
            if not is_empty:
                raise NotJudged(doubts.NO_BELT)
            self._known = self._measured_on(Belt(scene), scene)
        belt, usual = self._known
        if belt.update(scene, shows_belt=is_empty):
            belt, usual = self._known = self._measured_on(belt, scene)
        return Found(_without_dirt(_unlike(belt, scene.coarse), usual), usual)

    def _is_empty(self, scene: Scene) -> bool:
        """An empty belt is plain, and is not what a good part looks like."""
        if _clear_share(scene) < _PLAIN_SHARE or scene.grain > _MOST_PLAIN_GRAIN_LEVELS:
            return False
        is_plainer = contrast(scene.coarse) < _PLAINER_SHARE * self._least_contrast
        return is_plainer or not self._examples.are_as_bright_as(scene.coarse)

    def _measured_on(self, belt: Belt, scene: Scene) -> tuple[Belt, Usual]:
        return belt, self._examples.usual(scene.coarse, lambda pixels: _unlike(belt, pixels))


def _clear_share(scene: Scene) -> float:
    """Give the share of the view that lies on its smooth background."""
    return float((scene.difference <= THRESHOLD_GRAINS * scene.grain).mean())


def _unlike(belt: Belt, thumbnail: Pixels) -> list[Blob]:
    return _pieces(belt.difference(thumbnail), belt.noise_in_any_light, _GAP_PX)


def _in_example(thumbnail: Pixels, threshold: float) -> list[Blob]:
    difference = cv2.resize(look_at(thumbnail).difference, thumbnail.shape[1::-1])
    return _silhouettes(difference, threshold)


def _pieces(difference: Pixels, threshold: float, gap: int) -> list[Blob]:
    """Give what differs by more than `threshold`, with gaps of less than `gap` closed."""
    differs = (difference > threshold).view(np.uint8)
    # Without a border, closing would also join a piece to the frame.
    padded = cv2.copyMakeBorder(differs, gap, gap, gap, gap, cv2.BORDER_CONSTANT)
    closed = cv2.morphologyEx(padded, cv2.MORPH_CLOSE, np.ones((gap, gap), np.uint8))
    size = np.array(difference.shape[::-1])
    outlines = outlines_of(closed[gap:-gap, gap:-gap])
    return [Blob([outline], size) for outline in outlines if area_within(outline) >= LEAST_PIECE_PX]


def _silhouettes(difference: Pixels, threshold: float) -> list[Blob]:
    """Give the pieces that are no shadows."""
    steps = steps_in(difference)
    return [
        piece
        for piece in _pieces(difference, threshold, _CRACK_PX)
        if cv2.mean(difference, mask_of([piece], steps.shape))[0] > _DARKER_THAN_SHADOW * threshold
        or has_sharp_edges(piece.outlines[0], difference, steps, threshold)
    ]


def _pale_things(difference: Pixels, noise: float, found: list[Blob], usual: Usual) -> list[Blob]:
    """Give what stands out less than good parts do, as a discoloured one may."""
    taken, steps = mask_of(found, difference.shape), steps_in(difference)
    return [
        piece
        for piece in _pieces(difference, noise, _CRACK_PX)
        if piece.area >= _LEAST_PALE_SHARE * usual.area
        and not (mask_of([piece], taken.shape) & taken).any()
        and has_sharp_edges(piece.outlines[0], difference, steps, noise)
    ]


def _without_dirt(blobs: list[Blob], usual: Usual) -> list[Blob]:
    """A small blob at the frame is kept, since it may be the tip of a part."""
    return [blob for blob in blobs if not (blob.is_free and usual.is_dirt(blob))]
