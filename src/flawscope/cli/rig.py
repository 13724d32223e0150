"""`flawscope rig`."""

import shutil
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Exit, Option

from flawscope.cli import options as o
from flawscope.cli.terminal import with_flags
from flawscope.core.errors import FlawscopeError

if TYPE_CHECKING:
    from flawscope.boards.rig_setup.verdict import Verdict

app = o.group("Measure a camera's scale, slant, lens and light, and check that it is good enough.")

_WIDEST_LINE = 100


@app.command()
def sheet(
    out: Annotated[Path, Option(metavar="FILE", help="A .pdf or .png.")] = Path("sheet.pdf"),
    paper: Annotated[
        Literal["a4", "letter", "a3"],
        Option(metavar="a4|letter|a3", help="A4 also prints true to size on Letter."),
    ] = "a4",
) -> None:
    """Save a calibration sheet to print."""
    from flawscope.report.rig_sheet import write_sheet

    write_sheet(out, paper, reword=with_flags)
    print(
        f"Saved {out}. Print it at actual size, tape it flat on a board, and take a picture of it."
        "\nThen: flawscope rig setup BOARDS --sheet PICTURE --out rig.toml"
        "\nIf the printed ruler is not as long as it says, add --ruler with its real length in mm."
    )


@app.command()
def setup(
    paths: Annotated[
        list[Path], Argument(metavar="PATH", help="A few pictures of boards, or folders of them.")
    ],
    out: Annotated[Path, o.option("FILE", "Where to save the rig, such as rig.toml.")],
    sheet: Annotated[
        list[Path] | None, o.option("PICTURE", "The calibration sheet. Repeat it for more places.")
    ] = None,
    empty: Annotated[Path | None, o.option("PICTURE", "The belt with no board on it.")] = None,
    ruler: Annotated[
        float | None, o.option("MM", "The length of the sheet's ruler, if the printer changed it.")
    ] = None,
    mm_per_px: o.MmPerPx = None,
    board_width: Annotated[
        float | None, o.option("MM", "The boards' width. It gives the scale, or checks the sheet.")
    ] = None,
    line_camera: Annotated[
        Literal["x", "y"] | None,
        o.option("x|y", "Pictures come from a line camera, and have any length along this axis."),
    ] = None,
    region: o.Roi = None,
    model: o.BoardModel = None,
    bit_depth: o.BitDepth = None,
    threads: o.Threads = None,
) -> None:
    """Measure a rig from its pictures, and say what to improve."""
    from flawscope.boards.inspector import BoardInspector
    from flawscope.boards.options import BoardOptions
    from flawscope.boards.rig import write_rig
    from flawscope.boards.rig_setup.set_up import set_up
    from flawscope.boards.rig_setup.sheet import RULER_MM
    from flawscope.boards.rig_setup.survey import SetupOptions
    from flawscope.boards.rig_setup.verdict import judge
    from flawscope.io.atomic import check_writable
    from flawscope.io.folders import find_pictures
    from flawscope.models import load_as
    from flawscope.parts.preparation.window import parse_roi
    from flawscope.report.rig_picture import write_rig_picture

    if out.suffix.lower() != ".toml":
        raise FlawscopeError(f"--out must end in .toml, as in rig.toml, not {out}")
    check_writable(out)
    picture = out.with_suffix(".png")
    boards, sheets = find_pictures(paths), find_pictures(sheet or [])
    _protect_pictures(picture, [*sheets, *([empty] if empty else [])], rig_exists=out.exists())
    boards = [board for board in boards if board.resolve() != picture.resolve()]

    checked = BoardOptions().changed(mm_per_px=mm_per_px, board_width=board_width)
    options = SetupOptions(
        mm_per_px=checked.mm_per_px,
        board_width=checked.board_width,
        ruler=RULER_MM if ruler is None else ruler,
        line_camera=line_camera,
        region=parse_roi(region, setting="region"),
        bit_depth=bit_depth,
    )
    inspector = load_as(BoardInspector, model)
    survey = set_up(inspector, boards, sheets=sheets, empty=empty, options=options)
    verdict = judge(survey)
    write_rig(survey.rig, out)
    write_rig_picture(picture, survey, verdict, reword=with_flags)
    _print_verdict(verdict)
    print(f"\nSaved {out}; see {picture}. Inspect with --rig {out}")
    if verdict.state == "bad":
        raise Exit(1)


def _protect_pictures(picture: Path, named: list[Path], *, rig_exists: bool) -> None:
    """Refuse to write over a picture, unless it is that of the rig that is being replaced."""
    is_named = picture.resolve() in {path.resolve() for path in named}
    if is_named or (picture.exists() and not rig_exists):
        raise FlawscopeError(f"the rig's picture would replace {picture}; choose another --out")


def _print_verdict(verdict: Verdict) -> None:
    width = min(shutil.get_terminal_size((_WIDEST_LINE, 0)).columns, _WIDEST_LINE)
    print(f"{verdict.headline}\n")
    for state, topic, text in verdict.findings:
        label = f"{state.upper():9}{topic:10}"
        lines = textwrap.wrap(with_flags(text), max(width - len(label), 30), break_on_hyphens=False)
        print(label + f"\n{' ' * len(label)}".join(lines))
