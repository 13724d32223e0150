"""Which pictures show the same board."""

from collections.abc import Sequence
from pathlib import Path

from flawscope.core.inspector import Workpiece
from flawscope.core.patterns import captures
from flawscope.core.pictures import NamedFile
from flawscope.io.folders import natural_order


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
