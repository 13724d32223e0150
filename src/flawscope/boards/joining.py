"""Boards made of several pictures: frames end to end, and faces side by side."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from flawscope.boards.locate import locate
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


def group_files(paths: Sequence[Path], *, join: str | None, faces: str | None) -> list[BoardFiles]:
    """Pictures in one folder go together where a pattern's first capture in their names agrees."""
    if not join and not faces:
        return [BoardFiles(None, [[path]]) for path in paths]
    face_names = captures(paths, join, option="--join") if join else [path.name for path in paths]
    board_names = captures(paths, faces, option="--faces") if faces else face_names
    boards: dict[str, dict[str, list[Path]]] = {}
    for path, board, face in zip(paths, board_names, face_names, strict=True):
        boards.setdefault(f"{path.parent / board}", {}).setdefault(face, []).append(path)
    return [BoardFiles(name, list(map(natural_order, by.values()))) for name, by in boards.items()]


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
