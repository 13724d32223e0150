"""The review queue, and what people have decided."""

import time
from typing import Literal, NamedTuple

from flawscope.core.several_boards import number_among_several
from flawscope.station.log.database import Database
from flawscope.station.log.entries import BRIEFS, ENTRIES, brief_of, entry_of
from flawscope.station.log.rows import HELD_OUT, SET_ASIDE, Brief, Correction, Decision, Entry

Pile = Literal["doubtful", "not_judged", "to_label"]
"""The queue's parts. A flood of pictures that were not judged must not bury the doubtful ones."""
_PILES: dict[Pile, str] = {
    "doubtful": "NOT for_labelling AND outcome != 'not_judged'",
    "not_judged": "NOT for_labelling AND outcome = 'not_judged'",
    "to_label": "for_labelling",
}
_THE_PICTURE = "model = ? AND picture_hash = ? AND board_number = ?"
_WAITING = "results INDEXED BY waiting WHERE needs_review AND model = ?"


class Corrected(NamedTuple):
    """An entry whose decision has a correction."""

    entry: Entry
    held_out: bool


class Decisions:
    """A decision belongs to a picture, or to one board in it, and not to one of its results."""

    def __init__(self, database: Database) -> None:
        self._database = database

    # The queue

    def waiting(
        self, model: str, pile: Pile, limit: int, *, newest_first: bool = False
    ) -> list[Brief]:
        """Give the oldest first, or the newest. Each has its picture in the log."""
        order = "ORDER BY number DESC" if newest_first else "ORDER BY number"
        numbers = f"SELECT number FROM {_WAITING} AND {_PILES[pile]} {order} LIMIT ?"
        query = f"{BRIEFS} WHERE number IN ({numbers}) {order}"
        return [brief_of(row) for row in self._database.read_apart(query, model, limit)]

    def count_waiting(self, model: str) -> dict[Pile, int]:
        """Count each pile."""
        sums = ", ".join(
            f"TOTAL(number) FILTER (WHERE {condition})" for condition in _PILES.values()
        )
        [row] = self._database.read_apart(f"SELECT {sums} FROM piles WHERE model = ?", model)
        return dict(zip(_PILES, map(int, row), strict=True))

    def state_of(self, model: str, picture_hash: str) -> Literal["decided", "waiting"] | None:
        """Say whether a picture is already known to the reviewers."""
        condition, values = "model = ? AND picture_hash = ?", (model, picture_hash)
        if self._database.read(f"SELECT 1 FROM decisions WHERE {condition}", *values):
            return "decided"
        query = f"SELECT 1 FROM results WHERE needs_review AND {condition}"
        return "waiting" if self._database.read(query, *values) else None

    def set_pile_aside(self, model: str, pile: Pile, *, by: str, logged_until: float) -> int:
        """Take a whole pile off the queue, but not what has come since, and count it."""
        pile_sql = f"{_WAITING} AND {_PILES[pile]} AND time <= ?"
        with self._database.transaction():
            self._database.write(
                "INSERT OR IGNORE INTO decisions (model, picture_hash, board_number, decided_id, "
                "decided, decided_by, in_words) SELECT model, picture_hash, board_number, id, "
                f"?, ?, ? FROM {pile_sql}",
                *(time.time(), by, SET_ASIDE, model, logged_until),
            )
            return self._database.write(
                "UPDATE results SET needs_review = 0 "
                f"WHERE number IN (SELECT number FROM {pile_sql})",
                *(model, logged_until),
            )

    # Decisions

    def keep(self, entry: Entry, decision: Decision) -> None:
        """Put a decision in the place of any earlier one, and take its picture off the queue."""
        picture, correction = _picture_of(entry), decision.correction
        with self._database.transaction():
            held_out = self._is_held_out(entry) if correction else None
            self._forget(entry)
            self._database.write(
                "INSERT INTO decisions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                *(*picture, entry.id, decision.time, decision.by, decision.in_words),
                *(decision.overrules, held_out, decision.result and decision.result.to_json()),
                decision.headline_for(entry.result),
            )
            if correction:
                text = correction.model_dump_json(exclude_none=True)
                self._database.write(
                    "REPLACE INTO corrections VALUES (?, ?, ?)", entry.id, decision.time, text
                )
            self._database.write(
                f"UPDATE results SET needs_review = 0 WHERE needs_review AND {_THE_PICTURE}",
                *picture,
            )

    def withdraw(self, entry: Entry) -> None:
        """Forget a decision, and let the result wait again if its picture is in the log."""
        with self._database.transaction():
            self._forget(entry)
            self._database.write(
                "UPDATE results SET needs_review = 1 "
                "WHERE id = ? AND id IN (SELECT id FROM pictures)",
                entry.id,
            )

    def decided(self, model: str, limit: int) -> list[Brief]:
        """Give the latest first."""
        ids = "SELECT decided_id FROM decisions WHERE model = ? ORDER BY decided DESC LIMIT ?"
        query = f"{BRIEFS} WHERE id IN ({ids}) ORDER BY decided DESC"
        return [brief_of(row) for row in self._database.read_apart(query, model, limit)]

    def count_decided(self, model: str) -> tuple[int, int]:
        """Count all decisions, and those of them that are corrections."""
        query = "SELECT COUNT(*), COUNT(held_out) FROM decisions WHERE model = ?"
        [(decided, corrected)] = self._database.read_apart(query, model)
        return decided, corrected

    def corrected(self, model: str) -> list[Corrected]:
        """Give all that can be learned from, oldest first."""
        ids = "SELECT decided_id FROM decisions WHERE model = ? AND held_out IS NOT NULL"
        query = f"{ENTRIES} WHERE results.id IN ({ids}) ORDER BY number"
        rows = self._database.read_apart(query, model)
        return [Corrected(entry_of(row), bool(row["held_out"])) for row in rows]

    def _is_held_out(self, entry: Entry) -> bool:
        """A picture stays on its side when it is corrected again."""
        query = f"SELECT held_out FROM decisions WHERE {_THE_PICTURE} AND held_out IS NOT NULL"
        if rows := self._database.read(query, *_picture_of(entry)):
            return bool(rows[0][0])
        query = "SELECT COUNT(held_out), TOTAL(held_out) FROM decisions WHERE model = ?"
        [(corrected, held_out)] = self._database.read(query, entry.model)
        return bool(corrected + 1 >= HELD_OUT * (held_out + 1))

    def _forget(self, entry: Entry) -> None:
        picture = _picture_of(entry)
        self._database.write(
            "DELETE FROM corrections "
            f"WHERE id IN (SELECT decided_id FROM decisions WHERE {_THE_PICTURE})",
            *picture,
        )
        self._database.write(f"DELETE FROM decisions WHERE {_THE_PICTURE}", *picture)

    # The kinds that people have added to a model's own

    def kinds(self, model: str) -> list[str]:
        """Give them in the order in which they were added."""
        query = "SELECT kind FROM kinds WHERE model = ? ORDER BY rowid"
        return [row["kind"] for row in self._database.read_apart(query, model)]

    def add_kind(self, model: str, kind: str) -> None:
        """Remember a kind, unless it is known."""
        self._database.write("INSERT OR IGNORE INTO kinds VALUES (?, ?)", model, kind)

    def remove_kind(self, model: str, kind: str) -> bool:
        """Forget a kind, unless a correction has it. Returns whether it is gone."""
        with self._database.transaction():
            rows = self._database.read(
                "SELECT correction FROM decisions JOIN corrections ON id = decided_id "
                "WHERE model = ?",
                model,
            )
            if any(kind in Correction.model_validate_json(text).kinds for (text,) in rows):
                return False
            self._database.write("DELETE FROM kinds WHERE model = ? AND kind = ?", model, kind)
        return True


def _picture_of(entry: Entry) -> tuple[str, str, int]:
    return entry.model, entry.picture_hash, number_among_several(entry.result) or 0
