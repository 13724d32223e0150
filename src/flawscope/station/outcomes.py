"""What a result means to the line."""

from flawscope.core.results import BoardResult, Failure, PartResult, Result


def outcome_of(result: Result) -> str:
    """The one word or two by which results are counted."""
    if isinstance(result, PartResult):
        return result.verdict or result.label
    if isinstance(result, Failure):
        return "error"
    if result.grade:
        return f"grade {result.grade}"
    return "no board" if result.board is None else "defects" if result.defects else "clear"


def needs_review(result: Result) -> bool:
    """Whether an operator should look at it."""
    if isinstance(result, BoardResult):
        return bool(result.grading.borderline if result.grading else result.doubtful)
    return isinstance(result, PartResult) and result.verdict == "review"
