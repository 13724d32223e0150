"""Reading saved results."""

import json
from pathlib import Path
from typing import Annotated, Any

from pydantic import ConfigDict, Discriminator, Tag, TypeAdapter, ValidationError

from flawscope.core.errors import FlawscopeError, first_problem
from flawscope.core.results import BoardResult, Failure, PartResult, Result
from flawscope.io.text import read_text


def _kind(entry: Any) -> str | None:
    if not isinstance(entry, dict):
        return None
    return (
        "failure" if entry.get("status") == "error" else "part" if "verdict" in entry else "board"
    )


_RESULT: TypeAdapter[Result] = TypeAdapter(
    Annotated[
        Annotated[BoardResult, Tag("board")]
        | Annotated[PartResult, Tag("part")]
        | Annotated[Failure, Tag("failure")],
        Discriminator(_kind),
    ],
    config=ConfigDict(allow_inf_nan=False),
)


def parse_result(entry: dict[str, Any]) -> Result:
    """The result whose `to_dict` gave `entry`."""
    return _RESULT.validate_python(entry)


def read_board_results(path: Path) -> list[BoardResult | Failure]:
    """A JSON Lines file, or the one in a batch's output folder."""
    path = path / "results.jsonl" if path.is_dir() else path
    results = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        try:
            results += [parse_result(json.loads(line))] if line.strip() else []
        except ValidationError as error:
            raise FlawscopeError(f"{path}, line {number}: {first_problem(error)}") from error
        except (ValueError, RecursionError) as error:
            raise FlawscopeError(f"{path}, line {number} is not JSON: {error}") from error
    boards = [result for result in results if not isinstance(result, PartResult)]
    if not boards or len(boards) < len(results):
        raise FlawscopeError(f"{path} must hold results of boards, and only those")
    return boards
