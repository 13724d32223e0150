"""Inspecting many files on all cores."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from flawscope.boards.inspector import BoardInspector
from flawscope.core.errors import PictureError
from flawscope.core.progress import Progress, silent, track
from flawscope.core.results import Failure, Result
from flawscope.core.threads import parallel_map
from flawscope.io.atomic import write_file
from flawscope.io.images import read_picture
from flawscope.report.overlay import board_overlay, encode, overlay_suffix


def run_batch(
    model: BoardInspector,
    paths: Sequence[Path],
    options: dict[str, Any],
    *,
    out: Path | None = None,
    each: Callable[[Result], None] = lambda result: None,
    progress: Progress = silent,
) -> list[Result]:
    """A result for every path, in order; `each` sees them as they come. `out` gets the report."""
    stems, overlays = {}, {}
    if out:
        from flawscope.report import output

        output.claim_folder(out / output.OVERLAYS)
        stems = output.overlay_stems(paths)

    def inspect(path: Path) -> Result:
        try:
            picture = read_picture(path, bit_depth=options.get("bit_depth") or model.bit_depth)
            result = model.inspect(picture, **options)
        except PictureError as error:
            return Failure(image=str(path), error=str(error))
        if out:
            overlays[result.image] = name = stems[path] + overlay_suffix(picture.size)
            write_file(out / name, encode(board_overlay(picture.pixels, result)))
        return result

    results = []
    for result in track(parallel_map(inspect, paths), len(paths), "Inspecting", progress):
        each(result)
        results.append(result)
    if out:
        output.write_results(results, out, overlays)
    return results
