"""Pictures without a label file pass for clear wood, unless their labels seem to be astray."""

import re
from collections import defaultdict
from collections.abc import Container, Sequence
from pathlib import Path

from flawscope.core.errors import FlawscopeError
from flawscope.io.labels.picture_index import plain

_WORD = re.compile(r"\d+|[^\W\d_]+|.")


def check_unlabelled(
    pictures: Sequence[Path], labelled: Container[Path], unread: Sequence[Path]
) -> None:
    """Refuse one that a labelled picture beside it, or a file that was not read, is named after."""
    by_stem = defaultdict(list)
    for picture in pictures:
        by_stem[plain(picture.stem)].append(picture)
    for namesakes in by_stem.values():
        twins = {picture.parent: picture for picture in namesakes if picture in labelled}
        for picture in namesakes:
            if picture not in labelled and picture.parent in twins:
                raise FlawscopeError(
                    f"{picture} has no labels, but {twins[picture.parent].name} beside it has; "
                    "remove it if it is a copy or a mask, or else give it a name of its own"
                )
    for file in unread:
        for picture in _meant_by(file, by_stem):
            if picture not in labelled:
                raise FlawscopeError(
                    f"{file} seems to label {picture}, but its name or format is not one that is "
                    "read; rename or convert it, or move it away if the board is clear"
                )


def _meant_by(file: Path, by_stem: dict[str, list[Path]]) -> list[Path]:
    """The longest stem that the name starts with counts, but `10.bak` is not named after `1`."""
    name = plain(file.name)
    for word in reversed(list(_WORD.finditer(name))):
        if found := by_stem.get(name[: word.end()]):
            return [picture for picture in found if picture.parent == file.parent] or found
    return []
