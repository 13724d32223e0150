"""labelme's labels: a JSON file for each picture, with the same stem."""

import math
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
from pydantic import Base64Bytes, BaseModel, Field

from flawscope.core.errors import PictureError
from flawscope.io.images import read_picture, to_grey
from flawscope.io.labels.marks import Entry, Ignored, Label, Mark, Size, check_size, check_tags
from flawscope.io.labels.picture_index import PictureIndex
from flawscope.io.labels.shapes import Shape

_IGNORE, _BACKGROUND = "__ignore__", "_background_"


class _Drawn(BaseModel):
    label: str
    points: list[tuple[float, float]]
    shape_type: str | None = None
    group_id: int | str | None = None
    mask: Base64Bytes | None = None
    difficult: bool | None = None


class Document(BaseModel):
    """The part of a labelme file that matters here."""

    shapes: list[_Drawn]
    flags: dict[str, bool] | None = None
    picture: str | None = Field(None, alias="imagePath")
    width: float | None = Field(None, alias="imageWidth")
    height: float | None = Field(None, alias="imageHeight")


def entries(file: Path, document: Document, index: PictureIndex) -> list[Entry]:
    """The entry for the file's picture."""
    pictures = index.namesakes(file, document.picture or "")
    return [Entry(file, picture, partial(_read, file, document)) for picture in pictures]


def _read(file: Path, document: Document, size: Size) -> list[Label]:
    check_size((document.width, document.height), size, str(file))
    outlined = {one.group_id for one in document.shapes if one.shape_type != "point"} - {None}
    labels: list[Label] = []
    groups: dict[tuple[str, int | str], list[Mark]] = defaultdict(list)
    for number, drawn in enumerate(document.shapes, 1):
        is_keypoint = drawn.shape_type == "point" and drawn.group_id in outlined
        if is_keypoint or drawn.label == _BACKGROUND:
            continue
        found = _mark(drawn, Shape(drawn.label, size, f"{file}, shape {number}"))
        if drawn.label == _IGNORE:
            labels.append(Ignored(None, found.box, is_crowd=True))
        elif drawn.difficult:
            labels.append(Ignored(found.kind, found.box, is_crowd=False))
        elif drawn.group_id is None:
            labels.append(found)
        else:
            groups[found.kind, drawn.group_id].append(found)
    labels += map(_as_one, groups.values())
    check_tags(
        [flag for flag, is_set in (document.flags or {}).items() if is_set], labels, str(file)
    )
    return labels


def _as_one(pieces: list[Mark]) -> Mark:
    """Shapes of one kind in one group are pieces of one defect."""
    if len(pieces) == 1:
        return pieces[0]
    x0, y0, x1, y1 = zip(*(piece.box for piece in pieces), strict=True)
    return Mark(pieces[0].kind, (min(x0), min(y0), max(x1), max(y1)))


def _mark(drawn: _Drawn, shape: Shape) -> Mark:
    match drawn.shape_type, drawn.points:
        case "rectangle", [_, _] | [_, _, _, _]:  # dragged from any corner
            xs, ys = zip(*drawn.points, strict=True)
            return shape.box((min(xs), min(ys), max(xs), max(ys)))
        case "circle", [(x, y), on_rim]:
            radius = math.dist((x, y), on_rim)
            return shape.ellipse((x - radius, y - radius, x + radius, y + radius))
        case "polygon" | "oriented_rectangle" | "rotation" | None, points:
            return shape.polygon(points)
        case "line" | "linestrip", points:
            return shape.line(points)
        case "mask", [(left, top), _] if drawn.mask:
            try:
                pixels = read_picture(drawn.mask).pixels
            except PictureError as error:
                raise shape.error(f"its mask's {error}") from error
            return shape.mask(to_grey(pixels), np.trunc(left), np.trunc(top))
        case "rectangle" | "circle" | "mask", _:
            raise shape.error(f"its {drawn.shape_type} is incomplete")
    raise shape.has_no_size(str(drawn.shape_type))
