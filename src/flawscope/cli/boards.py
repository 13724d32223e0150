"""`flawscope boards`."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from flawscope.cli import options as o
from flawscope.cli.batches import inspect_paths
from flawscope.cli.terminal import progress_bar, show

app = o.group("Find knots and other defects in timber.")


@app.command()
def inspect(
    paths: o.Paths,
    model: o.BoardModel = None,
    mm_per_px: o.MmPerPx = None,
    min_score: o.MinScore = None,
    length_axis: o.LengthAxis = None,
    bit_depth: o.BitDepth = None,
    out: o.Out = None,
    jsonl: o.Jsonl = False,
    threads: o.Threads = None,
) -> None:
    """Find and list the defects on boards."""
    from flawscope.boards.scale import parse_scale
    from flawscope.models import load

    options = {
        "mm_per_px": parse_scale(mm_per_px),
        "min_score": min_score,
        "length_axis": length_axis,
        "bit_depth": bit_depth,
    }
    inspect_paths(load(model), paths, options, out=out, jsonl=jsonl)


@app.command()
def train(
    data: o.Data,
    out: o.ModelOut,
    method: Annotated[str, o.option("NAME", "net, the default.")] = "net",
    mm_per_px: o.MmPerPx = None,
    group: o.Group = None,
    minutes: Annotated[
        float | None, o.option("N", "How long the network trains. Default: 5, or 75 from scratch.")
    ] = None,
    from_scratch: Annotated[
        bool, Option("--from-scratch", help="Do not start from the timber model.")
    ] = False,
    base: Annotated[Path | None, o.option("M", "Start from this model instead.")] = None,
    credit: Annotated[str | None, o.option("TEXT", "Whose data it is; kept in the model.")] = None,
    length_axis: o.LengthAxis = None,
    bit_depth: o.BitDepth = None,
    threads: o.Threads = None,
) -> None:
    """Learn from boards labelled in YOLO, COCO or Pascal VOC format.

    If it is stopped, the same command goes on from its last checkpoint.
    """
    from flawscope.boards import training
    from flawscope.io.atomic import check_writable
    from flawscope.models import load
    from flawscope.report.tables import facts

    check_writable(out)
    checkpoint = out.with_name(f"{out.name}.checkpoint")
    with progress_bar(log=True) as progress:
        model = training.train(
            data,
            method=method,
            mm_per_px=mm_per_px,
            length_axis=length_axis,
            group=group,
            bit_depth=bit_depth,
            from_scratch=from_scratch,
            base=load(base) if base else None,
            minutes=minutes,
            checkpoint=checkpoint,
            credit=credit,
            progress=progress,
        )
    model.save(out)
    checkpoint.unlink(missing_ok=True)
    show(facts(f"Saved {out}", model.describe()))


@app.command()
def evaluate(
    data: o.Data,
    model: o.BoardModel = None,
    mm_per_px: o.MmPerPx = None,
    min_score: o.MinScore = None,
    length_axis: o.LengthAxis = None,
    bit_depth: o.BitDepth = None,
    out: o.Out = None,
    threads: o.Threads = None,
) -> None:
    """Measure a model against labelled boards."""
    from flawscope.boards.evaluation import evaluate
    from flawscope.models import load
    from flawscope.report.board_evaluation import evaluation_tables, write_evaluation

    inspector = load(model)
    with progress_bar() as progress:
        evaluation = evaluate(
            inspector,
            data,
            mm_per_px=mm_per_px,
            min_score=min_score,
            length_axis=length_axis,
            bit_depth=bit_depth,
            progress=progress,
        )
    show(*evaluation_tables(evaluation))
    if out:
        report = write_evaluation(evaluation, out, bit_depth=bit_depth or inspector.bit_depth)
        print(f"Report: {report}")
    if evaluation.unreadable:
        raise Exit(1)
