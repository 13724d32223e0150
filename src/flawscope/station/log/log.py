"""The log: results as they come, and the working state of the stations that share it."""

import json
import os
import time
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from flawscope.core.several_boards import number_among_several
from flawscope.station.errors import Unavailable
from flawscope.station.log.database import Database
from flawscope.station.log.decisions import Decisions
from flawscope.station.log.entries import ENTRIES, entry_of
from flawscope.station.log.history import History
from flawscope.station.log.pictures import Pictures
from flawscope.station.log.rows import Entry, Message, Stamp, Version

ALIVE_S = 15.0
"""A station that has not reported for this long has stopped."""

_PROBE_BYTES = 2**20
"""A result with its picture. A smaller write may fit where no result does."""
_ENTRY_COLUMNS = (
    *("id", "time", "part_id", "model", "model_hash", "picture_hash", "path", "needs_review"),
    *("sender", "keep_days", "counted", "for_labelling"),
)


class Log(Database):
    """What the stations on one PC have found, and what they share."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.history, self.decisions = History(self), Decisions(self)
        self.pictures = Pictures(self)

    # Health

    def try_again(self) -> None:
        """After a failure, find out by a trial whether results could be logged again."""
        if not (self._failure or self._is_locked()) or self._disk_is_full():
            return
        with suppress(Unavailable), self.impatient():
            self.try_writing()
            self._failure = ""

    def try_writing(self) -> None:
        """Write as much as a result takes, and remove it again; or raise `Unavailable`."""
        # Two transactions, as SQLite would not write pages that the same one frees.
        self.write("INSERT INTO probe VALUES (zeroblob(?))", _PROBE_BYTES)
        self.write("DELETE FROM probe")

    def share_problems(self, sender: str, problems: list[str]) -> None:
        """Let the other stations know, for a while, what is wrong with this one."""
        row = (sender, time.time(), json.dumps(problems))
        self.write("REPLACE INTO problems VALUES (?, ?, ?)", *row)

    def problems_of_others(self, sender: str) -> dict[str, list[str]]:
        """Give those of every other running station."""
        query = "SELECT sender, problems FROM problems WHERE sender != ? AND seen > ?"
        rows = self.read(query, sender, time.time() - ALIVE_S)
        return {other: json.loads(problems) for other, problems in rows}

    # Results

    def has(self, result_id: str) -> bool:
        """Whether a result with this id is logged."""
        return bool(self.read("SELECT 1 FROM results WHERE id = ?", result_id))

    def add(self, entry: Entry, picture: bytes | None, messages: Iterable[Message]) -> None:
        """Log a result, its picture and what to send: all or none."""
        assert picture is not None or not entry.needs_review
        result = entry.result
        row = {name: getattr(entry, name) for name in _ENTRY_COLUMNS} | {
            "outcome": result.outcome,
            "headline": result.headline,
            "cause": result.cause,
            "board_number": number_among_several(result) or 0,
            "result": result.to_json(),
        }
        places = ", ".join("?" * len(row))
        with self.transaction():
            self.write(f"INSERT INTO results ({', '.join(row)}) VALUES ({places})", *row.values())
            if picture is not None:
                self.pictures.keep(entry.id, picture)
            self._queue(messages)

    def entry(self, result_id: str) -> Entry | None:
        """Find a result."""
        rows = self.read_apart(f"{ENTRIES} WHERE results.id = ?", result_id)
        return entry_of(rows[0]) if rows else None

    def stop_counting(self, model: str, part_id: str) -> None:
        """Take the latest board of this name out of the counts, as a new result replaces it."""
        self.write(
            "UPDATE results SET counted = 0 WHERE number = (SELECT MAX(number) "
            "FROM results INDEXED BY by_part WHERE part_id = ? AND model = ? AND counted)",
            *(part_id, model),
        )

    # Orders

    def planned(self, order: str) -> Counter[str]:
        """Count, by product, the pieces that have been planned for an order."""
        rows = self.read("SELECT planned FROM orders WHERE key = ?", order)
        return Counter(json.loads(rows[0]["planned"]) if rows else {})

    def set_planned(self, order: str, planned: Counter[str]) -> None:
        """Note how far an order is filled."""
        self.write("REPLACE INTO orders VALUES (?, ?)", order, json.dumps(planned))

    def planned_from(self, order: str, board: str) -> Counter[str]:
        """Count the pieces that the latest board of this name gave to an order."""
        query = "SELECT planned FROM order_boards WHERE key = ? AND board = ?"
        rows = self.read(query, order, os.fsencode(board))
        return Counter(json.loads(rows[0]["planned"]) if rows else {})

    def set_planned_from(self, order: str, board: str, planned: Counter[str]) -> None:
        """Note what a board gave to an order, in case it is inspected again."""
        row = (order, os.fsencode(board), json.dumps(planned))
        self.write("REPLACE INTO order_boards VALUES (?, ?, ?)", *row)

    def forget_order(self, order: str) -> None:
        """Set an order back to no pieces."""
        with self.transaction():
            self.write("DELETE FROM orders WHERE key = ?", order)
            self.write("DELETE FROM order_boards WHERE key = ?", order)

    # The outbox

    def unsent(self, sender: str, limit: int, *, after: int = 0) -> dict[int, Message]:
        """Give the oldest messages that wait, by their numbers."""
        query = "SELECT * FROM outbox WHERE sender = ? AND number > ? ORDER BY number LIMIT ?"
        rows = self.read(query, sender, after, limit)
        return {row["number"]: Message(sender, row["topic"], row["payload"]) for row in rows}

    def unsent_count(self, sender: str) -> int:
        """Count the messages that wait."""
        return int(self.read("SELECT COUNT(*) FROM outbox WHERE sender = ?", sender)[0][0])

    def has_unsent(self, sender: str, count: int) -> bool:
        """Whether at least so many wait. This is quicker than counting all."""
        query = "SELECT 1 FROM outbox WHERE sender = ? LIMIT 1 OFFSET ?"
        return bool(self.read(query, sender, count - 1))

    def mark_sent(self, numbers: Iterable[int]) -> None:
        """Drop messages that have been acknowledged."""
        with self.transaction():
            for number in numbers:
                self.write("DELETE FROM outbox WHERE number = ?", number)

    def _queue(self, messages: Iterable[Message]) -> None:
        for message in messages:
            self.write("INSERT INTO outbox VALUES (NULL, ?, ?, ?)", *message)

    # The files of a watched folder

    def finished_files(self) -> dict[str, Stamp]:
        """Give the stamp that each file had when it was inspected."""
        rows = self.read("SELECT path, size, modified, identity FROM files")
        return {os.fsdecode(path): Stamp(*stamp) for path, *stamp in rows}

    def finish_files(self, stamps: Mapping[str, Stamp]) -> None:
        """Note that these files' results are in the log."""
        with self.transaction():
            for path, stamp in stamps.items():
                self.write("REPLACE INTO files VALUES (?, ?, ?, ?)", os.fsencode(path), *stamp)

    def forget_files(self, paths: Iterable[str]) -> None:
        """Note that these files have gone."""
        with self.transaction():
            for path in paths:
                self.write("DELETE FROM files WHERE path = ?", os.fsencode(path))

    # Model versions, and the stations that use them

    def versions(self) -> list[Version]:
        """Give every model that was put to use, oldest first."""
        rows = self.read(
            "SELECT time, model, file, model_hash, cause FROM versions ORDER BY number"
        )
        return [
            Version(since, model, self._file_known_by(key), model_hash, cause)
            for since, model, key, model_hash, cause in rows
        ]

    def hash_in_use(self, file: Path) -> str | None:
        """Say which version of a model's file all stations are to use."""
        query = "SELECT model_hash FROM versions WHERE file = ? ORDER BY number DESC LIMIT 1"
        rows = self.read(query, self._key_of(file))
        return rows[0]["model_hash"] if rows else None

    def add_version(self, model: str, file: Path, model_hash: str, cause: str) -> None:
        """Put a version to use, unless it is in use."""
        with self.transaction():
            if self.hash_in_use(file) != model_hash:
                row = (time.time(), model, self._key_of(file), model_hash, cause)
                self.write("INSERT INTO versions VALUES (NULL, ?, ?, ?, ?, ?)", *row)

    def report_alive(self, sender: str, file: Path) -> None:
        """Note that a station is running a model's file."""
        self.write(
            "REPLACE INTO stations VALUES (?, ?, ?)", sender, self._key_of(file), time.time()
        )

    def report_stopped(self, sender: str, file: Path) -> None:
        """Note that it no longer is."""
        self.write("DELETE FROM stations WHERE sender = ? AND file = ?", sender, self._key_of(file))

    def _key_of(self, file: Path) -> bytes:
        """A model's path from the log's folder, which holds when both are moved or copied."""
        same_drive = file.anchor == self.file.anchor
        return os.fsencode(os.path.relpath(file, self.file.parent) if same_drive else file)

    def _file_known_by(self, key: bytes) -> Path:
        return Path(os.path.normpath(self.file.parent / os.fsdecode(key)))

    def set_warnings(
        self, sender: str, model: str, warnings: list[str], messages: Iterable[Message]
    ) -> None:
        """Note the warnings that one station has in force."""
        with self.transaction():
            self.write(
                "REPLACE INTO warnings VALUES (?, ?, ?)", sender, model, json.dumps(warnings)
            )
            self._queue(messages)

    def warnings(self, model: str) -> list[str]:
        """Give those of every running station, each once."""
        rows = self.read_apart(
            "SELECT warnings FROM warnings "
            "WHERE model = ? AND sender IN (SELECT sender FROM stations WHERE seen > ?)",
            *(model, time.time() - ALIVE_S),
        )
        return list(dict.fromkeys(warning for row in rows for warning in json.loads(row[0])))
