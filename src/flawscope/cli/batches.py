"""Showing a batch's results, naming things for its report, and choosing the exit status."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Exit, Option

from flawscope.cli.terminal import note, progress_bar, show, show_headlines, with_flags

if TYPE_CHECKING:
    from flawscope.boards.grading.orders import OrderLine
    from flawscope.boards.options import BoardOptions
    from flawscope.core.results import Job, Result
    from flawscope.models import Model
    from flawscope.report.identity import Names

Split = Annotated[
    Literal["val", "train", "all"],
    Option(
        metavar="val|train|all",
        help="Which pictures to use. Those that the model learned from are always left out.",
    ),
]

_NAMED_PATHS = 3


def names_for_report(
    paths: Sequence[Path], model: str | Path | None = None, rules: str | None = None
) -> Names:
    """What the command line called things."""
    from flawscope.models import TIMBER
    from flawscope.report.identity import Names

    data = [os.path.abspath(path) for path in paths]
    if len(data) > _NAMED_PATHS:
        folders = sorted({os.path.dirname(path) for path in data})
        elsewhere = " and elsewhere" if len(folders) > 1 else ""
        data = [f"{len(data):,} files or folders in {folders[0]}{elsewhere}"]
    return Names(
        data="\n".join(data), model=str(model or TIMBER), rules=rules or "", reword=with_flags
    )


def save_with_report(model: Model, file: Path) -> None:
    """Save a model, with the report on its training beside it, and describe it."""
    from flawscope.report.tables import model_facts
    from flawscope.report.training import write_training_report
    from flawscope.report.training_files import report_beside

    model.save(file)
    report = write_training_report(model, report_beside(file), name=file.name, reword=with_flags)
    show(model_facts(f"Saved {file}", model.describe()))
    print(f"Report: {report}")


def inspect_paths(
    model: Model,
    options: BoardOptions,
    paths: Sequence[Path],
    *,
    out: Path | None,
    model_name: str | Path | None = None,
    rules_name: str | None = None,
    jsonl: bool = False,
    resume: bool = False,
    cluster: str | None = None,
    line_scan: bool = False,
) -> None:
    """Inspect every picture and video that `paths` name."""
    from flawscope.batch.helper_processes import with_helpers
    from flawscope.batch.run import run_batch
    from flawscope.batch.task import Executor
    from flawscope.boards.grading.orders import count_pieces, order_lines
    from flawscope.io.folders import find_pictures

    def each(result: Result) -> None:
        if jsonl:
            print(result.to_json(), flush=True)

    pictures = find_pictures(paths, videos=True)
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
            names=names_for_report(paths, model_name, rules_name) if out else None,
            resume=resume,
            line_scan=line_scan,
            executor=executor,
            each=each,
            progress=contexts.enter_context(progress_bar()),
        )
    order = order_lines(options.products, count_pieces(results))
    finish(model.job, results, order, out=out, jsonl=jsonl)


def finish(
    job: Job,
    results: Sequence[Result],
    order: Sequence[OrderLine],
    *,
    out: Path | None,
    jsonl: bool,
) -> None:
    """Print the tables, unless JSON was printed, and exit with 1 if anything was not judged."""
    from flawscope.report.boards.orders import describe_order, order_table
    from flawscope.report.tables import result_name, rule_notes, why_for_review

    not_judged = [result for result in results if result.outcome == "not_judged"]
    if not jsonl:
        from flawscope.report.presenters import PRESENTERS, headlines

        show(PRESENTERS[job].table(results), order_table(order))
        show_headlines(headlines(job, results))
    else:
        for title, causes in (
            ("Not judged", [(result, result.why_not_judged) for result in not_judged]),
            ("For review", [(r, why) for r in results if (why := why_for_review(r))]),
        ):
            if causes:
                first, cause = causes[0]
                note(f"{title}: {len(causes)}. The first is {result_name(first)}: {cause}")
        if order:
            note(describe_order(order))
    for said in rule_notes(results):
        note(said)
    if out:
        (note if jsonl else print)(f"Report: {out / 'report.html'}")
    if not_judged:
        raise Exit(1)
