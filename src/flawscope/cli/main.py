"""`flawscope`. Commands import what they need when they run, so that help is instant."""

import io
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from flawscope.cli import boards, cameras, demo_line, log, parts, rig, station
from flawscope.cli import options as o
from flawscope.cli.batches import inspect_paths
from flawscope.cli.terminal import note, progress_bar, show
from flawscope.core.errors import FlawscopeError

app = o.group("Visual surface inspection on an ordinary CPU.")
app.add_typer(boards.app, name="boards")
app.add_typer(parts.app, name="parts")
app.add_typer(rig.app, name="rig")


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
    line: Annotated[
        bool, Option("--line", help="Run a simulated belt, camera and PLC, until Ctrl-C.")
    ] = False,
) -> None:
    """Do both jobs on generated pictures, offline, and write a report."""
    if line:
        demo_line.run_demo_line(out / "line")
        return
    from flawscope.boards.options import BoardOptions
    from flawscope.demo import files
    from flawscope.io.output_folders import claim_folder
    from flawscope.models import load
    from flawscope.parts.training.train import train
    from flawscope.report.demo_index import write_index

    claim_folder(out)
    options = BoardOptions().changed(
        mm_per_px=files.BOARD_MM_PER_PX,
        rules="appearance",
        products=files.write_products(out / "products.csv"),
    )
    timber, scans = load(), files.write_boards(out / "scans")
    inspect_paths(timber, options, scans, out=out / "boards", rules_name="appearance")
    print("\nLearning to judge welds. The first run also compiles, which takes some seconds.\n")
    welds = files.write_welds(out / "welds")
    with progress_bar() as progress:
        model = train(welds, method="sfd", progress=progress)
    model.save(out / "welds.flaw")
    inspect_paths(
        model, BoardOptions(), [welds / "val"], out=out / "parts", model_name="welds.flaw"
    )
    print(f"\nOpen {write_index(out, {'timber': timber, 'welds.flaw': model})}")


@app.command()
def fetch(
    folder: Annotated[Path, Argument(metavar="DIR", help="Where to save it.")],
    packages: Annotated[
        bool, Option("--packages", help="Also gather Flawscope and every package that it needs.")
    ] = False,
    extras: Annotated[
        str, o.option("NAMES", "Gather the packages with these extras, such as serve,plc.")
    ] = "",
    windows: Annotated[
        bool, Option("--windows", help="Gather the packages for 64-bit Windows, on any system.")
    ] = False,
) -> None:
    """Save the pretrained networks, and packages too, to carry to a PC without a network."""
    from flawscope.cli.offline.packages import Packages
    from flawscope.features.patches.backbone import BACKBONE
    from flawscope.features.patches.transformer import TRANSFORMER

    names = tuple(extras.replace(",", " ").split())
    wanted = Packages(names, for_windows=windows) if packages or names or windows else None
    saved = f"{BACKBONE.fetch(folder)} and {TRANSFORMER.fetch(folder)}"
    print(f"Saved {saved}. Train with --backbone {folder}", flush=True)
    if wanted:
        print(f"\nCopy {folder} to the other PC. {wanted.gather(folder)} says what to run there.")


@app.command()
def info(
    model: Annotated[str, Argument(metavar="M", help="A .flaw file.")] = "timber",
) -> None:
    """Say what a model finds and how it was trained."""
    from flawscope.models import load
    from flawscope.report.tables import model_facts

    show(model_facts(model, load(model).describe()))


app.command()(station.run)
app.command()(cameras.cameras)
app.command()(station.serve)
app.command()(station.watch)
app.command()(log.log)
app.command()(station.versions)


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
