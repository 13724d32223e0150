"""`flawscope boards`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Context, Option

from flawscope.boards.grading.saw import Saw
from flawscope.cli import board_evaluation, station
from flawscope.cli import options as o
from flawscope.cli.batches import finish, inspect_paths, names_for_report, save_with_report
from flawscope.cli.terminal import progress_bar
from flawscope.core.errors import FlawscopeError

app = o.group("Find knots and other defects in timber.")


@app.command()
def inspect(
    context: Context,
    paths: o.PathsOrVideos,
    model: o.BoardModel = None,
    mm_per_px: o.MmPerPx = None,
    board_width: o.BoardWidth = None,
    rig: o.Rig = None,
    min_score: o.MinScore = None,
    out: o.Out = None,
    jsonl: o.Jsonl = False,
    join: o.Join = None,
    faces: o.Faces = None,
    line_scan: o.LineScan = False,
    rules: o.Rules = None,
    products: o.Products = None,
    kerf: o.Kerf = Saw.kerf,
    trim: o.Trim = Saw.trim,
    margin: o.Margin = Saw.margin,
    length_axis: o.LengthAxis = None,
    bit_depth: o.BitDepth = None,
    resume: o.Resume = False,
    cluster: o.Cluster = None,
    threads: o.Threads = None,
) -> None:
    """Find and measure the defects on boards; grade them and plan their cuts."""
    from flawscope.boards.inspector import BoardInspector
    from flawscope.models import load_as

    inspector, options = load_as(BoardInspector, model), o.board_options(context)
    inspect_paths(
        inspector,
        options,
        paths,
        out=out,
        model_name=model,
        rules_name=rules,
        jsonl=jsonl,
        resume=resume,
        cluster=cluster,
        line_scan=line_scan,
    )


@app.command()
def grade(
    context: Context,
    results: o.Results,
    rules: Annotated[str, o.option("R", "A TOML file, or a preset: appearance, clear.")],
    out: o.Out = None,
    jsonl: o.Jsonl = False,
) -> None:
    """Grade saved results, without their pictures."""
    _decide_again(context, results, out, jsonl)


@app.command()
def cut(
    context: Context,
    results: o.Results,
    products: Annotated[Path, o.option("FILE", "A CSV of name,length_mm,price.")],
    rules: o.Rules = None,
    kerf: o.Kerf = Saw.kerf,
    trim: o.Trim = Saw.trim,
    margin: o.Margin = Saw.margin,
    out: o.Out = None,
    jsonl: o.Jsonl = False,
) -> None:
    """Plan the most valuable cross-cuts for saved results."""
    _decide_again(context, results, out, jsonl)


def _decide_again(context: Context, file: Path, out: Path | None, jsonl: bool) -> None:
    from flawscope.boards.grading.orders import count_pieces, order_lines
    from flawscope.io.results import read_board_results

    options = o.board_options(context)
    if (decisions := options.decisions) is None:
        raise FlawscopeError("--rules is empty")
    results = decisions.keep_to_order(decisions.apply(read_board_results(file)))
    order = order_lines(decisions.products, count_pieces(results))
    o.claim(out)
    if jsonl:
        print("\n".join(result.to_json() for result in results))
    if out:
        from flawscope.report.batch import Batch
        from flawscope.report.output import write_results

        names = names_for_report([file], rules=context.params["rules"])
        write_results(
            Batch(results=results, out=out, model=None, options=options, names=names, order=order)
        )
    finish("boards", results, order, out=out, jsonl=jsonl)


app.command()(station.order)


@app.command()
def rules(
    preset: Annotated[Literal["appearance", "clear"], Argument(metavar="PRESET")] = "appearance",
    out: Annotated[Path | None, o.option("FILE", "Save it here instead.")] = None,
) -> None:
    """Print a preset's rule file, to copy and edit."""
    from flawscope.boards.grading.rules import PRESETS
    from flawscope.io.atomic import write_file

    text = (PRESETS / f"{preset}.toml").read_text(encoding="utf-8")
    if out is None:
        print(text, end="")
    elif out.exists():
        raise FlawscopeError(f"{out} exists; choose another name")
    else:
        write_file(out, text)
        print(f"Saved {out}. Edit it, and grade with --rules {out}")


@app.command()
def train(
    data: o.Data,
    out: o.ModelOut,
    method: Annotated[str, o.option("NAME", "net (the default), bow or bow-paper.")] = "net",
    mm_per_px: o.MmPerPx = None,
    rig: o.Rig = None,
    group: o.Group = None,
    minutes: Annotated[
        float | None, o.option("N", "How long the network trains. Default: 5, or 60 from scratch.")
    ] = None,
    from_scratch: Annotated[
        bool, Option("--from-scratch", help="Do not start from the timber model.")
    ] = False,
    base: Annotated[Path | None, o.option("M", "Start from this model instead.")] = None,
    words: Annotated[int | None, o.option("K", "The size of bow's dictionary.")] = None,
    credit: Annotated[str | None, o.option("TEXT", "Whose data it is; kept in the model.")] = None,
    length_axis: o.LengthAxis = None,
    bit_depth: o.BitDepth = None,
    threads: o.Threads = None,
) -> None:
    """Learn from boards labelled in YOLO, COCO, Pascal VOC, labelme or CVAT format.

    bow and bow-paper also learn from two folders of crops, knot/ and clear/.
    If net is stopped, the same command goes on from its last checkpoint.
    """
    from flawscope.boards.inspector import BoardInspector
    from flawscope.boards.training.train import train
    from flawscope.io.atomic import check_writable
    from flawscope.models import load_as

    check_writable(out)
    checkpoints = out.with_name(f"{out.name}.checkpoints")
    with progress_bar(log=True) as progress:
        model = train(
            data,
            method=method,
            mm_per_px=mm_per_px,
            rig=rig,
            length_axis=length_axis,
            group=group,
            bit_depth=bit_depth,
            from_scratch=from_scratch,
            base=load_as(BoardInspector, base) if base else None,
            minutes=minutes,
            checkpoints=checkpoints,
            words=words,
            credit=credit,
            progress=progress,
        )
    save_with_report(model, out)
    if method == "net":
        from flawscope.boards.training.net.stages import remove_checkpoints

        remove_checkpoints(checkpoints)


app.command()(board_evaluation.evaluate)
app.command()(board_evaluation.figures)
