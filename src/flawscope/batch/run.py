"""Inspecting many files, on all cores or on a cluster."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from flawscope.batch.job import Station
from flawscope.boards.geometry.joining import BoardFiles
from flawscope.core.errors import FlawscopeError
from flawscope.core.progress import Progress, silent, track
from flawscope.core.results import Failure, Result
from flawscope.core.threads import parallel_map
from flawscope.io.atomic import write_file
from flawscope.io.encoding import encode, suffix_for
from flawscope.io.images import Renamed
from flawscope.io.output_folders import claim_folder, claim_report
from flawscope.report.overlay import overlay

_CHUNK = 8


class Drawn(NamedTuple):
    """A result, with its overlay as a file's suffix and bytes."""

    result: Result
    suffix: str = ""
    overlay: bytes = b""


@dataclass(frozen=True)
class Job:
    """What is done to each board or picture, wherever it runs."""

    station: Station
    draw: bool
    folder: Path = Path()
    """Where relative paths start."""

    def __call__(self, files: BoardFiles) -> list[Drawn]:
        inspected = self.station.inspect_board(files, lambda p: Renamed(str(p), self.folder / p))
        return [
            Drawn(result, suffix_for(picture.size), encode(overlay(picture.pixels, result)))
            if self.draw and picture and not isinstance(result, Failure)
            else Drawn(result)
            for result, picture in inspected
        ]


Executor = Callable[[Job, Iterable[BoardFiles]], Iterator[list[Drawn]]]
"""`map`, in order."""


def chunks(units: Sequence[BoardFiles]) -> list[Sequence[BoardFiles]]:
    """Portions that are worth sending to another process."""
    return [units[start : start + _CHUNK] for start in range(0, len(units), _CHUNK)]


def run_batch(
    station: Station,
    units: Sequence[BoardFiles],
    *,
    out: Path | None = None,
    resume: bool = False,
    executor: Executor = parallel_map,
    each: Callable[[Result], None] = lambda result: None,
    progress: Progress = silent,
) -> list[Result]:
    """The results in order; `each` sees them as they come. `out` gets the report and its files."""
    if resume and out is None:
        raise FlawscopeError("`resume` needs the `out` folder of the run that was stopped")
    results: list[Result] = []
    overlays: dict[str, str] = {}
    with ExitStack() as stack:
        journal, stems = None, {}
        if out:
            from flawscope.batch.journal import Journal
            from flawscope.report import output

            claim_report(out)
            claim_folder(out / output.OVERLAYS)
            stems = output.overlay_stems([path for u in units for face in u.faces for path in face])
            journal = stack.enter_context(Journal.open(out, station, resume=resume))
        known = [journal.find(unit) if journal else None for unit in units]
        todo = [unit for unit, done in zip(units, known, strict=True) if done is None]
        fresh = executor(Job(station, draw=out is not None), todo)
        for unit, done in track(zip(units, known, strict=True), len(units), "Inspecting", progress):
            if done is None:
                done = []
                for result, suffix, data in next(fresh):
                    done.append((result, stems[Path(result.image)] + suffix if data else ""))
                    if out and data:
                        write_file(out / done[-1][1], data, durable=False)
                if journal:
                    journal.add(unit, done)
            for result, name in done:
                each(result)
                results.append(result)
                overlays |= {result.image: name} if name else {}
    if out:
        examples = getattr(station.model, "examples", {})
        output.write_results(station.job, results, out, overlays, examples)
    return results
