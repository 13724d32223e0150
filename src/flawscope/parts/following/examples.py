"""What a model's small pictures of good parts say about where a part has to be."""

from collections.abc import Callable, Iterable

import numpy as np

from flawscope.core.arrays import Array, Pixels
from flawscope.io.images import read_picture, resize, to_grey, to_rgb
from flawscope.parts.following.blobs import MOST_AREA_RATIO, Blob, Usual
from flawscope.parts.preparation.light import MOST_GAIN

_MOST_EXAMPLES = 24
"""So many show how much the place varies, and are quickly looked at."""
_SHIFT_SHARE = 0.035
"""Of the view's side: how far training moves a picture that is not aligned."""
_ROUNDING_PX = 1
_USUAL_SHARE = 0.9
"""Of the examples. The rest may be odd, and do not widen the leeway."""


class Examples:
    """Some training pictures of a model that judges the whole view. There may be none."""

    def __init__(self, jpegs: Iterable[bytes]) -> None:
        every = list(jpegs)
        some = every[:: len(every) // _MOST_EXAMPLES + 1]
        self._pictures = [read_picture(jpeg).pixels for jpeg in some]
        self._levels = [float(to_grey(pixels).mean()) for pixels in self._pictures]

    def are_as_bright_as(self, thumbnail: Pixels) -> bool:
        """Say whether a good part could be as bright as this. Without examples, any could."""
        if not self._levels:
            return True
        level = float(to_grey(thumbnail).mean())
        return min(self._levels) / MOST_GAIN <= level <= max(self._levels) * MOST_GAIN

    def usual(self, like: Pixels, find: Callable[[Pixels], list[Blob]]) -> Usual:
        """Measure what `find` sees in the examples, as thumbnails `like` this one."""
        size = np.array(like.shape[1::-1])
        convert = to_grey if like.ndim == 2 else to_rgb
        found = [find(convert(resize(pixels, size.tolist()))) for pixels in self._pictures]
        parts = [max(blobs, key=lambda blob: blob.area) for blobs in found if blobs]
        return _measure(parts or [_whole_view(size)], size)


def _measure(parts: list[Blob], size: Array) -> Usual:
    boxes = np.array([part.box for part in parts])
    areas = [part.area for part in parts]
    places = boxes.mean(axis=1)
    place = np.median(places, axis=0)
    spread = np.quantile(abs(places - place), _USUAL_SHARE, axis=0)
    reaches_frame = not all(part.is_free for part in parts)
    return Usual(
        area=float(np.median(areas)),
        most_area=np.inf if reaches_frame else MOST_AREA_RATIO * max(areas),
        place=place,
        leeway=spread + _SHIFT_SHARE * size + _ROUNDING_PX,
        extent=np.median(boxes[:, 1] - boxes[:, 0], axis=0),
        reaches_frame=reaches_frame,
    )


def _whole_view(size: Array) -> Blob:
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * (size - 1)
    return Blob([corners.astype(np.int32).reshape(-1, 1, 2)], size)
