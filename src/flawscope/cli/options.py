"""Arguments that several commands take."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, BadParameter, Context, Option, Typer

if TYPE_CHECKING:
    from flawscope.boards.options import BoardOptions


def group(about: str) -> Typer:
    """A set of commands whose help is plain text, which prints fastest."""
    return Typer(
        help=about,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


def _set_threads(count: int | None) -> int | None:
    if count is not None:
        from flawscope.core.threads import set_threads

        set_threads(count)
    return count


def share(text: str | float) -> float:
    """Such as 0.01 or 1%."""
    number = str(text).removesuffix("%")
    try:
        return float(number) / (1 if number == str(text) else 100)
    except ValueError:
        raise BadParameter(f"write a share as 0.01 or 1%, not {text}") from None


def option(metavar: str, about: str, **more: Any) -> Any:
    """An option named after its parameter."""
    return Option(metavar=metavar, help=about, show_default=False, **more)


Paths = Annotated[list[Path], Argument(metavar="PATH", help="Pictures, or folders of them.")]
PathsOrVideos = Annotated[
    list[Path], Argument(metavar="PATH", help="Pictures, videos, or folders of them.")
]
Data = Annotated[Path, Argument(metavar="DATA", help="The data set's folder or zip.")]
Out = Annotated[Path | None, option("DIR", "Write a report and its files to this folder.")]
ModelOut = Annotated[Path, option("M", "Where to save the model, such as mine.flaw.")]
Jsonl = Annotated[bool, Option("--jsonl", help="Print one JSON object a line and nothing else.")]
Threads = Annotated[
    int | None,
    option(
        "N",
        "How many cores to use. Default: all.",
        envvar="FLAWSCOPE_THREADS",
        callback=_set_threads,
    ),
]
BitDepth = Annotated[int | None, option("BITS", "Bits used in 16-bit files, such as 12.")]
Group = Annotated[
    str | None,
    option(
        "REGEX", "Its first capture in a file name names the part or run, which is never split."
    ),
]
BoardModel = Annotated[str | None, option("M", "A .flaw file. Default: the timber model.")]
MmPerPx = Annotated[str | None, option("X[,Y]", "Millimetres per pixel along x and y.")]
Rig = Annotated[Path | None, option("FILE", "Correct the pictures by what 'rig setup' saved.")]
MinScore = Annotated[float | None, option("S", "Report from this score. Default: the model's.")]
LengthAxis = Annotated[
    Literal["x", "y"] | None,
    option("x|y", "The way the board runs. Default: found in each picture."),
]
BoardWidth = Annotated[
    float | None, option("MM", "The board's width, to take the scale from. For square pixels.")
]
Join = Annotated[
    str | None, option("REGEX", "Join, end to end, the frames whose first capture agrees.")
]
LineScan = Annotated[
    bool, Option("--line-scan", help="The videos are from a line camera: their frames abut.")
]
Faces = Annotated[
    str | None, option("REGEX", "Grade together the faces whose first capture agrees.")
]
Rules = Annotated[str | None, option("R", "Grade by a TOML file, or a preset: appearance, clear.")]
Products = Annotated[Path | None, option("FILE", "Plan cuts for this CSV: name,length_mm,price.")]
Kerf = Annotated[float, Option(metavar="MM", help="The width of a saw cut.")]
Trim = Annotated[float, Option(metavar="MM", help="What comes off each end.")]
Margin = Annotated[float, Option(metavar="MM", help="Room to leave round defects.")]
Results = Annotated[Path, Argument(metavar="RESULTS.jsonl", help="What inspect saved.")]
Resume = Annotated[bool, Option("--resume", help="Skip what an earlier run finished in --out.")]
Cluster = Annotated[str | None, option("ADDRESS", "Run on this Dask scheduler's workers.")]
PartModel = Annotated[Path, option("M", "A .flaw file from parts train.")]
Good = Annotated[str | None, option("NAME", "The good folders, such as A,B, unless good or ok.")]
Roi = Annotated[str | None, option("X0,Y0,X1,Y1", "Look only at this region, in pixels.")]
Backbone = Annotated[
    Path | None, option("FOLDER", "What 'flawscope fetch' saved, for offline use.")
]


def claim(out: Path | None) -> None:
    """Fail now, and not after the work, if no report can be written to `out`."""
    if out:
        from flawscope.io.output_folders import claim_report

        claim_report(out)


def board_options(context: Context) -> BoardOptions:
    """Gather the options for boards that the running command was given."""
    from flawscope.boards.grading.saw import Saw
    from flawscope.boards.options import BoardOptions

    given = context.params
    return BoardOptions(join=given.get("join"), faces=given.get("faces")).changed(
        mm_per_px=given.get("mm_per_px"),
        board_width=given.get("board_width"),
        rig=given.get("rig"),
        min_score=given.get("min_score"),
        length_axis=given.get("length_axis"),
        bit_depth=given.get("bit_depth"),
        rules=given["rules"] or None,
        products=given.get("products"),
        saw=Saw(**{name: given[name] for name in ("kerf", "trim", "margin") if name in given}),
    )
