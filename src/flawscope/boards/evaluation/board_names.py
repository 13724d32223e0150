"""Finding the board that a person means by a name."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from flawscope.core.errors import FlawscopeError
from flawscope.core.inspector import Workpiece
from flawscope.io.spreadsheet import without_decimals


def name_of_board(workpiece: Workpiece) -> str:
    """What `join` or `faces` made of its pictures' names, or else its one picture's name."""
    return workpiece.name or workpiece.files[0].name


class BoardNames:
    """A board answers to its name in any case, with or without its folders and its suffix."""

    def __init__(self, workpieces: Sequence[Workpiece]) -> None:
        self._names = [name_of_board(workpiece) for workpiece in workpieces]
        self._by_spelling: dict[str, set[int]] = defaultdict(set)
        self._by_number: dict[str, set[int]] = defaultdict(set)
        for index, workpiece in enumerate(workpieces):
            for spelling in _spellings(workpiece):
                self._by_spelling[spelling].add(index)
                if spelling.isdecimal():
                    self._by_number[spelling.lstrip("0")].add(index)

    def find(self, name: str) -> tuple[int, int | None] | None:
        """Give the workpiece's index, and the board's number in it if the name ends as `#2`."""
        if (index := self._index_of(name)) is not None:
            return index, None
        numbered = re.fullmatch(r"(.+?) ?#([0-9]{1,4})", name)
        if numbered and (index := self._index_of(numbered[1])) is not None:
            return index, int(numbered[2])
        return None

    def _index_of(self, name: str) -> int | None:
        found = self._by_spelling.get(_plain(name), set())
        # A spreadsheet takes 007 for a number, and saves it as 7.
        if not found and (digits := without_decimals(name)).isdecimal():
            found = self._by_number.get(digits.lstrip("0"), set())
        if len(found) > 1:
            first, second = (self._names[index] for index in sorted(found)[:2])
            raise FlawscopeError(f"'{name}' could be {first} or {second}; write more of its path")
        return min(found, default=None)


def _spellings(workpiece: Workpiece) -> Iterator[str]:
    path = Path(name_of_board(workpiece))
    for whole in [path] if workpiece.name else [path, path.with_suffix("")]:
        parts = whole.as_posix().split("/")
        for start in range(len(parts)):
            yield _plain("/".join(parts[start:]))


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold().replace("\\", "/")
