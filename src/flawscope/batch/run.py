"""Inspecting many files, and writing the output folder."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from flawscope.batch.helper_processes import with_helpers
from flawscope.batch.task import Executor, Task
from flawscope.batch.videos import Portions, in_portions, video_of
from flawscope.boards.grading.orders import count_pieces, order_lines
from flawscope.boards.options import BoardOptions
from flawscope.core.errors import FlawscopeError
from flawscope.core.inspector import Workpiece
from flawscope.core.pictures import Renamed
from flawscope.core.progress import Progress, silent, track
from flawscope.core.results import Result
from flawscope.io.atomic import write_file
from flawscope.io.folders import is_video
from flawscope.io.output_folders import claim_folder, claim_report
from flawscope.models import Model

if TYPE_CHECKING:
    from flawscope.batch.journal import Done
    from flawscope.report.identity import Names

_Results = Iterator[list[Result]]
"""Those of one workpiece, in the portions in which they come."""


def run_batch(
    model: Model,
    options: BoardOptions,
    paths: Sequence[Path],
    *,
    out: Path | None = None,
    names: Names | None = None,
    resume: bool = False,
    line_scan: bool = False,
    executor: Executor = with_helpers,
    each: Callable[[Result], None] = lambda result: None,
    progress: Progress = silent,
) -> list[Result]:
    """Give the results in order; `each` sees them as they come. `out` gets a report and files.

    `paths` are pictures and videos. With `line_scan`, the videos are from a line camera.
    """
    if resume and out is None:
        raise FlawscopeError("`resume` needs the `out` folder of the run that was stopped")
    model.check(options)
    _check_videos([path for path in paths if is_video(path)], model.joins(options), line_scan)
    # A cluster's workers need absolute paths, but results keep the names that were given.
    here = Path.cwd()
    workpieces = model.group([Renamed(str(path), here / path) for path in paths], options)
    task = Task(model, options, draw=out is not None, line_scan=line_scan)
    overlays: dict[str, str] = {}
    finished: Iterator[_Results]
    if out is None:
        finished = map(_without_overlays, in_portions(task, workpieces, executor))
    else:
        finished = _into_folder(out, task, workpieces, executor, overlays, resume=resume)

    results = []
    planned: Counter[str] = Counter()
    for its_results in chain.from_iterable(
        track(finished, len(workpieces), "Inspecting", progress)
    ):
        # The order is filled here, and not where the work is done, as only here are boards in turn.
        if options.decisions:
            its_results = options.decisions.keep_to_order(its_results, planned)
            planned += count_pieces(its_results)
        for result in its_results:
            each(result)
            results.append(result)
    if out:
        from flawscope.report.batch import Batch
        from flawscope.report.identity import UNNAMED
        from flawscope.report.output import write_results

        batch = Batch(
            results=results,
            out=out,
            model=model,
            options=options,
            names=names or UNNAMED,
            overlays=overlays,
            order=order_lines(options.products, planned),
        )
        write_results(batch)
    return results


def _check_videos(videos: Sequence[Path], joins: bool, line_scan: bool) -> None:
    if videos and joins:
        raise FlawscopeError(f"`join` and `faces` are for pictures, but {videos[0]} is a video")
    if line_scan and not videos:
        raise FlawscopeError("`line_scan` is for videos; lay pictures end to end with `join`")


def _without_overlays(portions: Portions) -> _Results:
    return ([one.result for one in drawn] for drawn in portions)


def _into_folder(
    out: Path,
    task: Task,
    workpieces: Sequence[Workpiece],
    executor: Executor,
    overlays: dict[str, str],
    *,
    resume: bool,
) -> Iterator[_Results]:
    """Give each workpiece's results once its overlays are saved, and note those in `overlays`."""
    from flawscope.batch.journal import Journal
    from flawscope.report.batch import OVERLAYS, plain_copy
    from flawscope.report.output import overlay_stems

    claim_report(out)
    claim_folder(out / OVERLAYS)
    stems = overlay_stems([file.name for one in workpieces for file in one.files])
    with Journal.open(out, task, resume=resume) as journal:

        def save(workpiece: Workpiece, portions: Portions) -> _Results:
            done: Done = []
            for drawn in portions:
                for result, suffix, overlay, plain in drawn:
                    name = _stem(result, workpiece, stems) + suffix if overlay else ""
                    if plain:
                        write_file(plain_copy(out, name), plain, durable=False)
                    if overlay:
                        write_file(out / name, overlay, durable=False)
                        overlays[result.image] = name
                    done.append((result, name))
                if video_of(workpiece):
                    yield [one.result for one in drawn]
            journal.add(workpiece, done)
            if not video_of(workpiece):
                yield [result for result, _ in done]

        earlier = [_if_drawn(journal.find(one), one, out, stems) for one in workpieces]
        left = [one for one, done in zip(workpieces, earlier, strict=True) if done is None]
        fresh = in_portions(task, left, executor)
        for workpiece, done in zip(workpieces, earlier, strict=True):
            if done is None:
                yield save(workpiece, next(fresh))
            else:
                overlays |= {result.image: name for result, name in done if name}
                yield iter([[result for result, _ in done]])


def _stem(result: Result, workpiece: Workpiece, stems: Mapping[str, str]) -> str:
    """What passes in a video is named after it, and keeps that ending: `belt.mp4@2`."""
    if video := video_of(workpiece):
        return stems[video.name] + video.path.suffix + result.image.removeprefix(video.name)
    return stems.get(result.image, "")


def _if_drawn(
    done: Done | None, workpiece: Workpiece, out: Path, stems: Mapping[str, str]
) -> Done | None:
    """Earlier results count only if their overlays are there, under the names of this run."""
    for result, name in done or []:
        overlay = out / name
        is_there = overlay.is_file() and overlay.stat().st_size > 0
        if name and not (is_there and name == _stem(result, workpiece, stems) + overlay.suffix):
            return None
    return done
