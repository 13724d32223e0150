"""What every label format is read into."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from flawscope.core.errors import FlawscopeError

_SLACK = 0.05
"""How far outside the picture, as a share of it, a label may reach and merely be clipped."""
_PUBLISHED_NAMES = {
    "knot_with_crack": "cracked_knot",
    "marrow": "pith",
    "knot_hole": "missing_knot",
}
_CLEAR_TAGS = {"clear", "clear_wood", "good", "ok", "normal", "background", "no_defect"}


class Mark(NamedTuple):
    """One labelled defect, in the pixels of the picture as a viewer shows it."""

    kind: str
    box: tuple[float, float, float, float]
    outline: tuple[tuple[float, float], ...] = ()
    """Its polygon, if it was labelled with one."""


class Ignored(NamedTuple):
    """A region in which a finding is neither right nor wrong, and which is not learned from."""

    kind: str | None
    """None where it stands for every kind."""
    box: tuple[float, float, float, float]
    is_crowd: bool
    """Whether it holds any number of defects, and not one that is hard to see."""


@dataclass(frozen=True)
class Labelled:
    """A picture and its labels."""

    path: Path
    marks: list[Mark]
    has_label_file: bool = True
    ignored: Sequence[Ignored] = ()


Size = tuple[int, int]
Label = Mark | Ignored


class Entry(NamedTuple):
    """What one label file says about one picture."""

    file: Path
    picture: Path
    read: Callable[[Size], list[Label]]
    """From the picture's size to its labels."""
    split: str | None = None
    """Where the file puts the picture."""
    is_partial: bool = False
    """Whether such a file usually repeats only some of another file's labels."""


def kind_name(label: str) -> str:
    """One spelling for each kind, in which every knot's ends in `knot`."""
    words = _words(label)
    if not words:
        raise FlawscopeError(f"the kind '{label}' has no letters or digits in its name")
    others = [word for word in words if word not in ("knot", "knots")]
    name = "_".join(words if others == words else [*others, "knot"])
    return _PUBLISHED_NAMES.get("_".join(words), name)


def mark(kind: str, box: Sequence[float], size: tuple[int, int], where: str) -> Mark:
    """A label clipped to its picture, or an error that starts with `where`."""
    check_inside(box, size, where)
    x0, y0, x1, y1 = box
    limits = (*size, *size)
    if x1 < x0 or y1 < y0:
        raise FlawscopeError(f"{where}: the box has a negative width or height")
    x0, y0, x1, y1 = (min(max(v, 0.0), limit) for v, limit in zip(box, limits, strict=True))
    if x1 == x0 or y1 == y0:
        raise FlawscopeError(f"{where}: the box has no width or no height within the picture")
    try:
        return Mark(kind_name(kind), (x0, y0, x1, y1))
    except FlawscopeError as error:
        raise FlawscopeError(f"{where}: {error}") from None


def check_inside(box: Sequence[float], size: Size, where: str) -> None:
    """Refuse a box that reaches too far outside its picture to be clipped."""
    limits = (*size, *size)
    if not all(-_SLACK <= v / limit <= 1 + _SLACK for v, limit in zip(box, limits, strict=True)):
        raise FlawscopeError(f"{where}: the box lies outside the {size[0]}x{size[1]} picture")


def check_size(stated: tuple[float | None, float | None], size: Size, where: str) -> None:
    """Refuse labels that were drawn on a picture of another size or orientation."""
    if any(side and side != real for side, real in zip(stated, size, strict=True)):
        width, height = (f"{side:g}" if side else "?" for side in stated)
        raise FlawscopeError(
            f"{where} labels a {width}x{height} picture, but as a viewer shows it the "
            f"picture is {size[0]}x{size[1]}; was it resized or turned after labelling?"
        )


def check_tags(tags: Sequence[str], labels: Sequence[Label], where: str) -> None:
    """Refuse a picture that has only a tag, unless the tag says that it is clear."""
    for tag in tags:
        if not labels and "_".join(_words(tag)) not in _CLEAR_TAGS:
            raise FlawscopeError(
                f"{where} has the tag '{tag}' but no shape, so it may not be clear wood; "
                "draw its defects, or else remove the tag or call it 'clear'"
            )


def _words(label: str) -> list[str]:
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", label).casefold())
