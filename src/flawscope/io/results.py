"""Reading saved results, of today's format or an earlier one."""

import json
from pathlib import Path
from typing import Annotated, Any

from pydantic import ConfigDict, Discriminator, Tag, TypeAdapter, ValidationError

from flawscope.core.errors import FlawscopeError, first_problem
from flawscope.core.results import BoardResult, Failure, Outcome, PartResult, Result
from flawscope.io.text import read_text

_FORMAT_1_NOT_JUDGED = ("No grade or cuts: ", "The picture shows several boards.")
"""Format 1 had no outcome. Only a message that began so told that a board was not judged."""


def _type_of(entry: object) -> str | None:
    if not isinstance(entry, dict):
        return None
    if entry.get("status") == "error":
        return "failure"
    return "part" if "verdict" in entry else "board"


_RESULT: TypeAdapter[Result] = TypeAdapter(
    Annotated[
        Annotated[BoardResult, Tag("board")]
        | Annotated[PartResult, Tag("part")]
        | Annotated[Failure, Tag("failure")],
        Discriminator(_type_of),
    ],
    config=ConfigDict(allow_inf_nan=False),
)


def parse_result(entry: object) -> Result:
    """Give the result whose `to_dict` gave `entry`."""
    if isinstance(entry, dict) and "outcome" not in entry:
        entry = entry | {"outcome": _format_1_outcome(entry)}
    return _RESULT.validate_python(entry)


def _format_1_outcome(entry: dict[str, Any]) -> Outcome:
    if _type_of(entry) == "failure":
        return "not_judged"
    if _type_of(entry) == "part":
        return entry["verdict"] or "found"
    if entry.get("grade") is not None:
        return "graded"
    messages = str(entry.get("messages"))
    if entry.get("board") is None or any(start in messages for start in _FORMAT_1_NOT_JUDGED):
        return "not_judged"
    return "found"


def read_board_results(path: Path) -> list[BoardResult | Failure]:
    """Read a JSON Lines file, or the one in a batch's output folder."""
    path = path / "results.jsonl" if path.is_dir() else path
    results = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip():
            continue
        try:
            results.append(parse_result(json.loads(line)))
        except ValidationError as error:
            raise FlawscopeError(f"{path}, line {number}: {first_problem(error)}") from error
        except (ValueError, RecursionError) as error:
            raise FlawscopeError(f"{path}, line {number} is not JSON: {error}") from error
    boards = [result for result in results if not isinstance(result, PartResult)]
    if not boards or len(boards) < len(results):
        raise FlawscopeError(f"{path} must hold results of boards, and only those")
    return boards
