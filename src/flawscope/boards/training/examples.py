"""Labelled boards, held small enough to train on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from flawscope.boards.geometry.face import Face, reduce, working_size
from flawscope.boards.geometry.locate import locate, whole_picture
from flawscope.boards.geometry.scale import WORKING_MM
from flawscope.core import boxes as box_ops
from flawscope.core.arrays import Array, Boxes, Scale
from flawscope.core.outlines import from_radii, within_picture
from flawscope.core.pictures import Picture
from flawscope.core.results import Axis
from flawscope.io.images import to_rgb
from flawscope.io.labels.marks import Mark

_SHORTEST_STRETCH = 32
"""In working pixels. Less of a board than this is not worth learning from."""


@dataclass(frozen=True)
class Example:
    """One labelled picture with the grain running down, at up to three times the working scale."""

    pixels: Array
    """RGB, and a fourth channel that is 255 on the board and 0 on the belt."""
    colour: Array
    to_working: Array
    """Working pixels per pixel of this, along x and y."""
    boxes: Boxes
    kinds: Array
    """Indices into the kinds being learned."""
    outlines: list[Array | None]
    """Each label's polygon; None where it is only a box."""
    is_crop: bool = False
    """Whether it shows just one knot, or just clear wood."""
    is_painted: bool = False

    def shape_of(self, number: int) -> Array:
        """A label's polygon, or else the ellipse that fills its box."""
        outline = self.outlines[number]
        return from_radii(self.boxes[number, None])[0] if outline is None else outline

    @property
    def working_boxes(self) -> Boxes:
        """The boxes in working pixels."""
        return self.boxes * np.tile(self.to_working, 2)

    def face(self) -> Face:
        """The whole picture as a detector takes it, mapped from working pixels."""
        extent = self.to_working * self.pixels.shape[1::-1]
        size = np.ceil(extent / 2).astype(int) * 2 if self.is_crop else working_size(extent)
        detail = cv2.cvtColor(self.pixels, cv2.COLOR_RGBA2RGB)
        from_working = np.eye(2, 3) * (size / extent)[:, None]
        from_detail = from_working * self.to_working[:, None]
        pixels = cv2.resize(detail, size.tolist())
        return Face(pixels, self.colour, from_working, detail, from_detail)

    def without_detail(self) -> Example:
        """The same at the size of its face, which takes less memory."""
        size = working_size(self.to_working * self.pixels.shape[1::-1])
        zoom = size / self.pixels.shape[1::-1]
        pixels, boxes = cv2.resize(self.pixels, size.tolist()), self.boxes * np.tile(zoom, 2)
        outlines = [None if outline is None else outline * zoom for outline in self.outlines]
        return replace(
            self, pixels=pixels, to_working=self.to_working / zoom, boxes=boxes, outlines=outlines
        )


def random_regions(example: Example, face: Face, count: int) -> Boxes:
    """Knot-sized boxes anywhere in its face, which serve as clear wood where they meet no label."""
    rng = np.random.default_rng(int(example.pixels[::16, ::16].sum()))
    middles = rng.random((count, 2)) * face.pixels.shape[1::-1]
    halves = rng.uniform(3, 14, (count, 2))
    return np.hstack([middles - halves, middles + halves])


def make_example(
    picture: Picture,
    marks: Sequence[Mark],
    kinds: Sequence[str],
    *,
    scale: Scale | None,
    length_axis: Axis | None,
    avoided: Sequence[Mark] = (),
) -> Example | None:
    """Prepare a picture as inspection would. Marks of other kinds are left out.

    Only a stretch of the board with nothing `avoided` in it is kept; None if there is no such.
    """
    # Its labels say that there is wood, whatever the board finder makes of it.
    locations = locate(picture.pixels, scale or (1, 1), length_axis)
    location = locations[0] if locations else whole_picture(picture.pixels, length_axis or "y")
    zoom = np.array(scale or location.nominal_scale()) / WORKING_MM
    reduced = to_rgb(reduce(picture.pixels, zoom))
    shrink = np.array(reduced.shape[1::-1]) / picture.size
    wood = np.zeros(reduced.shape[:2], np.uint8)
    cv2.fillPoly(
        wood, [(one.hull * shrink).astype(np.int32) for one in locations or [location]], 255
    )
    pixels = np.dstack([reduced, wood])
    marks = [mark for mark in marks if mark.kind in kinds]
    boxes = np.array([mark.box for mark in marks]).reshape(-1, 4) * np.tile(shrink, 2)
    outlines = [np.array(mark.outline) * shrink if mark.outline else None for mark in marks]
    zoom /= shrink
    if location.length_axis == "x":
        pixels, boxes, zoom = cv2.transpose(pixels), boxes[:, [1, 0, 3, 2]], zoom[::-1]
        outlines = [None if outline is None else outline[:, ::-1] for outline in outlines]
    numbers = np.array([kinds.index(mark.kind) for mark in marks], int)
    example = Example(pixels, location.colour, zoom, boxes, numbers, outlines)
    if not avoided:
        return example
    along = "xy".index(location.length_axis)
    return _best_stretch(example, np.array([one.box[along::2] for one in avoided]) * shrink[along])


def _best_stretch(example: Example, avoided_rows: Array) -> Example | None:
    """Of the stretches between the avoided rows, the one with most labels, or else the longest."""
    is_free = np.ones(len(example.pixels), bool)
    for top, bottom in avoided_rows:
        is_free[int(top) : int(np.ceil(bottom))] = False
    ends = np.flatnonzero(np.diff(is_free, prepend=False, append=False)).reshape(-1, 2)
    stretches = [
        _rows_of(example, top, bottom)
        for top, bottom in ends.tolist()
        if (bottom - top) * example.to_working[1] >= _SHORTEST_STRETCH
    ]
    return max(stretches, key=lambda one: (len(one.kinds), len(one.pixels)), default=None)


def _rows_of(example: Example, top: int, bottom: int) -> Example:
    size = example.pixels.shape[1], bottom - top
    boxes = box_ops.clip(example.boxes - (0, top, 0, top), *size)
    kept = np.flatnonzero(box_ops.sides(boxes)[:, 1] > 0)
    outlines = [example.outlines[number] for number in kept]
    return replace(
        example,
        pixels=example.pixels[top:bottom].copy(),
        boxes=boxes[kept],
        kinds=example.kinds[kept],
        outlines=[one if one is None else within_picture(one - (0, top), size) for one in outlines],
    )
