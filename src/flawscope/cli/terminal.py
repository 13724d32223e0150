"""Tables and progress bars. Rich is imported late, as scripts never need it."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

from flawscope.core.errors import with_settings_as
from flawscope.core.progress import Progress, silent

if TYPE_CHECKING:
    from flawscope.report.tables import Table

_MOST_ROWS = 200
_LOG_STEPS = 5


def show(*tables: Table) -> None:
    """Print those that have rows."""
    from rich import box
    from rich.console import Console
    from rich.table import Table as Grid
    from rich.text import Text

    console = Console(width=None if sys.stdout.isatty() else 160, highlight=False)
    for table in tables:
        if not table.rows:
            continue
        grid = Grid(box=box.SIMPLE_HEAD, show_header=bool(table.header), show_edge=False)
        for name in table.header or [""] * len(table.rows[0]):
            grid.add_column(Text(name), overflow="fold")
        for row in table.rows[:_MOST_ROWS]:
            grid.add_row(*(Text(with_flags(cell)) for cell in row))
        console.print(Text(table.title, "bold"), grid, sep="\n")
        if len(table.rows) > _MOST_ROWS:
            console.print(
                f"... and {len(table.rows) - _MOST_ROWS} more; --out or --jsonl gives all."
            )
        console.print()


def show_headlines(headlines: Mapping[str, object]) -> None:
    """Print a batch's figures on one line."""
    print(", ".join(f"{name}: {value}" for name, value in headlines.items()).capitalize())


def with_flags(message: str) -> str:
    """The library's messages put a setting's name in backticks; here it becomes its flag."""
    return with_settings_as(message, lambda name: f"--{name.replace('_', '-')}")


def with_keys(message: str) -> str:
    """The same for a station file, where a setting keeps its name."""
    return with_settings_as(message, lambda name: f"'{name}'")


def note(message: str) -> None:
    """Say something without disturbing `--jsonl`."""
    print(with_flags(message), file=sys.stderr)


@contextmanager
def progress_bar(*, log: bool = False) -> Iterator[Progress]:
    """A bar on a terminal. Elsewhere, a line now and then if `log`, and otherwise nothing."""
    if not sys.stderr.isatty():
        yield _log_lines() if log else silent
        return
    from rich.console import Console
    from rich.progress import Progress as Bar
    from rich.progress import TaskID

    tasks: dict[str, TaskID] = {}
    # Rich would send what is printed meanwhile to its own console, which is stderr.
    redirect = sys.stdout.isatty()
    with Bar(console=Console(stderr=True), transient=True, redirect_stdout=redirect) as bar:

        def advance(stage: str, done: float) -> None:
            if stage not in tasks:
                tasks[stage] = bar.add_task(stage, total=1)
            bar.update(tasks[stage], completed=done)

        yield advance


def _log_lines() -> Progress:
    last: dict[str, int] = {}

    def advance(stage: str, done: float) -> None:
        step = int(done * _LOG_STEPS)
        if last.get(stage) != step:
            last[stage] = step
            note(f"{stage}: {step / _LOG_STEPS:.0%}")

    return advance
