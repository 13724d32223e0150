"""Showing a batch's results and choosing the exit status."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from typer import Exit

from flawscope.cli.terminal import note, progress_bar, show, show_headlines

if TYPE_CHECKING:
    from flawscope.core.results import Result


def inspect_paths(
    model: Any, paths: Sequence[Path], options: dict[str, Any], *, out: Path | None, jsonl: bool
) -> None:
    """Inspect every picture that `paths` name."""
    from flawscope.io.folders import find_pictures
    from flawscope.line.batch import run_batch

    def each(result: "Result") -> None:
        if jsonl:
            print(result.to_json(), flush=True)

    pictures = find_pictures(paths)
    with progress_bar() as progress:
        results = run_batch(model, pictures, options, out=out, each=each, progress=progress)
    finish(results, out=out, jsonl=jsonl)


def finish(results: "Sequence[Result]", *, out: Path | None, jsonl: bool) -> None:
    """Print the table, unless JSON was printed, and exit with 1 if any picture failed."""
    if not jsonl:
        from flawscope.report import board_results, output

        show(board_results.table(results))
        show_headlines(output.headlines(results))
    if out:
        (note if jsonl else print)(f"Report: {out / 'report.html'}")
    if any(result.status == "error" for result in results):
        raise Exit(1)
