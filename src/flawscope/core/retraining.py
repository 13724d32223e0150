"""What a model is given to learn from its corrections, and what it answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from flawscope.core.comparing import Compared, Recommendation
from flawscope.core.failures import HasPath
from flawscope.core.pictures import picture_hash
from flawscope.core.results import Box, Result
from flawscope.core.settings import Options, Recipe


class CorrectedPicture(NamedTuple):
    """A picture, the result that it got, and what an operator said instead."""

    path: Path
    result: Result
    label: str | None
    """A part's class."""
    defects: list[tuple[str, Box]]
    """The kind and box of each defect on a board."""


@dataclass(frozen=True)
class Lesson:
    """The corrections to learn from, and those on which the old and new model are compared."""

    to_learn: Sequence[CorrectedPicture]
    held_out: Sequence[CorrectedPicture]
    out: Path
    """Where the new model is saved."""
    minutes: float | None = None
    """How long a network trains."""
    backbone: Path | None = None
    options: Options | None = None
    """Those with which the line inspects."""

    @property
    def corrections(self) -> list[CorrectedPicture]:
        """All of them."""
        return [*self.to_learn, *self.held_out]

    def not_corrected[Item: HasPath](self, items: Sequence[Item]) -> list[Item]:
        """Leave out the pictures that have been corrected, as their first labels are outdated."""
        hashes = {picture_hash(picture.path.read_bytes()) for picture in self.corrections}
        return [item for item in items if picture_hash(item.path.read_bytes()) not in hashes]


class Retrained(NamedTuple):
    """How the new model compares with the old, and what to know before a switch."""

    recommendation: Recommendation
    comparison: list[Compared]
    warnings: list[str]
    compared_with: str
    """The hash of the old model."""


def first_folder(recipe: Recipe) -> tuple[Path | None, list[str]]:
    """Where the pictures of the first training are, or else a warning that they have gone."""
    if recipe.data is None:
        return None, []
    if Path(recipe.data).exists():
        return Path(recipe.data), []
    return None, [
        f"The first training pictures are no longer in {recipe.data}, "
        "so only the corrections were learned from."
    ]
