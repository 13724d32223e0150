"""Training data as the knot paper has it: a folder of `knot/` crops and one of `clear/` crops."""

from pathlib import Path

import numpy as np

from flawscope.boards.geometry.face import WORKING_MM
from flawscope.boards.training.examples import Example
from flawscope.core.arrays import Scale
from flawscope.core.errors import FlawscopeError
from flawscope.core.results import Axis, is_knot
from flawscope.io.folders import find_pictures, is_junk_folder
from flawscope.io.images import read_picture, to_rgb
from flawscope.io.labels.marks import kind_name

CLEAR = "clear"
_FEWEST = 10


def crop_folders(data: Path) -> dict[str, Path]:
    """The folders of crops by kind; none if `data` is not laid out so."""
    root = data / "train" if (data / "train").is_dir() else data
    below = sorted(
        f for f in root.glob("*") if f.is_dir() and not is_junk_folder(f) and f.name[0].isalnum()
    )
    return {kind: f for f in below if (kind := kind_name(f.name)) == CLEAR or is_knot(kind)}


def read_crops(
    folders: dict[str, Path],
    *,
    scale: Scale | None,
    length_axis: Axis | None,
    bit_depth: int | None,
) -> tuple[list[Example], list[str]]:
    """An example for each crop, and the kinds of knot. With no scale, pixels are working pixels."""
    kinds = [kind for kind in folders if kind != CLEAR]
    files = {kind: find_pictures([folder]) for kind, folder in folders.items()}
    clear = len(files.get(CLEAR, ()))
    knots = sum(map(len, files.values())) - clear
    if min(clear, knots) < _FEWEST:
        raise FlawscopeError(
            f"there are {knots} crops in knot/ and {clear} in clear/; training takes at least "
            f"{_FEWEST} of each, and the paper used 100"
        )
    zoom = np.array(scale) / WORKING_MM if scale else np.ones(2)
    examples = []
    for kind, paths in files.items():
        for path in paths:
            rgb = to_rgb(read_picture(path, bit_depth=bit_depth).pixels)
            rgb, to_working = (
                (rgb.swapaxes(0, 1), zoom[::-1]) if length_axis == "x" else (rgb, zoom)
            )
            colour = np.maximum(np.quantile(rgb, 0.6 if kind == CLEAR else 0.85, axis=(0, 1)), 8)
            numbers = np.array([kinds.index(kind)] if kind != CLEAR else [], int)
            boxes = np.array([[0.0, 0, *rgb.shape[1::-1]]])[: len(numbers)]
            pixels = np.dstack([rgb, np.full(rgb.shape[:2], 255, np.uint8)])
            examples.append(
                Example(np.ascontiguousarray(pixels), colour, to_working, boxes, numbers, True)
            )
    return examples, kinds
