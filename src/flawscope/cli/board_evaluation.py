"""`flawscope boards evaluate` and `flawscope boards figures`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Context, Exit

from flawscope.boards.grading.saw import Saw
from flawscope.cli import options as o
from flawscope.cli.batches import Split, names_for_report
from flawscope.cli.terminal import progress_bar, show
from flawscope.core.errors import FlawscopeError

if TYPE_CHECKING:
    from flawscope.boards.inspector import BoardInspector
    from flawscope.boards.options import BoardOptions
    from flawscope.report.identity import Names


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
    from flawscope.boards.training.paper_experiments import run_experiments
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
            sizes=words,
            scale=parse_scale(mm_per_px),
            group=group,
            progress=progress,
        )
    show(results_table(experiments))
    print(f"Report: {write_figures(experiments, out, names_for_report([data]))}")
