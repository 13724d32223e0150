"""Training data as the knot paper has it: a folder of `knot/` crops and one of `clear/` crops."""

from pathlib import Path

import numpy as np

from flawscope.boards.geometry.scale import WORKING_MM
from flawscope.boards.recipe import BoardRecipe
from flawscope.boards.training.examples import Example
from flawscope.core.arrays import Array, Pixels
from flawscope.core.errors import FlawscopeError
from flawscope.core.results import is_knot
from flawscope.io.folders import find_pictures, is_junk_folder
from flawscope.io.images import read_picture, to_rgb
from flawscope.io.labels.marks import kind_name

CLEAR = "clear"
_FEWEST = 10
_WOOD_QUANTILE, _WOOD_QUANTILE_ROUND_A_KNOT = 0.6, 0.85
"""Where among a crop's values the wood's colour lies. A knot darkens most of its crop."""


def crop_folders(data: Path) -> dict[str, Path]:
    """The folders of crops by kind; none if `data` is not laid out so."""
    root = data / "train" if (data / "train").is_dir() else data
    below = sorted(
        f for f in root.glob("*") if f.is_dir() and not is_junk_folder(f) and f.name[0].isalnum()
    )
    return {kind: f for f in below if (kind := kind_name(f.name)) == CLEAR or is_knot(kind)}


def read_crops(folders: dict[str, Path], recipe: BoardRecipe) -> tuple[list[Example], list[str]]:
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
    zoom = np.array(recipe.mm_per_px) / WORKING_MM if recipe.mm_per_px else np.ones(2)
    examples = []
    for kind, paths in files.items():
        number = None if kind == CLEAR else kinds.index(kind)
        for path in paths:
            rgb = to_rgb(read_picture(path, bit_depth=recipe.bit_depth).pixels)
            if recipe.length_axis == "x":
                examples.append(_example(rgb.swapaxes(0, 1), zoom[::-1], number))
            else:
                examples.append(_example(rgb, zoom, number))
    return examples, kinds


def _example(rgb: Pixels, to_working: Array, kind: int | None) -> Example:
    height, width = rgb.shape[:2]
    if kind is None:
        quantile, boxes, kinds = _WOOD_QUANTILE, np.zeros((0, 4)), np.zeros(0, int)
    else:
        quantile = _WOOD_QUANTILE_ROUND_A_KNOT
        boxes, kinds = np.array([[0.0, 0, width, height]]), np.array([kind])
    colour = np.maximum(np.quantile(rgb, quantile, axis=(0, 1)), 8)
    pixels = np.ascontiguousarray(np.dstack([rgb, np.full((height, width), 255, np.uint8)]))
    return Example(pixels, colour, to_working, boxes, kinds, [None] * len(kinds), is_crop=True)
