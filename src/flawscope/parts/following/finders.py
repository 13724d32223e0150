"""Finding the blobs in a frame, for each of the two kinds of model."""

from typing import NamedTuple, Protocol

import cv2
import numpy as np

from flawscope.core.arrays import Pixels
from flawscope.parts.following import doubts
from flawscope.parts.following.belt import Belt
from flawscope.parts.following.blobs import MOST_AREA_RATIO, Blob, Usual
from flawscope.parts.following.examples import Examples
from flawscope.parts.following.pieces import find_pale_things, find_pieces, find_silhouettes
from flawscope.parts.preparation import light
from flawscope.parts.preparation.checks import Limits, NotJudged, contrast
from flawscope.parts.preparation.pose import Aligner
from flawscope.parts.preparation.pose.scene import Scene, look_at
from flawscope.parts.preparation.pose.silhouette import (
    THRESHOLD_GRAINS,
)
from flawscope.parts.preparation.pose.view import PART_CELLS

_GAP_PX = 9
"""Where the shape is unknown, pieces with less than this between them are one part."""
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
        if self._known is None:
            self._known = Belt(scene, may_be_covered=False), self._usual(scene)
        belt, usual = self._known
        belt.update(scene, shows_belt=_clear_share(scene) >= _MOSTLY_CLEAR_SHARE)
        difference = belt.difference(scene.coarse)
        pieces = find_silhouettes(difference, max(self._aligner.looks.threshold, belt.noise))
        blobs = _without_dirt(self._grouped(pieces, usual, scene), usual)
        return Found(blobs + find_pale_things(difference, belt.noise, blobs, usual), usual)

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
            self._known = self._measured_on(Belt(scene, may_be_covered=True), scene)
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
    return find_pieces(belt.difference(thumbnail), belt.noise_in_any_light, _GAP_PX)


def _in_example(thumbnail: Pixels, threshold: float) -> list[Blob]:
    difference = cv2.resize(look_at(thumbnail).difference, thumbnail.shape[1::-1])
    return find_silhouettes(difference, threshold)


def _without_dirt(blobs: list[Blob], usual: Usual) -> list[Blob]:
    """A small blob at the frame is kept, since it may be the tip of a part."""
    return [blob for blob in blobs if not (blob.is_free and usual.is_dirt(blob))]
