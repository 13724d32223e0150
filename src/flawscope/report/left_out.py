"""Which of a data set's pictures an evaluation used, and which it did not."""

import os
from collections.abc import Sequence
from typing import Protocol

from flawscope.core.plurals import counted
from flawscope.io.splits import SplitUse
from flawscope.io.zipped import unpacked
from flawscope.report.tables import Table
from flawscope.report.wording import listed, were

MOST_NAMED = 20
"""In a report, for each reason."""


class Evaluation(Protocol):
    """What an evaluation of either job says of its pictures."""

    @property
    def split(self) -> SplitUse | None: ...
    @property
    def judged(self) -> Sequence[object]: ...
    @property
    def unreadable(self) -> Sequence[str]: ...
    @property
    def seen_in_training(self) -> Sequence[str]: ...
    @property
    def passed_over(self) -> Sequence[str]: ...


def left_out_sentences(evaluation: Evaluation) -> list[str]:
    """Say how many pictures count in no figure, why, and how to include them."""
    said = []
    if (split := evaluation.split) and split.left_out:
        others = listed(f"'{name}'" for name in split.others)
        said.append(
            f"Only the '{split.name}' split was used: {split.used:,} of the data set's "
            f"{split.used + split.left_out:,} pictures. The other {split.left_out:,}, in {others}, "
            f"{'was' if split.left_out == 1 else 'were'} left out. To include them, give `split` "
            "all; pictures that the model learned from always stay out."
        )
    if seen := len(evaluation.seen_in_training):
        said.append(f"Of the pictures, {were(seen)} left out for having been used in training.")
    if unreadable := len(evaluation.unreadable):
        said.append(f"{counted(unreadable, 'picture')} could not be read or judged.")
    return said


def novelty(seen: Sequence[str]) -> str:
    """Say whether the pictures were new to a model that keeps these digests of its own."""
    if seen:
        return "The model had not learned from any picture that counts here."
    return (
        "This model keeps no record of its training pictures. If any of them are among these, "
        "the figures are too good."
    )


def split_table(evaluation: Evaluation) -> list[Table]:
    """The same for the terminal, which also says when all was used."""
    if evaluation.split is None:
        return []
    lines = left_out_sentences(evaluation)
    if not evaluation.split.left_out:
        lines.insert(0, f"Split: {_split_name(evaluation.split)}.")
    return [Table("Pictures used", (), [(line,) for line in lines])]


def data_identity(evaluation: Evaluation) -> dict[str, str]:
    """Name the data set, its split, and the number of pictures that count."""
    if (split := evaluation.split) is None:
        return {"Pictures": f"{len(evaluation.judged):,}"}
    return {
        "Data": os.path.abspath(split.data),
        "Split": _split_name(split),
        "Pictures": f"{len(evaluation.judged):,} counted, of {split.used + split.left_out:,}",
    }


def left_out_tables(evaluation: Evaluation, most: int | None = None) -> list[Table]:
    """A table for each reason, if it has any rows."""
    reasons = {
        "Not judged": evaluation.unreadable,
        "Left out, as the model was trained on them or on copies": evaluation.seen_in_training,
    }
    tables = [
        Table(f"{title} ({len(lines):,})", (), _some(lines, evaluation.split, most))
        for title, lines in reasons.items()
    ]
    tables.append(Table("Passed over", (), _some(evaluation.passed_over, evaluation.split, most)))
    return [table for table in tables if table.rows]


def bad_mask_tables(
    causes: Sequence[str], split: SplitUse | None, most: int | None = None
) -> list[Table]:
    """A table of the masks that could not be used, if there are any."""
    title = f"Masks that could not be used; their pictures still count ({len(causes):,})"
    return [Table(title, (), _some(causes, split, most))] if causes else []


def _some(lines: Sequence[str], split: SplitUse | None, most: int | None) -> list[tuple[str]]:
    shown = [_as_given(line, split) if split else line for line in lines[:most]]
    if len(lines) > len(shown):
        shown.append(f"and {len(lines) - len(shown):,} more, which evaluation.json lists")
    return [(line,) for line in shown]


def _as_given(message: str, split: SplitUse) -> str:
    """Name a zip in place of the temporary folder that it was unpacked into."""
    return message.replace(str(unpacked(split.data)), str(split.data))


def _split_name(split: SplitUse) -> str:
    if split.name is None:
        return "all pictures, as the data set has no splits"
    if split.name == "all":
        return "all splits"
    return split.name if split.left_out else f"{split.name}, the only one"
