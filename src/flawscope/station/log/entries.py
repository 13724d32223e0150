"""Reading rows of results, whole or in brief, each with the decision on its picture."""

import json
import sqlite3

from flawscope.io.results import parse_result
from flawscope.station.log.rows import Brief, Correction, Decision, Entry

_WITH_DECISIONS = "results LEFT JOIN decisions USING (model, picture_hash, board_number)"
ENTRIES = (
    "SELECT results.*, decided_id, decided, decided_by, overrules, held_out, "
    "corrected_result, correction "
    f"FROM {_WITH_DECISIONS} LEFT JOIN corrections ON corrections.id = decided_id"
)
BRIEFS = (
    "SELECT id, time, part_id, board_number, outcome, headline, cause, needs_review, "
    f"counted, for_labelling, IIF(id = decided_id, in_words, NULL) in_words FROM {_WITH_DECISIONS}"
)


def entry_of(row: sqlite3.Row) -> Entry:
    """Read a row of `ENTRIES`."""
    return Entry(
        id=row["id"],
        time=row["time"],
        part_id=row["part_id"],
        model=row["model"],
        model_hash=row["model_hash"],
        picture_hash=row["picture_hash"],
        path=row["path"],
        sender=row["sender"],
        keep_days=row["keep_days"],
        needs_review=bool(row["needs_review"]),
        counted=bool(row["counted"]),
        for_labelling=bool(row["for_labelling"]),
        result=parse_result(json.loads(row["result"])),
        decision=None if row["decided"] is None else _decision_of(row),
    )


def brief_of(row: sqlite3.Row) -> Brief:
    """Read a row of `BRIEFS`."""
    number = row["board_number"]
    return Brief(
        id=row["id"],
        time=row["time"],
        name=f"{row['part_id']}#{number}" if number else row["part_id"],
        outcome=row["outcome"],
        headline=row["headline"],
        cause=row["cause"],
        needs_review=bool(row["needs_review"]),
        counted=bool(row["counted"]),
        for_labelling=bool(row["for_labelling"]),
        decision=row["in_words"] or "",
    )


def _decision_of(row: sqlite3.Row) -> Decision:
    correction, result = row["correction"], row["corrected_result"]
    return Decision(
        result_id=row["decided_id"],
        time=row["decided"],
        by=row["decided_by"],
        correction=Correction.model_validate_json(correction) if correction else None,
        result=parse_result(json.loads(result)) if result else None,
        overrules=bool(row["overrules"]),
    )
