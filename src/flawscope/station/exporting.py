"""A selection of the log as a spreadsheet, as JSON with its pictures, and as a report."""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from flawscope.boards.grading.rules import Rules
from flawscope.core.counts import Count
from flawscope.core.errors import FlawscopeError
from flawscope.core.results import BoardResult, Grading, MeasuredBoard, PartResult
from flawscope.io.atomic import write_file
from flawscope.io.in_use import ADVICE, delete
from flawscope.io.output_folders import claim_folder
from flawscope.models import load
from flawscope.report.explaining import explain
from flawscope.report.shift import Shift, Shown, UsedVersion, shift_page
from flawscope.report.tables import write_csv
from flawscope.report.wording import in_plain_words
from flawscope.station.log.history import Selection
from flawscope.station.log.log import Log
from flawscope.station.log.rows import Entry
from flawscope.station.moments import as_local
from flawscope.station.pictures import suffix_of
from flawscope.station.versions import kept_file

COLUMNS = (
    *("time", "part_id", "outcome", "model_said", "after_review", "decision", "decided_by"),
    *("flaw", "flaw_size", "reason", "score", "board_length_mm", "board_width_mm", "ends_in_view"),
    *("value_of_cuts", "counted", "image", "model", "model_hash", "id"),
)
_MOST_SHOWN = 12
_EARLIEST_S = 2 * 86_400
"""Windows cannot show a time before the first days of 1970, which asks for all results anyway."""
_EXPORT_MARK = ".flawscope-export"


def as_json(entry: Entry) -> dict[str, object]:
    """Give the result with its source, and with what a person has decided of it since."""
    own = entry.own_decision
    decision = own and {
        "time": own.time,
        "by": own.by,
        "in_words": own.in_words,
        "correction": own.correction and own.correction.model_dump(mode="json", exclude_none=True),
    }
    return entry.with_its_source() | {"decision": decision}


def as_row(log: Log, entry: Entry) -> list[object]:
    """Give the values of `COLUMNS`."""
    result, decision = entry.result, entry.own_decision
    flaw, size, reasons = explain(result)
    score = result.score if isinstance(result, PartResult) else None
    of_a_board: list[object] = [None] * 4
    if isinstance(result, BoardResult) and isinstance(result.board, MeasuredBoard):
        board = result.board
        of_a_board = [board.length_mm, board.width_mm, int(board.ends_in_view), result.value]
    return [
        as_local(entry.time)[:19].replace("T", " "),  # as spreadsheets read a time
        *(entry.part_id, result.outcome, result.headline),
        log.history.final_headline(entry),
        *((decision.in_words, decision.by) if decision else ("", "")),
        *(flaw, size, in_plain_words(" ".join(reasons)), score, *of_a_board, int(entry.counted)),
        *(result.image, entry.model, entry.model_hash, entry.id),
    ]


def write_export(log: Log, wanted: Selection, folder: Path, rules: Rules | None = None) -> int:
    """Write the spreadsheet, the JSON, the report and the kept pictures. Counts the results."""
    now, count = time.time(), 0
    if wanted.until is None and now > (wanted.since or 0):
        wanted = replace(wanted, until=now)  # so that all its files hold the same results

    def rows() -> Iterator[list[object]]:
        nonlocal count
        for entry in log.history.all_entries(wanted):
            count += 1
            lines.write(json.dumps(as_json(entry)) + "\n")
            if picture := log.pictures.of(entry):
                name = entry.id + suffix_of(picture)
                write_file(folder / "pictures" / name, picture, durable=False)
            yield as_row(log, entry)

    _claim(folder)
    try:
        # The spreadsheet is first: while Excel has it open, an earlier export must stay whole.
        with (
            open(
                folder / "results.csv", "w", encoding="utf-8", errors="replace", newline=""
            ) as csv,
            open(folder / "results.jsonl", "w", encoding="utf-8") as lines,
        ):
            delete(folder / "pictures")
            write_csv(csv, COLUMNS, rows())
    except PermissionError as error:
        raise FlawscopeError(
            f"cannot write {error.filename} ({error.strerror}). {ADVICE}"
        ) from error
    except OSError as error:
        raise FlawscopeError(f"cannot write to {folder}: {error.strerror}") from error
    write_file(folder / "report.html", report(log, wanted, rules))
    return count


def _claim(folder: Path) -> None:
    """An export replaces only an earlier one, and not another command's output."""
    if not (folder / _EXPORT_MARK).exists() and folder.is_dir() and any(folder.iterdir()):
        raise FlawscopeError(f"{folder} is not empty, and holds no export; choose another `out`")
    claim_folder(folder)
    write_file(folder / _EXPORT_MARK, "Flawscope may replace its export in this folder.\n")


def report(log: Log, wanted: Selection, rules: Rules | None = None) -> str:
    """Give the page that a manager can sign."""
    counts, reviews = log.history.counts(wanted), log.history.reviews(wanted)
    not_passed = {one.headline for one in counts if one.is_held_back}
    worst = replace(wanted, headlines=sorted(not_passed))
    used = {(count.model, count.model_hash): None for count in counts}
    shift = Shift(
        since=wanted.since if (wanted.since or 0) > _EARLIEST_S else None,
        until=min(wanted.until or time.time(), time.time()),
        narrowed_to=_narrowed_to(wanted),
        counts=counts,
        rules=rules,
        gradings=_latest_gradings(log, wanted, counts),
        stretches=log.history.stretches(wanted),
        changes=log.history.changes(wanted),
        versions=[_used_version(log, model, model_hash) for model, model_hash in used],
        shown=[
            _shown(log, one) for one in log.history.entries(worst, _MOST_SHOWN * bool(not_passed))
        ],
        waiting=reviews["waiting"],
        decided=reviews["decided"],
        overruled=reviews["overruled"],
    )
    return shift_page(shift)


def _latest_gradings(log: Log, wanted: Selection, counts: Sequence[Count]) -> list[Grading]:
    if not any(count.outcome == "graded" for count in counts):
        return []  # the search would go through all results
    entries = log.history.entries(replace(wanted, outcome="graded"), _MOST_SHOWN)
    faces = [entry.result for entry in entries if isinstance(entry.result, BoardResult)]
    return [face.grading for face in faces if face.grading]


def _narrowed_to(wanted: Selection) -> str:
    conditions = {
        "the name {}": wanted.part_id,
        "names that hold {}": wanted.name_has,
        "the outcome {}": wanted.outcome,
        "the result {}": " or ".join(wanted.headlines or ()),
    }
    return " and ".join(text.format(value) for text, value in conditions.items() if value)


def _shown(log: Log, entry: Entry) -> Shown:
    decision = entry.own_decision.in_words if entry.own_decision else ""
    return Shown(entry.part_id, entry.time, entry.result, log.pictures.of(entry), decision)


def _used_version(log: Log, model: str, model_hash: str) -> UsedVersion:
    uses = [one for one in log.versions() if (one.model, one.model_hash) == (model, model_hash)]
    since, cause = (uses[0].time, uses[0].cause) if uses else (None, "")
    return UsedVersion(model, model_hash, since, cause, _described(kept_file(log, model_hash)))


@lru_cache(maxsize=256)
def _described(file: Path) -> Mapping[str, object]:
    with suppress(FlawscopeError):
        return dict(load(file).describe())
    return {}
