"""Showing a batch's results and choosing the exit status."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from typer import Exit

from flawscope.cli.terminal import note, progress_bar, show, show_headlines

if TYPE_CHECKING:
    from flawscope.boards.options import BoardOptions
    from flawscope.core.results import Job, Result
    from flawscope.models import Model


def inspect_paths(
    model: "Model",
    options: "BoardOptions",
    paths: Sequence[Path],
    *,
    out: Path | None,
    jsonl: bool = False,
    resume: bool = False,
    cluster: str | None = None,
) -> None:
    """Inspect every picture that `paths` name."""
    from flawscope.batch.helper_processes import with_helpers
    from flawscope.batch.run import run_batch
    from flawscope.batch.task import Executor
    from flawscope.io.folders import find_pictures

    def each(result: "Result") -> None:
        if jsonl:
            print(result.to_json(), flush=True)

    pictures = find_pictures(paths)
    with ExitStack() as contexts:
        executor: Executor = with_helpers
        if cluster:
            from flawscope.batch.cluster import cluster_executor

            executor = contexts.enter_context(cluster_executor(cluster))
        results = run_batch(
            model,
            options,
            pictures,
            out=out,
            resume=resume,
            executor=executor,
            each=each,
            progress=contexts.enter_context(progress_bar()),
        )
    finish(model.job, results, out=out, jsonl=jsonl)


def finish(job: "Job", results: "Sequence[Result]", *, out: Path | None, jsonl: bool) -> None:
    """Print the table, unless JSON was printed, and exit with 1 if anything was not judged."""
    from flawscope.report.tables import rule_notes

    not_judged = [result for result in results if result.outcome == "not_judged"]
    if not jsonl:
        from flawscope.report.presenters import PRESENTERS, headlines

        show(PRESENTERS[job].table(results))
        show_headlines(headlines(job, results))
    elif not_judged:
        first = not_judged[0]
        note(f"Not judged: {len(not_judged)}. The first is {first.image}: {first.why_not_judged}")
    for said in rule_notes(results):
        note(said)
    if out:
        (note if jsonl else print)(f"Report: {out / 'report.html'}")
    if not_judged:
        raise Exit(1)
