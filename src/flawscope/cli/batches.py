"""Showing a batch's results and choosing the exit status."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from typer import Exit

from flawscope.cli.terminal import note, progress_bar, show, show_headlines

if TYPE_CHECKING:
    from flawscope.batch.job import Station
    from flawscope.core.results import Result


def inspect_paths(
    station: "Station",
    paths: Sequence[Path],
    *,
    out: Path | None,
    jsonl: bool = False,
    resume: bool = False,
    cluster: str | None = None,
    join: str | None = None,
    faces: str | None = None,
) -> None:
    """Inspect every picture that `paths` name."""
    from flawscope.batch.processes import with_helpers
    from flawscope.batch.run import Executor, run_batch
    from flawscope.boards.geometry.joining import Grouping
    from flawscope.io.folders import find_pictures

    def each(result: "Result") -> None:
        if jsonl:
            print(result.to_json(), flush=True)

    units = Grouping(join, faces)(find_pictures(paths))
    with ExitStack() as stack:
        executor: Executor = with_helpers
        if cluster:
            from flawscope.batch.cluster import cluster_executor

            executor = stack.enter_context(cluster_executor(cluster))
        progress = stack.enter_context(progress_bar())
        results = run_batch(
            station, units, out=out, resume=resume, executor=executor, each=each, progress=progress
        )
    finish(station.job, results, out=out, jsonl=jsonl)


def finish(job: str, results: "Sequence[Result]", *, out: Path | None, jsonl: bool) -> None:
    """Print the table, unless JSON was printed, and exit with 1 if any picture failed."""
    if not jsonl:
        from flawscope.report import output

        show(output.table(job, results))
        show_headlines(output.headlines(job, results))
    gradings = filter(None, (getattr(result, "grading", None) for result in results))
    for said in {grading.note for grading in gradings if grading.note}:
        note(said)
    if out:
        (note if jsonl else print)(f"Report: {out / 'report.html'}")
    if any(result.status == "error" for result in results):
        raise Exit(1)
