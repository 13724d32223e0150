"""What a report must say of all that its grades do not cover."""

from collections.abc import Sequence

from flawscope.core.plurals import counted
from flawscope.core.results import BEYOND_THE_PICTURE, Grading
from flawscope.report.tables import words
from flawscope.report.wording import listed


def not_covered(gradings: Sequence[Grading], stretches: int | None = None) -> list[str]:
    """Give sentences. If `gradings` are only a sample, `stretches` counts the boards cut off."""
    if stretches is None:
        stretches = sum(grading.is_for_a_stretch for grading in gradings)
    said = []
    if stretches:
        said.append(
            f"On {counted(stretches, 'graded board')} an end was out of view, so the grade is "
            "only for the stretch that was pictured."
        )
    unchecked = dict.fromkeys(item for grading in gradings for item in grading.not_checked)
    if others := [item for item in unchecked if item != BEYOND_THE_PICTURE]:
        said.append(f"The grades do not cover {words(listed(others))}.")
    return said
