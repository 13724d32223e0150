"""A finished batch, as the reports on both jobs see it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from flawscope.boards.grading.orders import OrderLine
from flawscope.boards.options import BoardOptions
from flawscope.core.arrays import Pixels
from flawscope.core.errors import PictureError
from flawscope.core.results import Result
from flawscope.io.folders import shared_start
from flawscope.io.images import read_picture
from flawscope.report.fates import causes_table
from flawscope.report.identity import Model, Names
from flawscope.report.tables import Table, result_name

OVERLAYS = "overlays"
MOST_PICTURES = 60
GONE = "Its picture could not be read again; the link opens its overlay."


@dataclass(frozen=True, kw_only=True)
class Batch:
    """Results, and all else that their output folder is made from."""

    results: Sequence[Result]
    out: Path
    model: Model | None
    """None where saved results of boards were decided again."""
    options: BoardOptions
    names: Names
    overlays: Mapping[str, str] = field(default_factory=dict)
    """Their names in `out`, by picture."""
    order: Sequence[OrderLine] = ()

    @cached_property
    def folder(self) -> str:
        """The folder with which all the pictures' names start, with its last slash."""
        folders = {os.path.dirname(result.image) for result in self.results} or {""}
        split = [folder.split(os.sep) if folder else [] for folder in folders]
        return "".join(name + os.sep for name in split[0][: shared_start(*split)])

    def data_identity(self) -> dict[str, str]:
        """Say which pictures these are."""
        pictures = {
            name for one in self.results for name in getattr(one, "frames", ()) or [one.image]
        }
        return {
            "Data": self.names.data or os.path.abspath(self.folder),
            "Pictures": f"{len(pictures):,}",
        }

    def pixels_of(self, result: Result) -> Pixels | None:
        """Read a result's picture again, with nothing drawn on it. None if it has gone."""
        try:
            if getattr(result, "frames", None) or not os.path.isfile(result.image):
                return read_picture(plain_copy(self.out, self.overlays[result.image])).pixels
            return read_picture(result.image, bit_depth=result.bit_depth).pixels
        except PictureError:
            return None

    @staticmethod
    def how_many(shown: int, drawn: int) -> str:
        """Say which of the pictures a gallery shows."""
        if shown == drawn:
            return "The worst first."
        return f"Only {shown} of {drawn:,}, the worst first; all are in the {OVERLAYS} folder."


def plain_copy(out: Path, overlay: str) -> Path:
    """Where a picture is kept that has no file of its own, such as a board from a video."""
    return (out / ".plain" / overlay).with_suffix(".bin")


def not_judged_table(batch: Batch) -> Table:
    """Why results were not judged."""
    causes = [
        (result_name(result).removeprefix(batch.folder), result.why_not_judged)
        for result in batch.results
        if result.why_not_judged
    ]
    return causes_table("Not judged", causes)
