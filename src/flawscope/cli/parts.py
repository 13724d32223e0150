"""`flawscope parts`."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

from flawscope.cli import options as o
from flawscope.cli.batches import Split, inspect_paths, names_for_report, save_with_report
from flawscope.cli.terminal import note, progress_bar, show

app = o.group("Learn what good parts look like, and pass or fail new ones.")

_METHODS = "auto, thorough, patch, sfd, sfd-paper, sgf or spec."
_FALSE_REJECT = "The share of good parts that get fail, such as 0.01 or 1%."
_REVIEW = "The share of good parts that get review."
_ESCAPES = "The most that may pass of defective parts. It can send more good ones to review."
_NUMBA_EXTRAS = ("scipy.linalg.cython_blas", "cffi")
"""Numba imports these if it can, which takes a quarter of a second. No kernel uses them."""


@app.command()
def train(
    data: o.Data,
    out: o.ModelOut,
    method: Annotated[str, Option(metavar="NAME", help=_METHODS)] = "auto",
    false_reject: Annotated[
        float | None, Option(metavar="P", help=_FALSE_REJECT, parser=o.share, show_default="0.01")
    ] = None,
    review: Annotated[
        float | None, Option(metavar="P", help=_REVIEW, parser=o.share, show_default="0.04")
    ] = None,
    escapes: Annotated[float | None, o.option("P", _ESCAPES, parser=o.share)] = None,
    group: o.Group = None,
    good: o.Good = None,
    roi: o.Roi = None,
    zoom: Annotated[
        float | None, o.option("Z", "The scale at which patch looks; 1 keeps every pixel.")
    ] = None,
    align: Annotated[
        bool, Option(help="Find the part at any place and angle, if it stands on a background.")
    ] = True,
    mm_per_px: o.MmPerPx = None,
    min_flaw: Annotated[
        float | None, o.option("MM", "Excuse specks that are shorter. Needs --mm-per-px.")
    ] = None,
    ignore: Annotated[
        Path | None, o.option("MASK", "A picture that is white where nothing is to be judged.")
    ] = None,
    backbone: o.Backbone = None,
    bit_depth: o.BitDepth = None,
    threads: o.Threads = None,
) -> None:
    """Learn from a folder that holds good/ and any defective classes."""
    from flawscope.io.atomic import check_writable
    from flawscope.parts.training.train import train

    check_writable(out)
    with progress_bar(log=True) as progress:
        model = train(
            data,
            method=method,
            false_reject=false_reject,
            review=review,
            escapes=escapes,
            group=group,
            good=good,
            roi=roi,
            bit_depth=bit_depth,
            backbone=backbone,
            zoom=zoom,
            align=align,
            mm_per_px=mm_per_px,
            min_flaw=min_flaw,
            ignore=ignore,
            progress=progress,
        )
    save_with_report(model, out)


@app.command()
def threshold(
    model: Annotated[Path, Argument(metavar="M", help="The .flaw file to change.")],
    false_reject: Annotated[float | None, o.option("P", _FALSE_REJECT, parser=o.share)] = None,
    review: Annotated[float | None, o.option("P", _REVIEW, parser=o.share)] = None,
    escapes: Annotated[str | None, o.option("P|none", _ESCAPES)] = None,
) -> None:
    """Change a model's thresholds, without retraining."""
    from flawscope.models import load_as
    from flawscope.parts.inspector import PartInspector
    from flawscope.report.tables import model_facts

    inspector = load_as(PartInspector, model)
    if (false_reject, review, escapes) == (None, None, None) and inspector.thresholds:
        show(model_facts(str(model), inspector.describe()))  # and thresholds set by hand stay
        return
    if escapes == "none":
        changed = inspector.with_rates(false_reject, review, "none")
    else:
        changed = inspector.with_rates(false_reject, review, o.share(escapes) if escapes else None)
    save_with_report(changed, model)


@app.command()
def inspect(
    paths: o.PathsOrVideos,
    model: o.PartModel,
    out: o.Out = None,
    jsonl: o.Jsonl = False,
    bit_depth: o.BitDepth = None,
    resume: o.Resume = False,
    cluster: o.Cluster = None,
    threads: o.Threads = None,
) -> None:
    """Pass or fail pictures of parts."""
    from flawscope.boards.options import BoardOptions
    from flawscope.models import load_as
    from flawscope.parts.inspector import PartInspector

    with _as_if_not_installed(_NUMBA_EXTRAS):
        inspector = load_as(PartInspector, model)
    inspect_paths(
        inspector,
        BoardOptions(bit_depth=bit_depth),
        paths,
        out=out,
        model_name=model,
        jsonl=jsonl,
        resume=resume,
        cluster=cluster,
    )


@app.command()
def evaluate(
    data: o.Data,
    model: o.PartModel,
    out: o.Out = None,
    split: Split = "val",
    good: o.Good = None,
    bit_depth: o.BitDepth = None,
    threads: o.Threads = None,
) -> None:
    """Measure escapes and false rejects on labelled pictures."""
    from flawscope.models import load_as
    from flawscope.parts.evaluation.evaluate import evaluate
    from flawscope.parts.inspector import PartInspector
    from flawscope.report.parts.evaluation import evaluation_tables, write_evaluation

    inspector = load_as(PartInspector, model)
    o.claim(out)
    with progress_bar() as progress:
        evaluation = evaluate(
            inspector, data, split=split, good=good, bit_depth=bit_depth, progress=progress
        )
    show(*evaluation_tables(evaluation))
    if out:
        print(f"Report: {write_evaluation(evaluation, out, names_for_report([data], model))}")
    if evaluation.unreadable or evaluation.bad_masks:
        raise Exit(1)


@app.command()
def compare(
    data: o.Data,
    paper: Annotated[
        bool,
        Option("--paper", help="SFD, SGF and SPEC with the paper's classifier, by grey levels."),
    ] = False,
    method: Annotated[
        list[str] | None, o.option("NAME", f"Only this method; may be repeated: {_METHODS}")
    ] = None,
    group: o.Group = None,
    out: o.Out = None,
    good: o.Good = None,
    roi: o.Roi = None,
    backbone: o.Backbone = None,
    bit_depth: o.BitDepth = None,
    threads: o.Threads = None,
) -> None:
    """Compare methods by grouped 10-fold cross-validation."""
    from flawscope.parts.evaluation.comparison import USUAL_METHODS, compare
    from flawscope.report.parts.comparison import comparison_tables, write_comparison

    o.claim(out)
    with progress_bar(log=True) as progress:
        comparison = compare(
            data,
            methods=method or USUAL_METHODS,
            paper=paper,
            group=group,
            good=good,
            roi=roi,
            bit_depth=bit_depth,
            backbone=backbone,
            progress=progress,
        )
    show(*comparison_tables(comparison.measures()))
    if out:
        print(f"Report: {write_comparison(comparison, out, names_for_report([data]))}")


@app.command()
def features(
    paths: o.Paths,
    out: Annotated[Path, o.option("FILE", "A .csv or .npz file.")],
    method: Literal["sfd", "sgf", "spec"] = "sfd",
    levels: Annotated[int, Option(metavar="M", help="Grey levels, up to 256.")] = 256,
    size: Annotated[int | None, o.option("PX", "Resize to this square first.")] = None,
    sigma: Annotated[float, Option(metavar="PX", help="Gaussian smoothing.")] = 0,
    colour: Annotated[
        bool, Option("--colour", help="Describe each of red, green and blue.")
    ] = False,
    bit_depth: o.BitDepth = None,
    threads: o.Threads = None,
) -> None:
    """Export each picture's descriptor."""
    from flawscope.features.threshold_stack.descriptors import Descriptor
    from flawscope.features.threshold_stack.table import describe_files
    from flawscope.io.atomic import check_writable
    from flawscope.io.folders import find_pictures
    from flawscope.report.parts.features_file import write_features

    descriptor = Descriptor(method, levels, (size, size) if size else None, sigma, colour=colour)
    check_writable(out)
    with progress_bar() as progress:
        table = describe_files(
            find_pictures(paths), descriptor, bit_depth=bit_depth, progress=progress
        )
    write_features(table, out)
    print(f"Saved {len(table.images)} rows of {len(table.names)} features in {out}")
    if table.unreadable:
        note("\n".join(table.unreadable))
        raise Exit(1)


@contextmanager
def _as_if_not_installed(modules: Iterable[str]) -> Iterator[None]:
    """Make importing these fail meanwhile. That holds for every thread, so no other may be busy."""
    hidden = [name for name in modules if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]
