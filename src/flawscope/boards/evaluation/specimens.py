"""Labelled pictures, each with the options under which it is to be read and scaled."""

from collections.abc import Sequence, Set
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from flawscope.boards.detectors.findings import LOWEST_SCORE
from flawscope.boards.evaluation.matching import Judged
from flawscope.boards.inspector import BoardInspector
from flawscope.boards.options import BoardOptions
from flawscope.core.failures import attempt_each
from flawscope.core.progress import Progress
from flawscope.core.results import BoardResult
from flawscope.core.seen import digests_of
from flawscope.io.labels.dataset import read_dataset
from flawscope.io.labels.marks import Labelled
from flawscope.io.splits import Split


class Specimen(NamedTuple):
    """A data set's pictures share their options, but corrections from a line each have theirs."""

    labelled: Labelled
    options: BoardOptions
    is_correction: bool = False
    """Whether its labels were made from a model's findings, and so cover all of its kinds."""

    @property
    def path(self) -> Path:
        """The picture's file."""
        return self.labelled.path


def read_specimens(
    data: Path, split: Split, options: BoardOptions
) -> tuple[list[Specimen], list[str]]:
    """Read one split of a data set, and say why any pictures had to be left out."""
    dataset = read_dataset(data, split)
    specimens = [Specimen(labelled, options) for labelled in dataset.pictures]
    return specimens, dataset.unreadable + dataset.passed_over


def inspect_specimens(
    model: BoardInspector, specimens: Sequence[Specimen], progress: Progress
) -> tuple[list[Judged], list[str]]:
    """Give each picture's result down to the lowest score, and why others have none."""
    judged, unreadable, _ = inspect_unseen(model, specimens, set(), progress)
    return judged, unreadable


def inspect_unseen(
    model: BoardInspector, specimens: Sequence[Specimen], seen: Set[str], progress: Progress
) -> tuple[list[Judged], list[str], list[str]]:
    """The same, but leave out and name the pictures that have one of the `seen` digests."""

    def inspect(specimen: Specimen) -> tuple[Labelled, BoardResult | None]:
        options = replace(specimen.options, min_score=LOWEST_SCORE)
        picture = model.read(specimen.path, options)
        if seen and seen & digests_of(specimen.path, picture.digest()):
            return specimen.labelled, None
        return specimen.labelled, model.inspect_face(picture, options)

    done, unreadable = attempt_each(inspect, specimens, "Inspecting", progress)
    judged = [(labelled, result) for labelled, result in done if result]
    return judged, unreadable, [str(labelled.path) for labelled, result in done if not result]
