"""`flawscope log`."""

import json
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from flawscope.cli import options as o
from flawscope.cli.station import existing_log, name_in_log
from flawscope.cli.terminal import note, show
from flawscope.core.errors import FlawscopeError
from flawscope.core.plurals import counted
from flawscope.core.results import Outcome

if TYPE_CHECKING:
    from flawscope.station.log.history import History, Selection

_MOST_ROWS = 50
_TIME = "Such as 2027-01-31, 2027-01-31T06:00, 06:00, today or 8h."


def log(
    part: Annotated[str | None, o.option("ID", "Only the part or board of this name.")] = None,
    since: Annotated[str | None, o.option("T", _TIME)] = None,
    until: Annotated[str | None, o.option("T", "The first moment that is left out.")] = None,
    outcome: Annotated[
        Outcome | None, o.option("O", "pass, review, fail, graded, found or not_judged.")
    ] = None,
    model: Annotated[str | None, o.option("NAME", "Only this model's results.")] = None,
    summary: Annotated[bool, Option("--summary", help="Only count them.")] = False,
    jsonl: o.Jsonl = False,
    out: Annotated[
        Path | None, o.option("DIR", "Write a report, a spreadsheet and the kept pictures there.")
    ] = None,
    log: Annotated[Path, Option(metavar="DIR", help="Where the log is kept.")] = Path(
        "flawscope-log"
    ),
) -> None:
    """Find, count and export what the stations have judged, newest first."""
    from flawscope.station.exporting import as_json
    from flawscope.station.log.history import Selection
    from flawscope.station.moments import parse_moment

    wanted = Selection(
        model=name_in_log(model),
        part_id=part,
        since=parse_moment(since, "since"),
        until=parse_moment(until, "until"),
        outcome=outcome,
    )
    _check_is_no_log(out)
    with closing(existing_log(log)) as opened:
        if summary:
            _count(opened.history, wanted, jsonl=jsonl)
        elif jsonl:
            for entry in opened.history.all_entries(wanted):
                print(json.dumps(as_json(entry)))
        elif not out:
            _list(opened.history, wanted)
        if out:
            from flawscope.station.exporting import write_export

            written = write_export(opened, wanted, out)
            note(f"Wrote {counted(written, 'result')}. Open {out / 'report.html'}")


def _check_is_no_log(out: Path | None) -> None:
    """`serve` and `watch` take --out for the log's own folder."""
    from flawscope.station.log.database import FILE_NAME

    if out and (out / FILE_NAME).exists():
        raise FlawscopeError(f"{out} holds a log. Read it with --log; --out is where to export to")


def _list(history: History, wanted: Selection) -> None:
    from flawscope.report.explaining import explain
    from flawscope.report.tables import Table
    from flawscope.station.moments import as_local

    entries, rows = history.entries(wanted, _MOST_ROWS + 1), []
    for entry in entries[:_MOST_ROWS]:
        flaw, size, reasons = explain(entry.result)
        time = as_local(entry.time)[:19].replace("T", " ")
        why = ", ".join(filter(None, (flaw, size))) or " ".join(reasons)
        decision = entry.own_decision.in_words if entry.own_decision else ""
        rows.append(
            (time, entry.part_id, entry.result.headline, why, decision, entry.model, entry.id)
        )
    header = ("Time", "Name", "Result", "Why", "A person said", "Model", "Id")
    show(Table("Results, newest first", header, rows).without_empty_columns())
    if len(entries) > _MOST_ROWS:
        print(f"These are the latest {_MOST_ROWS}; --jsonl or --out gives all.")
    elif not entries:
        print("The log has no such result.")
        alike = history.briefs(replace(wanted, part_id=None, name_has=wanted.part_id), 5)
        if wanted.part_id and alike:
            print(f"Give the whole name, such as: {', '.join({row.name: 0 for row in alike})}")


def _count(history: History, wanted: Selection, *, jsonl: bool) -> None:
    from flawscope.report.tables import Table

    totals = history.totals(wanted)
    in_all = sum(total.number for total in totals)
    if jsonl:
        outcomes = {total.outcome: 0 for total in totals}
        for total in totals:
            outcomes[total.outcome] += total.number
        headlines = {total.headline: total.number for total in totals}
        print(json.dumps({"total": in_all, "outcomes": outcomes, "headlines": headlines}))
        return
    rows = [(one.headline, str(one.number), f"{one.number / in_all:.1%}") for one in totals]
    show(Table("Results", ("Result", "Count", "Share"), rows))
    print(f"Parts and boards in all: {in_all:,}")
