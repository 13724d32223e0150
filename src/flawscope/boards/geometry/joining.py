"""Boards made of several pictures: frames end to end, and faces side by side."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from flawscope.boards.geometry.locate import locate
from flawscope.core.arrays import Scale
from flawscope.core.errors import PictureError
from flawscope.core.folds import captures
from flawscope.core.results import Axis
from flawscope.io.folders import natural_order
from flawscope.io.images import MAX_PIXELS, Picture, to_rgb


class BoardFiles(NamedTuple):
    """The pictures of one board: for each face, its frames in order."""

    board_id: str | None
    faces: list[list[Path]]


@dataclass(frozen=True)
class Grouping:
    """Pictures in one folder go together where a pattern's first capture in their names agrees."""

    join: str | None = None
    faces: str | None = None

    def __post_init__(self) -> None:
        self([])  # refuses a pattern that is no regular expression

    def __bool__(self) -> bool:
        return bool(self.join or self.faces)

    def __call__(self, paths: Sequence[Path]) -> list[BoardFiles]:
        """The boards that these pictures show."""
        if not self:
            return [BoardFiles(None, [[path]]) for path in paths]
        own_names = [path.name for path in paths]
        faces = captures(paths, self.join, option="`join`") if self.join else own_names
        names = captures(paths, self.faces, option="`faces`") if self.faces else faces
        boards: dict[str, dict[str, list[Path]]] = {}
        for path, name, face in zip(paths, names, faces, strict=True):
            boards.setdefault(str(path.parent / name), {}).setdefault(face, []).append(path)
        return [BoardFiles(name, [*map(natural_order, by.values())]) for name, by in boards.items()]


def join_frames(
    frames: Sequence[Picture], scale: Scale | None, axis: Axis | None
) -> tuple[Picture, Axis]:
    """One picture of consecutive frames, named as the first, and the axis along which they lie."""
    name = frames[0].name
    numbers = [[int(n) for n in re.findall(r"[0-9]+", Path(f.name).stem)[-1:]] for f in frames]
    steps = [b[0] - a[0] for a, b in pairwise(numbers) if a and b]
    if 1 in steps and max(steps) > 1:
        raise PictureError(f"the frame after {frames[steps.index(max(steps))].name} is missing")
    if sum(frame.size[0] * frame.size[1] for frame in frames) > MAX_PIXELS:
        raise PictureError(
            f"the frames from {name} on pass the limit of {MAX_PIXELS // 10**6} megapixels"
        )
    if axis is None:
        some = frames[len(frames) // 8 :: max(len(frames) // 5, 1)]
        votes = Counter(locate(frame.pixels, scale or (1, 1)).length_axis for frame in some)
        axis = votes.most_common(1)[0][0]
    along = "yx".index(axis)
    widths = [frame.pixels.shape[1 - along] for frame in frames]
    if min(widths) < 0.95 * max(widths):
        raise PictureError(
            f"the frames from {name} on are {min(widths)} to {max(widths)} pixels across"
        )
    padded = []
    for frame, width in zip(frames, widths, strict=True):
        room = [(0, max(widths) - width if side == 1 - along else 0) for side in range(3)]
        rgb = to_rgb(frame.pixels)
        padded.append(np.pad(rgb, room, "edge") if width < max(widths) else rgb)
    pixels = np.concatenate(padded, axis=along)
    return Picture(name, pixels, (0, 0, pixels.shape[1], pixels.shape[0])), axis
