"""Which pictures show the same board, and whether they are all there."""

import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from flawscope.core.inspector import Workpiece
from flawscope.core.patterns import captures
from flawscope.core.pictures import NamedFile
from flawscope.io.folders import natural_order

_LEAST_POSITION_STEP = 10
"""Numbers that all lie this far apart are taken for positions or times, and not for a count."""
_GAP_IN_STEPS = 1.75
"""A lost frame doubles the step from one number to the next, less what the belt's speed varies."""


def group_into_boards(
    files: Sequence[NamedFile], *, join: str | None, faces: str | None
) -> list[Workpiece]:
    """Pictures in one folder go together where a pattern's first capture in their names agrees."""
    if not (join or faces):
        return [Workpiece.alone(file) for file in files]
    by_path = {Path(file.name): file for file in files}
    paths = list(by_path)
    face_names = captures(paths, join, setting="join") if join else [path.name for path in paths]
    board_names = captures(paths, faces, setting="faces") if faces else face_names

    boards: dict[str, dict[str, list[Path]]] = {}
    for path, board, face in zip(paths, board_names, face_names, strict=True):
        boards.setdefault(str(path.parent / board), {}).setdefault(face, []).append(path)

    def in_order(frames: list[Path]) -> list[NamedFile]:
        return [by_path[path] for path in natural_order(frames)]

    return [
        Workpiece(name, [in_order(frames) for frames in board.values()])
        for name, board in boards.items()
    ]


def frame_before_a_gap(names: Sequence[str]) -> str | None:
    """Give the name after which the numbers of a face's frames skip one, if they do."""
    numbers = _frame_numbers(names)
    steps = [later - earlier for earlier, later in pairwise(numbers)]
    if not steps:
        return None
    is_count = numbers[0] == 1 or min(steps) < _LEAST_POSITION_STEP
    usual_step = 1 if is_count else min(steps)
    return names[steps.index(max(steps))] if max(steps) >= _GAP_IN_STEPS * usual_step else None


def _frame_numbers(names: Sequence[str]) -> list[int]:
    """The first number in the names that is not the same in all: it is what orders them."""
    in_each_name = [re.findall(r"[0-9]+", Path(name).stem) for name in names]
    for digits in zip(*in_each_name, strict=False):
        numbers = [int(number) for number in digits]
        if len(set(numbers)) > 1:
            return numbers
    return []
