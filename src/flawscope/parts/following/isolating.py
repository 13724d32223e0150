"""Making a frame show one part by itself, as the training pictures do."""

from collections.abc import Sequence

import cv2
import numpy as np

from flawscope.core.arrays import Array, Pixels
from flawscope.parts.following.blobs import Blob, Usual, mask_of
from flawscope.parts.following.tracks import Shot
from flawscope.parts.preparation.pose.cutting import without_part
from flawscope.parts.preparation.pose.scene import Scene
from flawscope.parts.preparation.window import Window

_SHADOW_PX = 12
"""So far round a neighbour is painted too, for its shadow and its pale edges."""
_SAMPLE_PX = 8
"""The grain of the paint is taken from up to so far round the clearest place in view."""


def by_itself(shot: Shot, roi: Window | None) -> Pixels:
    """Give a copy of a shot's frame with only its part in it. The part is not changed."""
    pixels, sight = shot.pixels.copy(), shot.sight
    x0, y0, x1, y1 = roi or (0, 0, *pixels.shape[1::-1])
    window = pixels[y0:y1, x0:x1]
    if neighbours := [blob for blob in sight.blobs if blob is not shot.blob]:
        _paint_out(window, sight.scene, shot.blob, neighbours)
    if sight.usual.extent.any():
        _mirror_over_belt(window, sight.scene, shot.blob, sight.usual)
    return pixels


def _paint_out(pixels: Pixels, scene: Scene, part: Blob, neighbours: Sequence[Blob]) -> None:
    """Paint belt over the neighbours, but over nothing that is nearer to the part."""
    shape, size = scene.coarse.shape, pixels.shape[1::-1]
    to_part, to_others = (_distance_to(mask_of(blobs, shape)) for blobs in ([part], neighbours))
    to_any = np.minimum(to_part, to_others)
    painted = (to_others < np.minimum(to_part, _SHADOW_PX)).view(np.uint8)

    hidden = (to_any < min(_SHADOW_PX, to_any.max()) / 2).view(np.uint8)
    smooth = without_part(scene.coarse, hidden, scene.background_near(scene.size / 2))
    lighter, darker = _grain(pixels, to_any, scene.pixel_size)
    paint = cv2.subtract(cv2.add(cv2.resize(smooth, size), lighter), darker)
    where = cv2.resize(painted, size, interpolation=cv2.INTER_NEAREST)
    pixels[:] = cv2.copyTo(paint, where, np.ascontiguousarray(pixels))


def _mirror_over_belt(pixels: Pixels, scene: Scene, part: Blob, usual: Usual) -> None:
    """Hide the strip of belt beside a part that should fill the view, but is a little off.

    Training moves its pictures by as much, and mirrors them in the same way.
    """
    should_fill = usual.extent >= part.view_size - 1
    is_smaller = ~part.clipped.any(axis=0)
    # One more is taken all round, as a strip that is narrower does not show on the thumbnail.
    margins = (abs(part.box - [(0, 0), part.view_size]) + 1) * (should_fill & ~is_smaller)
    (left, top), (right, bottom) = np.ceil(margins * scene.pixel_size).astype(int)
    height, width = pixels.shape[:2]
    inner = pixels[top : height - bottom, left : width - right]
    pixels[:] = cv2.copyMakeBorder(inner, top, bottom, left, right, cv2.BORDER_REFLECT)


def _distance_to(mask: Pixels) -> Array:
    return cv2.distanceTransform(1 - mask, cv2.DIST_L2, 3)


def _grain(pixels: Pixels, to_things: Array, pixel_size: Array) -> tuple[Pixels, Pixels]:
    """Give how much lighter and darker than smooth the belt is, repeated all over the view.

    Paint with no grain would itself look unusual to the model.
    """
    _, room, _, clearest = cv2.minMaxLoc(to_things)
    middle = (np.array(clearest) + 0.5) * pixel_size
    reach = np.ceil(min(room / 2, _SAMPLE_PX) * pixel_size) + 1
    (x0, y0), (x1, y1) = np.maximum(middle - reach, 0).astype(int), (middle + reach).astype(int)
    sample = pixels[y0:y1, x0:x1]
    smooth = cv2.blur(sample, sample.shape[1::-1])
    below, beside = np.subtract(pixels.shape[:2], sample.shape[:2]).tolist()
    lighter, darker = (
        cv2.copyMakeBorder(grain, 0, below, 0, beside, cv2.BORDER_REFLECT)
        for grain in (cv2.subtract(sample, smooth), cv2.subtract(smooth, sample))
    )
    return lighter, darker
