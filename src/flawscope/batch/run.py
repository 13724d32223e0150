"""Inspecting many files, and writing the output folder."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from flawscope.batch.helper_processes import with_helpers
from flawscope.batch.task import Executor, Task
from flawscope.boards.grading.orders import count_pieces, order_lines
from flawscope.boards.options import BoardOptions
from flawscope.core.errors import FlawscopeError
from flawscope.core.inspector import Workpiece
from flawscope.core.pictures import Renamed
from flawscope.core.progress import Progress, silent, track
from flawscope.core.results import Result
from flawscope.io.atomic import write_file
from flawscope.io.output_folders import claim_folder, claim_report
from flawscope.models import Model

if TYPE_CHECKING:
    from flawscope.batch.journal import Done


def run_batch(
    model: Model,
    options: BoardOptions,
    paths: Sequence[Path],
    *,
    out: Path | None = None,
    resume: bool = False,
    executor: Executor = with_helpers,
    each: Callable[[Result], None] = lambda result: None,
    progress: Progress = silent,
) -> list[Result]:
    """Give the results in order; `each` sees them as they come. `out` gets a report and files."""
    if resume and out is None:
        raise FlawscopeError("`resume` needs the `out` folder of the run that was stopped")
    model.check(options)
    # A cluster's workers need absolute paths, but results keep the names that were given.
    here = Path.cwd()
    workpieces = model.group([Renamed(str(path), here / path) for path in paths], options)
    task = Task(model, options, draw=out is not None)
    overlays: dict[str, str] = {}
    finished: Iterator[list[Result]]
    if out is None:
        finished = ([one.result for one in drawn] for drawn in executor(task, workpieces))
    else:
        finished = _into_folder(out, task, workpieces, executor, overlays, resume=resume)

    results = []
    planned: Counter[str] = Counter()
    for its_results in track(finished, len(workpieces), "Inspecting", progress):
        # The order is filled here, and not where the work is done, as only here are boards in turn.
        if options.decisions:
            its_results = options.decisions.keep_to_order(its_results, planned)
            planned += count_pieces(its_results)
        for result in its_results:
            each(result)
            results.append(result)
    if out:
        from flawscope.report.output import write_results

        order = order_lines(options.products, planned)
        write_results(model.job, results, out, overlays, model.examples, order)
    return results


def _into_folder(
    out: Path,
    task: Task,
    workpieces: Sequence[Workpiece],
    executor: Executor,
    overlays: dict[str, str],
    *,
    resume: bool,
) -> Iterator[list[Result]]:
    """Give each workpiece's results once its overlays are saved, and note those in `overlays`."""
    from flawscope.batch.journal import Journal
    from flawscope.report.output import OVERLAYS, overlay_stems

    claim_report(out)
    claim_folder(out / OVERLAYS)
    stems = overlay_stems([file.name for one in workpieces for file in one.files])
    with Journal.open(out, task, resume=resume) as journal:
        earlier = [_if_drawn(journal.find(workpiece), out, stems) for workpiece in workpieces]
        left = [one for one, done in zip(workpieces, earlier, strict=True) if done is None]
        fresh = executor(task, left)
        for workpiece, done in zip(workpieces, earlier, strict=True):
            if done is None:
                done = []
                for result, suffix, overlay in next(fresh):
                    name = stems[result.image] + suffix if overlay else ""
                    if overlay:
                        write_file(out / name, overlay, durable=False)
                    done.append((result, name))
                journal.add(workpiece, done)
            overlays |= {result.image: name for result, name in done if name}
            yield [result for result, _ in done]


def _if_drawn(done: "Done | None", out: Path, stems: Mapping[str, str]) -> "Done | None":
    """Earlier results count only if their overlays are there, under the names of this run."""
    for result, name in done or []:
        overlay = out / name
        is_there = overlay.is_file() and overlay.stat().st_size > 0
        if name and not (is_there and name == stems.get(result.image, "") + overlay.suffix):
            return None
    return done
