"""CVAT's own labels: one XML file that lists many pictures, or tracks through a video's frames."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from pathlib import Path
from xml.etree.ElementTree import Element

from flawscope.core.errors import FlawscopeError
from flawscope.io.labels.marks import Entry, Label, Mark, Size, check_size, check_tags
from flawscope.io.labels.picture_index import PictureIndex
from flawscope.io.labels.shapes import Shape, from_runs
from flawscope.io.splits import split_named


@dataclass
class _Frame:
    size: tuple[float, float] = (0, 0)
    drawn: list[tuple[str, Element]] = field(default_factory=list)
    """Each shape or tag, after its label."""


_Frames = dict[tuple[str, str], _Frame]
"""By the subset and the picture's name."""


def entries(file: Path, root: Element, index: PictureIndex) -> list[Entry]:
    """One for each picture."""
    frames: _Frames = defaultdict(_Frame)
    try:
        _add_images(root, frames)
        _add_tracks(root, frames)
    except ValueError as error:
        raise FlawscopeError(f"{file} cannot be read as CVAT's XML: {error}") from error
    return [
        Entry(
            file,
            index.named(file, name, subset),
            partial(_read, f"{file}, {name}", frame),
            split_named([subset, *re.split(r"[\W_]", file.stem)]),
        )
        for (subset, name), frame in frames.items()
    ]


def _add_images(root: Element, frames: _Frames) -> None:
    for image in root.iterfind("image"):
        key = image.get("subset", ""), image.get("name", "")
        if key in frames:
            raise ValueError(f"it lists {key[1]} twice; export each task by itself")
        size = float(image.get("width") or 0), float(image.get("height") or 0)
        frames[key] = _Frame(size, [(one.get("label", ""), one) for one in image])


def _add_tracks(root: Element, frames: _Frames) -> None:
    """CVAT writes a track's shape out for every frame, and names the frames by their numbers."""
    tracks = root.findall("track")
    if tracks and (frames or len({track.get("task_id") for track in tracks}) > 1):
        raise ValueError("its tracks' frames cannot be told; export it as 'CVAT for images'")
    step = int(root.findtext(".//frame_filter", "").partition("step=")[2] or 1)
    width, height = (root.findtext(f".//original_size/{side}") for side in ("width", "height"))
    for track in tracks:
        shapes = sorted(track, key=_frame_number)
        for one, following in pairwise(shapes):
            if _is_in_view(one) and _frame_number(following) - _frame_number(one) > step:
                raise ValueError("a track has only its key frames; export it as 'CVAT for images'")
        for one in filter(_is_in_view, shapes):
            frame = frames[track.get("subset", ""), f"frame_{_frame_number(one):06}"]
            frame.size = float(width or 0), float(height or 0)
            frame.drawn.append((track.get("label", ""), one))
    for tag in root.iterfind("tag"):
        frame = frames[tag.get("subset", ""), f"frame_{_frame_number(tag):06}"]
        frame.drawn.append((tag.get("label", ""), tag))


def _frame_number(element: Element) -> int:
    return int(element.get("frame", ""))


def _is_in_view(element: Element) -> bool:
    return element.get("outside") != "1"


def _read(where: str, frame: _Frame, size: Size) -> list[Label]:
    check_size(frame.size, size, where)
    labels: list[Label] = []
    for kind, element in frame.drawn:
        if element.tag != "tag" and _is_in_view(element):
            try:
                labels.append(_mark(element, Shape(kind, size, where)))
            except ValueError as error:
                raise FlawscopeError(f"{where}: a <{element.tag}> is wrong: {error}") from error
    check_tags([kind for kind, element in frame.drawn if element.tag == "tag"], labels, where)
    return labels


def _mark(element: Element, shape: Shape) -> Mark:
    def numbers(*names: str) -> list[float]:
        texts = (re.split("[,;]", element.get(name, f"no {name}")) for name in names)
        return [float(number) for text in texts for number in text]

    degrees = float(element.get("rotation") or 0)
    match element.tag:
        case "box":
            return shape.box(numbers("xtl", "ytl", "xbr", "ybr"), degrees)
        case "ellipse":
            x, y, across, down = numbers("cx", "cy", "rx", "ry")
            return shape.ellipse((x - across, y - down, x + across, y + down), degrees)
        case "polygon":
            return shape.polygon(numbers("points"))
        case "polyline":
            return shape.line(numbers("points"))
        case "mask":
            left, top, width, height = numbers("left", "top", "width", "height")
            shape.box((left, top, left + width, top + height))  # which bounds what is decoded
            runs = [int(run) for run in element.get("rle", "").split(",")]
            if min(runs) < 0 or min(width, height) < 1 or sum(runs) != width * height:
                raise shape.error("the runs of its mask do not add up to its width and height")
            rows, first_row = from_runs(runs, int(width))
            return shape.mask(rows, left, top + first_row)
    raise shape.has_no_size(element.tag)
