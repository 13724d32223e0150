"""`flawscope`. Commands import what they need when they run, so that help is instant."""

import io
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from flawscope.cli import boards
from flawscope.cli import options as o
from flawscope.cli.batches import inspect_paths
from flawscope.cli.terminal import note, show
from flawscope.core.errors import FlawscopeError

app = o.group("Visual surface inspection on an ordinary CPU.")
app.add_typer(boards.app, name="boards")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"flawscope {version('flawscope')}")
        raise Exit


@app.callback()
def _top(
    version: Annotated[
        bool, Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    pass


@app.command()
def demo(
    out: Annotated[Path, Option(metavar="DIR", help="Where to write.")] = Path("flawscope-demo"),
) -> None:
    """Inspect generated pictures and write a report."""
    from flawscope.demo import files
    from flawscope.models import load

    boards = files.write_boards(out / "pictures")
    inspect_paths(load(), boards, {"mm_per_px": files.BOARD_MM_PER_PX}, out=out, jsonl=False)


@app.command()
def info(
    model: Annotated[str, Argument(metavar="M", help="A .flaw file.")] = "timber",
) -> None:
    """Say what a model finds and how it was trained."""
    from flawscope.models import load
    from flawscope.report.tables import facts

    show(facts(model, load(model).describe()))


def main() -> None:
    """Run the command. The status is 2 for a mistake that the user can put right."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # for consoles that lack a letter
    try:
        app(prog_name="flawscope")
    except FlawscopeError as error:
        note(f"Error: {error}")
        sys.exit(2)
