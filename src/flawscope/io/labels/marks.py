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


class Mark(NamedTuple):
    """One labelled defect, in the pixels of the picture as a viewer shows it."""

    kind: str
    box: tuple[float, float, float, float]
    outline: tuple[tuple[float, float], ...] = ()
    """Its polygon, if it was labelled with one."""


@dataclass(frozen=True)
class Labelled:
    """A picture and its labels."""

    path: Path
    marks: list[Mark]
    has_label_file: bool = True


MarkReader = Callable[[Path, tuple[int, int]], list[Mark] | None]
"""From a picture and its size to its labels, or None where it has no label file."""


def kind_name(label: str) -> str:
    """One spelling for each kind, in which every knot's ends in `knot`."""
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", label).casefold())
    if not words:
        raise FlawscopeError(f"the kind '{label}' has no letters or digits in its name")
    others = [word for word in words if word not in ("knot", "knots")]
    name = "_".join(words if others == words else [*others, "knot"])
    return _PUBLISHED_NAMES.get("_".join(words), name)


def mark(kind: str, box: Sequence[float], size: tuple[int, int], where: str) -> Mark:
    """A label clipped to its picture, or an error that starts with `where`."""
    x0, y0, x1, y1 = box
    limits = (*size, *size)
    if not all(-_SLACK <= v / limit <= 1 + _SLACK for v, limit in zip(box, limits, strict=True)):
        raise FlawscopeError(f"{where}: the box lies outside the {size[0]}x{size[1]} picture")
    if x1 < x0 or y1 < y0:
        raise FlawscopeError(f"{where}: the box has a negative width or height")
    x0, y0, x1, y1 = (min(max(v, 0.0), limit) for v, limit in zip(box, limits, strict=True))
    try:
        return Mark(kind_name(kind), (x0, y0, x1, y1))
    except FlawscopeError as error:
        raise FlawscopeError(f"{where}: {error}") from None


def check_size(stated: tuple[float, float], size: tuple[int, int], where: str) -> None:
    """Refuse labels that were drawn on a picture of another size or orientation."""
    if all(stated) and stated != size:
        raise FlawscopeError(
            f"{where} labels a {stated[0]:g}x{stated[1]:g} picture, but as a viewer shows it the "
            f"picture is {size[0]}x{size[1]}; was it resized or turned after labelling?"
        )
