"""Showing a batch's results and choosing the exit status."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from typer import Exit

from flawscope.cli.terminal import note, progress_bar, show, show_headlines

if TYPE_CHECKING:
    from flawscope.core.results import Result
    from flawscope.line.station import Station


def inspect_paths(
    station: "Station",
    paths: Sequence[Path],
    *,
    out: Path | None,
    jsonl: bool = False,
    resume: bool = False,
    cluster: tuple[str, Path] | None = None,
    join: str | None = None,
    faces: str | None = None,
) -> None:
    """Inspect every picture that `paths` name. `cluster` is an address and the model's file."""
    from flawscope.boards.joining import group_files
    from flawscope.core.threads import parallel_map
    from flawscope.io.folders import find_pictures
    from flawscope.line.batch import Executor, run_batch

    def each(result: "Result") -> None:
        if jsonl:
            print(result.to_json(), flush=True)

    units = group_files(find_pictures(paths), join=join, faces=faces)
    with ExitStack() as stack:
        executor: Executor = parallel_map
        if cluster:
            from flawscope.line.cluster import cluster_executor

            executor = stack.enter_context(cluster_executor(*cluster))
        progress = stack.enter_context(progress_bar())
        results = run_batch(
            station, units, out=out, resume=resume, executor=executor, each=each, progress=progress
        )
    finish(results, out=out, jsonl=jsonl)


def finish(results: "Sequence[Result]", *, out: Path | None, jsonl: bool) -> None:
    """Print the table, unless JSON was printed, and exit with 1 if any picture failed."""
    if not jsonl:
        from flawscope.report import output

        show(output.table(results))
        show_headlines(output.headlines(results))
    for said in {grading.note for r in results if (grading := getattr(r, "grading", None))} - {
        None
    }:
        note(said)
    if out:
        (note if jsonl else print)(f"Report: {out / 'report.html'}")
    if any(result.status == "error" for result in results):
        raise Exit(1)
