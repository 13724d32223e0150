"""Filling format 2's new columns and tables from what a log of format 1 holds."""

import json
import sqlite3
import time
from collections import Counter

from flawscope.core.results import BoardResult, Result
from flawscope.io.results import parse_result
from flawscope.station.log.rows import HELD_OUT, Correction, Decision
from flawscope.station.pictures import read_if_unchanged

_ROWS_AT_ONCE = 1000


def bring_from_format_1(database: sqlite3.Connection) -> None:
    """Nothing that format 1 held is lost."""
    _give_outcomes(database)
    _mend_the_queue(database)
    _give_decisions(database)


def _give_outcomes(database: sqlite3.Connection) -> None:
    """In format 1 the outcome was free text, which did not tell clear from not judged."""
    query, last = "SELECT number, result FROM results WHERE number > ? ORDER BY number LIMIT ?", 0
    faces = _Faces()
    while rows := database.execute(query, (last, _ROWS_AT_ONCE)).fetchall():
        results = [(number, parse_result(json.loads(text))) for number, text in rows]
        database.executemany(
            "UPDATE results SET outcome = ?, headline = ?, cause = ?, counted = ? WHERE number = ?",
            [
                (result.outcome, result.headline, result.cause, faces.is_first(result), number)
                for number, result in results
            ],
        )
        last = rows[-1][0]


class _Faces:
    """A board's faces were logged one after another."""

    def __init__(self) -> None:
        self._board: str | None = None
        self._to_come = 0

    def is_first(self, result: Result) -> bool:
        if not isinstance(result, BoardResult):
            return True
        if self._to_come and result.board_id == self._board:
            self._to_come -= 1
            return False
        self._board, self._to_come = result.board_id, result.faces - 1
        return True


def _mend_the_queue(database: sqlite3.Connection) -> None:
    """Format 1 could queue a result without its picture. It stays if the file is still there."""
    rows = database.execute(
        "SELECT id, path, picture_hash FROM results "
        "WHERE needs_review AND id NOT IN (SELECT id FROM pictures)"
    ).fetchall()
    for result_id, path, wanted_hash in rows:
        if (data := read_if_unchanged(path, wanted_hash)) is None:
            database.execute("UPDATE results SET needs_review = 0 WHERE id = ?", [result_id])
        else:
            database.execute(
                "INSERT INTO pictures VALUES (?, ?, ?)", (result_id, time.time(), data)
            )


def _give_decisions(database: sqlite3.Connection) -> None:
    """The latest correction of a picture holds, and the first says whether it is held out."""
    rows = database.execute(
        "SELECT model, picture_hash, id, corrections.time, correction, result FROM corrections "
        "CROSS JOIN results USING (id) ORDER BY corrections.rowid"
    ).fetchall()
    pictures: Counter[str] = Counter()
    seen = set()
    for model, picture_hash, result_id, decided, text, result in rows:
        pictures[model] += (model, picture_hash) not in seen
        seen.add((model, picture_hash))
        correction = Correction.model_validate_json(text)
        judged = parse_result(json.loads(result))
        decision = Decision(result_id=result_id, time=decided, correction=correction)
        database.execute(
            "INSERT INTO decisions VALUES (?, ?, 0, ?, ?, '', ?, ?, ?, NULL, ?) "
            "ON CONFLICT DO UPDATE SET decided_id = excluded.decided_id, "
            "decided = excluded.decided, in_words = excluded.in_words, "
            "overrules = excluded.overrules, final_headline = excluded.final_headline "
            "WHERE excluded.decided >= decided",
            (
                *(model, picture_hash, result_id, decided, decision.in_words),
                correction.overrules(judged),
                pictures[model] % HELD_OUT == 0,
                decision.headline_for(judged),
            ),
        )
        database.executemany(
            "INSERT OR IGNORE INTO kinds VALUES (?, ?)",
            [(model, kind) for kind in correction.kinds],
        )
