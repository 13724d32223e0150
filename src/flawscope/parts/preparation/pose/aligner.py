"""The aligner: a picture in, and the part's pose or the reason why there is none out."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from flawscope.core.arrays import Array, Pixels
from flawscope.io.modelfile import ModelFile
from flawscope.parts.preparation.pose.cutting import cut_window
from flawscope.parts.preparation.pose.learning import learn
from flawscope.parts.preparation.pose.rigid import affine, apply, chain, invert, rotation
from flawscope.parts.preparation.pose.scene import Scene, look_at
from flawscope.parts.preparation.pose.silhouette import Silhouette, find_silhouette
from flawscope.parts.preparation.pose.template import Template
from flawscope.parts.preparation.pose.usual import Looks, Shape, overhang
from flawscope.parts.preparation.pose.view import PART_CELLS, View, view_of

_LEAST_AREA = 0.2
"""Less of a good part's area is dirt, or the tip of a part that is outside the picture."""
_TIP_AREA = 0.05
"""Less than this at the frame is not even a tip."""
_MOSTLY_IN_VIEW = 0.7
"""A part at the frame with less of its area is cut off, and its pose cannot be trusted."""
_SEVERAL_AREA = 1.4
"""Two parts have this many times the area of one, even if they overlap."""
_SECOND_PART_AREA = 0.25
"""And at least this much of one's area lies clear of the first part's hull."""
_HULL_LEEWAY_PX = 2
"""The width of the line round the hull that still counts as that part, in thumbnail pixels."""
_SAME_PROPORTIONS = 0.12
"""A large silhouette whose proportions are within this share of the usual is one large part."""
_JOSTLE_SHARE = 0.05
"""Of the picture's side: how much further out than in training a shaken camera puts a part."""
_OUTLINE_DOUBT = 0.015
"""Of the part's diameter: an overhang this small may be an error of the outline."""
_LOOKS, _SHAPE = "aligner/looks", "aligner/shape"


@dataclass(frozen=True)
class Pose:
    """Where the part lies in one picture."""

    from_picture: Array
    """The 2x3 map, a turn and a shift, to the window. Pixel (0, 0) covers 0..1 in both."""
    background: Array
    """Red, green and blue of the background round the part; all alike in a grey picture."""


@dataclass(frozen=True)
class Trouble:
    """Why a picture has no pose. The message reads on from the picture's name."""

    message: str


NO_PART = Trouble("shows no part; check the feed and the trigger")
CUT_OFF = Trouble("shows a part that is cut off by the frame; bring all of it into view")
SEVERAL_PARTS = Trouble("shows two or more parts; present them one at a time")


class Aligner:
    """Finds one kind of part on its background. It may be used by several threads at once."""

    def __init__(self, looks: Looks, shape: Shape | None) -> None:
        self._looks = looks
        self._shape = shape
        self._template = (
            None if shape is None else Template(View(shape.edges, shape.colours), shape.cover)
        )

    @classmethod
    def fit(cls, good: Iterable[Pixels]) -> Aligner | None:
        """Learn from good pictures; give None unless they show one part on a background."""
        learned = learn([look_at(pixels) for pixels in good])
        return None if learned is None else cls(*learned)

    @property
    def aligns(self) -> bool:
        """False if it only checks that a part is there, and the window is the whole picture."""
        return self._shape is not None

    @property
    def size(self) -> tuple[int, int]:
        """The window's width and height, in the picture's pixels."""
        width, height = self._looks.window_size
        return int(width), int(height)

    @property
    def looks(self) -> Looks:
        """How a good part stands out from its background."""
        return self._looks

    @property
    def shape(self) -> Shape | None:
        """A good part's shape, if parts are aligned."""
        return self._shape

    def find(self, pixels: Pixels) -> Pose | Trouble:
        """Find the part in a grey or RGB picture."""
        scene = look_at(pixels)
        silhouette = self._silhouette(scene)
        if silhouette is None:
            return NO_PART
        area = silhouette.area / self._looks.area
        at_frame = silhouette.reaches_frame()
        if area < _LEAST_AREA:
            return CUT_OFF if at_frame and area > _TIP_AREA else NO_PART
        shape, template = self._shape, self._template
        if shape is None or template is None:
            return Pose(np.eye(2, 3), scene.background_near(scene.size / 2))

        placement = template.place(view_of(scene, silhouette.centre, shape.cell_size))
        to_picture = placement.to_picture(silhouette.centre, shape.cell_size)
        hull = apply(to_picture, shape.hull)
        if area > _SEVERAL_AREA and self._is_several(silhouette, shape, hull / scene.pixel_size):
            return SEVERAL_PARTS
        if at_frame and (area < _MOSTLY_IN_VIEW or _overhangs(shape, hull, scene.size)):
            return CUT_OFF
        from_picture = chain(invert(to_picture), self._to_window(shape))
        return Pose(from_picture, scene.background_near(to_picture[:, 2]))

    def cut_out(self, pixels: Pixels, pose: Pose) -> Pixels:
        """Give the window, whose map from the picture is the pose's `from_picture`."""
        if self._shape is None:
            return pixels
        hull = apply(self._to_window(self._shape), self._shape.hull)
        return cut_window(pixels, pose.from_picture, self.size, hull, pose.background)

    def store(self, file: ModelFile) -> None:
        """Add the aligner to a model's file."""
        file.put(_LOOKS, self._looks)
        file.put(_SHAPE, self._shape)

    @classmethod
    def restore(cls, file: ModelFile) -> Aligner | None:
        """Give the aligner of a model's file, or None if it has none."""
        if not file.has("aligner"):
            return None
        shape = Shape.restore(file, _SHAPE) if file.has(_SHAPE) else None
        return cls(Looks.restore(file, _LOOKS), shape)

    def _to_window(self, shape: Shape) -> Array:
        """Give the map from the part's own frame to the window."""
        turn = rotation(-shape.window_angle)
        return affine(turn, self._looks.window_size / 2 - turn @ shape.window_centre)

    def _silhouette(self, scene: Scene) -> Silhouette | None:
        silhouette = find_silhouette(scene, self._looks.threshold)
        if silhouette is None or silhouette.area < _LEAST_AREA * self._looks.area:
            # A discoloured part may be much closer to the background than good ones are.
            return find_silhouette(scene, threshold=0) or silhouette
        return silhouette

    def _is_several(self, silhouette: Silhouette, shape: Shape, hull: Array) -> bool:
        """Tell two parts from one that is too large. `hull` is the first's, on the thumbnail."""
        if np.allclose(silhouette.proportions(), shape.proportions, rtol=_SAME_PROPORTIONS):
            return False
        corners = hull.astype(np.int32)
        rest = cv2.fillConvexPoly(silhouette.mask.copy(), corners, 0)
        cv2.polylines(rest, [corners], True, 0, _HULL_LEEWAY_PX)
        rest_area = silhouette.area * cv2.countNonZero(rest) / cv2.countNonZero(silhouette.mask)
        return rest_area > _SECOND_PART_AREA * self._looks.area


def _overhangs(shape: Shape, hull: Array, picture_size: Array) -> bool:
    """Say whether the part reaches clearly further past the frame than good parts did."""
    jostled = shape.overhang + _JOSTLE_SHARE * picture_size.max()
    allowed = max(jostled, _OUTLINE_DOUBT * PART_CELLS * shape.cell_size)
    return overhang(hull, picture_size) > allowed
