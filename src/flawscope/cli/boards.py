"""`flawscope boards`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Context, Exit, Option

from flawscope.boards.grading.saw import Saw
from flawscope.cli import options as o
from flawscope.cli import station
from flawscope.cli.batches import Split, finish, inspect_paths, names_for_report, save_with_report
from flawscope.cli.terminal import progress_bar, show
from flawscope.core.errors import FlawscopeError

if TYPE_CHECKING:
    from flawscope.boards.inspector import BoardInspector
    from flawscope.boards.options import BoardOptions
    from flawscope.report.identity import Names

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


@app.command()
def evaluate(
    context: Context,
    data: o.Data,
    grades: Annotated[
        Path | None, o.option("FILE", "A grader's CSV of board,grade. DATA then needs no labels.")
    ] = None,
    split: Split = "val",
    join: o.Join = None,
    faces: o.Faces = None,
    model: o.BoardModel = None,
    mm_per_px: o.MmPerPx = None,
    board_width: o.BoardWidth = None,
    rig: o.Rig = None,
    min_score: o.MinScore = None,
    rules: o.Rules = None,
    products: o.Products = None,
    kerf: o.Kerf = Saw.kerf,
    trim: o.Trim = Saw.trim,
    margin: o.Margin = Saw.margin,
    length_axis: o.LengthAxis = None,
    bit_depth: o.BitDepth = None,
    out: o.Out = None,
    threads: o.Threads = None,
) -> None:
    """Measure a model against labelled boards, or against a grader's grades."""
    from flawscope.boards.evaluation.evaluate import evaluate_with
    from flawscope.boards.inspector import BoardInspector
    from flawscope.models import load_as
    from flawscope.report.boards.evaluation import evaluation_tables, write_evaluation

    inspector, options = load_as(BoardInspector, model), o.board_options(context)
    o.claim(out)
    if grades:
        if split != "val":
            raise FlawscopeError("--split is for labels; with --grades, the sheet names the boards")
        names = names_for_report([data, grades], model, rules)
        _evaluate_grades(inspector, data, grades, options, out, names)
        return
    with progress_bar() as progress:
        evaluation = evaluate_with(inspector, data, options, split, progress)
    show(*evaluation_tables(evaluation))
    if out:
        names = names_for_report([data], model, rules)
        print(f"Report: {write_evaluation(evaluation, out, inspector, options, names)}")
    if evaluation.unreadable:
        raise Exit(1)


def _evaluate_grades(
    model: BoardInspector,
    pictures: Path,
    sheet: Path,
    options: BoardOptions,
    out: Path | None,
    names: Names,
) -> None:
    from flawscope.boards.evaluation.grader import evaluate_grades_with
    from flawscope.report.boards.grader import grader_tables, write_grader_evaluation

    with progress_bar() as progress:
        evaluation = evaluate_grades_with(model, pictures, sheet, options, progress)
    show(*grader_tables(evaluation))
    if out:
        print(f"Report: {write_grader_evaluation(evaluation, out, model, options, names)}")
    if not evaluation.is_complete:
        raise Exit(1)


@app.command()
def figures(
    data: o.Data,
    out: Annotated[Path, o.option("DIR", "Where to write the report.")],
    mm_per_px: o.MmPerPx = None,
    also: Annotated[
        list[str] | None, o.option("DATA[=X,Y]", "Other boards to test on, with their scale.")
    ] = None,
    method: Annotated[list[str] | None, o.option("NAME", "Only bow, or only bow-paper.")] = None,
    words: Annotated[list[int] | None, o.option("K", "A dictionary size; may be repeated.")] = None,
    group: o.Group = None,
    threads: o.Threads = None,
) -> None:
    """Rerun the knot paper's experiments, and draw its figures."""
    from flawscope.boards.training.paper_experiments import SIZES, run_experiments
    from flawscope.core.scale import parse_scale
    from flawscope.report.boards.paper_figures import results_table, write_figures

    def test_set(text: str) -> tuple[Path, tuple[float, float] | None]:
        path, _, scale = text.rpartition("=")
        return (
            (Path(path), parse_scale(scale))
            if path and not Path(text).exists()
            else (Path(text), None)
        )

    o.claim(out)
    with progress_bar(log=True) as progress:
        experiments = run_experiments(
            data,
            [*map(test_set, also or ())],
            methods=method or ("bow-paper", "bow"),
            sizes=words or SIZES,
            scale=parse_scale(mm_per_px),
            group=group,
            progress=progress,
        )
    show(results_table(experiments))
    print(f"Report: {write_figures(experiments, out, names_for_report([data]))}")
