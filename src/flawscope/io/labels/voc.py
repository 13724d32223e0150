"""Pascal VOC labels: an XML file for each picture, with the same stem."""

import math
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element

from flawscope.core.errors import FlawscopeError
from flawscope.io.labels.marks import Entry, Ignored, Label, Mark, Size, check_size
from flawscope.io.labels.picture_index import PictureIndex
from flawscope.io.labels.shapes import Shape

_CVAT_ROTATION = "attributes/attribute[name='rotation']/value"


def entries(file: Path, root: Element, index: PictureIndex) -> list[Entry]:
    """The entry for the file's picture."""
    pictures = index.namesakes(file, root.findtext("filename", "").strip())
    return [Entry(file, picture, partial(_read, file, root)) for picture in pictures]


def _read(file: Path, root: Element, size: Size) -> list[Label]:
    labels: list[Label] = []
    try:
        width, height = (_number(root, f"size/{side}") for side in ("width", "height"))
        check_size((width, height), size, str(file))
        for number, item in enumerate(root.iter("object"), 1):
            found = _mark(item, Shape(item.findtext("name", ""), size, f"{file}, object {number}"))
            is_difficult = item.findtext("difficult", "").strip().lower() in ("1", "true")
            labels.append(Ignored(found.kind, found.box, is_crowd=False) if is_difficult else found)
    except ValueError as error:
        raise FlawscopeError(f"{file} is not a Pascal VOC file: {error}") from error
    return labels


def _mark(item: Element, shape: Shape) -> Mark:
    for tag in ("bndbox", "robndbox", "bndbox/xmin", "robndbox/cx", "polygon"):
        if len(repeated := item.findall(tag)) > 1:
            raise shape.error(
                f"it has more than one <{repeated[0].tag}>; give each box its own <object>"
            )
    if (turned := item.find("robndbox")) is not None:
        x, y, width, height, radians = _numbers(turned, "cx", "cy", "w", "h", "angle")
        box = (x - width / 2, y - height / 2, x + width / 2, y + height / 2)
        return shape.box(box, math.degrees(radians))
    if (upright := item.find("bndbox")) is None:
        raise shape.error("it has no <bndbox> or <robndbox>")
    x0, y0, x1, y1 = _numbers(upright, "xmin", "ymin", "xmax", "ymax")
    if 0 < max(x1, y1) < 1:
        raise shape.error("these look like shares of the picture; this format takes pixels")
    # VOC counts pixels from 1 and includes both ends.
    found = shape.box((x0 - 1, y0 - 1, x1, y1), _number(item, _CVAT_ROTATION))
    if (polygon := item.find("polygon[x3]")) is not None:  # Roboflow's x1, y1, x2, ...
        corners = _numbers(polygon, *(coordinate.tag for coordinate in polygon))
        return found._replace(outline=shape.polygon(corners).outline)
    return found


def _number(element: Element, path: str) -> float:
    """One that may be missing, and is then 0."""
    return float(element.findtext(path, "").strip() or 0)


def _numbers(element: Element, *tags: str) -> list[float]:
    if missing := [tag for tag in tags if not element.findtext(tag)]:
        raise ValueError(f"a <{element.tag}> has no <{missing[0]}>")
    return [_number(element, tag) for tag in tags]
