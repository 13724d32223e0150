"""COCO labels: JSON files that each list many pictures."""

import re
from collections import defaultdict
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Annotated

import numpy as np
from pydantic import BaseModel, BeforeValidator, NonNegativeInt

from flawscope.core.errors import FlawscopeError
from flawscope.core.outlines import rectangle
from flawscope.io.folders import shared_start
from flawscope.io.labels.marks import Entry, Ignored, Label, Mark, Size, check_size
from flawscope.io.labels.picture_index import PictureIndex, plain
from flawscope.io.labels.shapes import Shape, from_runs
from flawscope.io.splits import split_named

_OWN_EXPORT = "Model-labelled by Flawscope"


def _as_text(value: object) -> object:
    return str(int(value)) if isinstance(value, int | float) and value % 1 == 0 else value


_Text = Annotated[str, BeforeValidator(_as_text)]
"""Tools write one id as 7 here and as "7" there."""


class _Image(BaseModel):
    id: _Text
    file_name: str
    width: float | None = None
    height: float | None = None


class _Runs(BaseModel):
    size: tuple[int, int]
    counts: list[NonNegativeInt] | str


class _Attributes(BaseModel):
    rotation: float | None = None


class _Annotation(BaseModel):
    image_id: _Text
    category_id: _Text | None = None
    bbox: list[float] | None = None
    segmentation: list[list[float]] | list[float] | _Runs | None = None
    iscrowd: bool | None = None
    ignore: bool | None = None
    rotation: float | None = None
    attributes: _Attributes | list[object] | None = None
    caption: str | None = None

    @property
    def degrees(self) -> float:
        """CVAT keeps a box as it was before it was turned, and its angle as an attribute."""
        stated = self.attributes.rotation if isinstance(self.attributes, _Attributes) else None
        return stated or self.rotation or 0


class _Category(BaseModel):
    id: _Text
    name: _Text
    keypoints: list[object] | None = None


class Document(BaseModel):
    """The part of a COCO file that matters here."""

    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category] = []
    info: object = None

    @property
    def is_own_export(self) -> bool:
        """Whether it is the `coco.json` of an inspection."""
        return isinstance(self.info, dict) and self.info.get("description") == _OWN_EXPORT

    @property
    def is_captions(self) -> bool:
        """Whether it describes its pictures only in words."""
        described = [one.caption is not None and not one.bbox for one in self.annotations]
        return any(described) and all(described)


_Numbered = tuple[int, str, _Annotation]
"""An annotation's place in its file, its kind, and itself."""


def entries(file: Path, document: Document, index: PictureIndex) -> list[Entry]:
    """One for each picture, however often it is listed."""
    if document.is_captions:
        return []
    kinds = _by_id(file, "categories", [(one.id, one.name) for one in document.categories])
    names = _by_id(file, "images", [(one.id, one.file_name) for one in document.images])
    by_image: dict[str, list[_Numbered]] = {image_id: [] for image_id in names}
    for number, one in enumerate(document.annotations, 1):
        if one.image_id not in names:
            raise FlawscopeError(f"{file}, annotation {number}: image {one.image_id} is not listed")
        if one.category_id is None or one.category_id not in kinds:
            raise FlawscopeError(
                f"{file}, annotation {number}: category {one.category_id} is not listed"
            )
        by_image[one.image_id].append((number, kinds[one.category_id], one))

    listings = defaultdict(list)
    for image in document.images:
        listings[index.named(file, image.file_name)].append(image)
    for picture, images in listings.items():
        _check_one_picture(file, picture, images)
    split = split_named(re.split(r"[\W_]", file.stem))
    is_partial = not document.annotations or any(one.keypoints for one in document.categories)
    return [
        Entry(file, picture, partial(_read, file, images, by_image), split, is_partial)
        for picture, images in listings.items()
    ]


def _by_id(file: Path, what: str, pairs: list[tuple[str, str]]) -> dict[str, str]:
    names: dict[str, str] = {}
    for number, name in pairs:
        if names.setdefault(number, name) != name:
            raise FlawscopeError(
                f"{file} gives the id {number} to two {what}, {names[number]} and {name}"
            )
    return names


def _check_one_picture(file: Path, picture: Path, images: list[_Image]) -> None:
    """`monday/a.png` and `friday/a.png` are two pictures, even if only one of them is there."""
    first, *others = (PureWindowsPath(plain(image.file_name)).parts[::-1] for image in images)
    for image, other in zip(images[1:], others, strict=True):
        if shared_start(first, other) < min(len(first), len(other)):
            raise FlawscopeError(
                f"{file} labels both {images[0].file_name} and {image.file_name}, "
                f"but there is only {picture}"
            )


def _read(
    file: Path, images: list[_Image], by_image: dict[str, list[_Numbered]], size: Size
) -> list[Label]:
    labels: list[Label] = []
    for image in images:
        check_size((image.width, image.height), size, f"{file}, {image.file_name}")
        listed_before = set(labels)
        for number, kind, annotation in by_image[image.id]:
            where = f"{file}, {image.file_name}, annotation {number}"
            label = _label(annotation, Shape(kind, size, where))
            if label not in listed_before:
                labels.append(label)
    return labels


def _label(annotation: _Annotation, shape: Shape) -> Label:
    found = _segmented(annotation, shape)
    if annotation.bbox and any(annotation.bbox):
        if len(annotation.bbox) != 4:
            raise shape.error("a bbox is four numbers: x, y, width and height")
        x, y, width, height = annotation.bbox
        box = (x, y, x + width, y + height)
        # Converters give a mask that is one pixel wide a bbox of no width.
        is_empty = not (width and height)
        if found is None or (_is_only_a_box(found) and not is_empty):
            found = shape.box(box, annotation.degrees)
        elif not annotation.degrees and not is_empty:
            found = shape.box(box)._replace(outline=found.outline)
    if found is None:
        raise shape.error("it has neither a bbox nor a segmentation")
    if annotation.iscrowd or annotation.ignore:
        return Ignored(found.kind, found.box, is_crowd=bool(annotation.iscrowd))
    return found


def _is_only_a_box(found: Mark) -> bool:
    """Converters fill the segmentation with the box's corners, which say nothing of the rim."""
    return set(found.outline) == {(x, y) for x, y in rectangle(np.array(found.box)).tolist()}


def _segmented(annotation: _Annotation, shape: Shape) -> Mark | None:
    segmentation = annotation.segmentation
    if isinstance(segmentation, _Runs):
        height, width = segmentation.size
        check_size((width, height), shape.size, shape.where)
        counts = segmentation.counts
        runs = _unpack_runs(counts) if isinstance(counts, str) else counts
        if min(runs, default=0) < 0 or sum(runs) != shape.size[0] * shape.size[1]:
            raise shape.error("the runs of its mask do not add up to the picture")
        columns, left = from_runs(runs, shape.size[1])
        return shape.mask(columns.T, left, 0) if columns.any() else None
    pieces = [piece for piece in segmentation or [] if isinstance(piece, list)]
    flat = [value for value in segmentation or [] if not isinstance(value, list)]
    polygons = [shape.polygon(piece) for piece in [*pieces, flat] if _has_extent(piece)]
    if len(polygons) > 1:
        return shape.polygon(np.vstack([one.outline for one in polygons]))._replace(outline=())
    return polygons[0] if polygons else None


def _has_extent(piece: list[float]) -> bool:
    """Tracing a mask leaves slivers, which must not refuse the label that they belong to."""
    return len(piece) >= 6 and len(set(piece[::2])) > 1 and len(set(piece[1::2])) > 1


def _unpack_runs(text: str) -> list[int]:
    """Each character holds five bits of a signed number, and a sixth that says if more follow.

    From the fourth on, a number is the change from the run two before it.
    """
    runs: list[int] = []
    value = shift = 0
    for character in text:
        bits = ord(character) - ord("0")
        value |= (bits & 0b11111) << shift
        shift += 5
        if not bits & 0b100000:
            value -= (1 << shift) if bits & 0b10000 else 0
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return runs
