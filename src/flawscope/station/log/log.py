"""Every query on the log."""

import json
import os
import sqlite3
import time
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from flawscope.core.several_boards import number_among_several
from flawscope.io.results import parse_result
from flawscope.station.errors import Unavailable
from flawscope.station.log.database import Database
from flawscope.station.log.rows import Correction, Entry, Message, ResultCounts, Stamp, Version

MOST_PICTURE_BYTES = 5 * 2**30
ALIVE_S = 15.0
"""A station that has not reported for this long has stopped."""

_PROBE_BYTES = 2**20
"""A result with its picture. A smaller write may fit where no result does."""
_ENTRIES = "SELECT results.*, correction FROM results LEFT JOIN corrections USING (id)"


class Log(Database):
    """What the stations on one PC have found, and what they share."""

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
        self._write("INSERT INTO probe VALUES (zeroblob(?))", _PROBE_BYTES)
        self._write("DELETE FROM probe")

    def share_problems(self, sender: str, problems: list[str]) -> None:
        """Let the other stations know, for a while, what is wrong with this one."""
        row = (sender, time.time(), json.dumps(problems))
        self._write("REPLACE INTO problems VALUES (?, ?, ?)", *row)

    def problems_of_others(self, sender: str) -> dict[str, list[str]]:
        """Give those of every other running station."""
        query = "SELECT sender, problems FROM problems WHERE sender != ? AND seen > ?"
        rows = self._read(query, sender, time.time() - ALIVE_S)
        return {other: json.loads(problems) for other, problems in rows}

    # Results, their pictures and their corrections

    def has(self, result_id: str) -> bool:
        """Whether a result with this id is logged."""
        return bool(self._read("SELECT 1 FROM results WHERE id = ?", result_id))

    def add(self, entry: Entry, picture: bytes | None, messages: Iterable[Message]) -> None:
        """Log a result, its picture and what to send: all or none."""
        assert picture is not None or not entry.needs_review
        with self.transaction():
            self._write(
                "INSERT INTO results (id, time, part_id, model, model_hash, "
                "picture_hash, path, needs_review, sender, keep_days, outcome, headline, result) "
                "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                *(entry.id, entry.time, entry.part_id, entry.model, entry.model_hash),
                *(
                    entry.picture_hash,
                    entry.path,
                    entry.needs_review,
                    entry.sender,
                    entry.keep_days,
                ),
                *(entry.result.outcome, entry.result.headline, entry.result.to_json()),
            )
            if picture is not None:
                self._keep_picture(entry.id, picture)
            self._queue(messages)

    def entry(self, model: str, result_id: str) -> Entry | None:
        """Find one of a model's results."""
        rows = self._read(f"{_ENTRIES} WHERE id = ? AND model = ?", result_id, model)
        return _entry(rows[0]) if rows else None

    def latest(self, model: str, limit: int) -> list[Entry]:
        """Give the newest results first."""
        query = f"{_ENTRIES} WHERE model = ? ORDER BY number DESC LIMIT ?"
        return [_entry(row) for row in self._read(query, model, limit)]

    def review_queue(self, model: str, limit: int) -> list[Entry]:
        """Give those that wait for review, oldest first. Each has its picture in the log."""
        query = f"{_ENTRIES} WHERE model = ? AND needs_review ORDER BY number LIMIT ?"
        return [_entry(row) for row in self._read(query, model, limit)]

    def counts(self, model: str, *, last: int) -> ResultCounts:
        """Count the `last` results by headline, and all that wait for review or were corrected."""
        latest = "SELECT headline FROM results WHERE model = ? ORDER BY number DESC LIMIT ?"
        headlines = self._read(f"SELECT headline, COUNT(*) FROM ({latest}) GROUP BY 1", model, last)
        [(to_review, corrected)] = self._read(
            "SELECT (SELECT COUNT(*) FROM results WHERE model = ? AND needs_review), "
            "(SELECT COUNT(*) FROM corrections CROSS JOIN results USING (id) WHERE model = ?)",
            *(model, model),
        )
        return ResultCounts({row[0]: row[1] for row in headlines}, to_review, corrected)

    def picture(self, result_id: str) -> bytes | None:
        """Give a result's picture as it came, if it was kept."""
        rows = self._read("SELECT data FROM pictures WHERE id = ?", result_id)
        return rows[0]["data"] if rows else None

    def correct(self, result_id: str, correction: Correction, picture: bytes) -> None:
        """Keep what an operator says of a picture, and that picture with it."""
        with self.transaction():
            self._keep_picture(result_id, picture)
            self._write(
                "INSERT INTO corrections VALUES (?, ?, ?) "
                "ON CONFLICT DO UPDATE SET time = excluded.time, correction = excluded.correction",
                *(result_id, time.time(), correction.model_dump_json(exclude_none=True)),
            )
            self.take_off_the_queue(result_id)

    def take_off_the_queue(self, result_id: str) -> None:
        """Note that a result no longer waits for review."""
        self._write("UPDATE results SET needs_review = 0 WHERE id = ?", result_id)

    def corrected(self, model: str) -> list[Entry]:
        """Give the latest correction of each part or board, in the order of its first."""
        rows = self._read(
            "SELECT results.*, correction, corrections.time corrected FROM corrections "
            "CROSS JOIN results USING (id) WHERE model = ? ORDER BY corrections.rowid",
            model,
        )
        latest: dict[tuple[str, int | None], tuple[float, Entry]] = {}
        for row in rows:
            entry = _entry(row)
            key = (entry.picture_hash, number_among_several(entry.result))
            if key not in latest or row["corrected"] >= latest[key][0]:
                latest[key] = (row["corrected"], entry)
        return [entry for _, entry in latest.values()]

    def expire(self, sender: str, days: float) -> None:
        """Drop uncorrected pictures that are too old or past the size limit, oldest first.

        `days` is for the pictures of `sender`. Another station's go when that one meant them to.
        """
        uncorrected, room = "id NOT IN (SELECT id FROM corrections)", MOST_PICTURE_BYTES
        for result_id, kept_since, size, keeper, keepers_days in self._read(
            "SELECT id, pictures.time, length(data), sender, keep_days FROM pictures "
            f"CROSS JOIN results USING (id) WHERE {uncorrected} ORDER BY pictures.rowid DESC"
        ):
            room -= size
            oldest = time.time() - 86_400 * (days if keeper in (sender, None) else keepers_days)
            if room < 0 or kept_since < oldest:
                with self.transaction():
                    self._write(f"DELETE FROM pictures WHERE id = ? AND {uncorrected}", result_id)
                    self.take_off_the_queue(result_id)

    def _keep_picture(self, result_id: str, data: bytes) -> None:
        self._write("INSERT OR IGNORE INTO pictures VALUES (?, ?, ?)", result_id, time.time(), data)

    # Orders

    def planned(self, order: str) -> Counter[str]:
        """Count, by product, the pieces that have been planned for an order."""
        rows = self._read("SELECT planned FROM orders WHERE key = ?", order)
        return Counter(json.loads(rows[0]["planned"]) if rows else {})

    def set_planned(self, order: str, planned: Counter[str]) -> None:
        """Note how far an order is filled."""
        self._write("REPLACE INTO orders VALUES (?, ?)", order, json.dumps(planned))

    def planned_from(self, order: str, board: str) -> Counter[str]:
        """Count the pieces that the latest board of this name gave to an order."""
        query = "SELECT planned FROM order_boards WHERE key = ? AND board = ?"
        rows = self._read(query, order, os.fsencode(board))
        return Counter(json.loads(rows[0]["planned"]) if rows else {})

    def set_planned_from(self, order: str, board: str, planned: Counter[str]) -> None:
        """Note what a board gave to an order, in case it is inspected again."""
        row = (order, os.fsencode(board), json.dumps(planned))
        self._write("REPLACE INTO order_boards VALUES (?, ?, ?)", *row)

    def forget_order(self, order: str) -> None:
        """Set an order back to no pieces."""
        with self.transaction():
            self._write("DELETE FROM orders WHERE key = ?", order)
            self._write("DELETE FROM order_boards WHERE key = ?", order)

    # The outbox

    def unsent(self, sender: str, limit: int, *, after: int = 0) -> dict[int, Message]:
        """Give the oldest messages that wait, by their numbers."""
        query = "SELECT * FROM outbox WHERE sender = ? AND number > ? ORDER BY number LIMIT ?"
        rows = self._read(query, sender, after, limit)
        return {row["number"]: Message(sender, row["topic"], row["payload"]) for row in rows}

    def unsent_count(self, sender: str) -> int:
        """Count the messages that wait."""
        return int(self._read("SELECT COUNT(*) FROM outbox WHERE sender = ?", sender)[0][0])

    def has_unsent(self, sender: str, count: int) -> bool:
        """Whether at least so many wait. This is quicker than counting all."""
        query = "SELECT 1 FROM outbox WHERE sender = ? LIMIT 1 OFFSET ?"
        return bool(self._read(query, sender, count - 1))

    def mark_sent(self, numbers: Iterable[int]) -> None:
        """Drop messages that have been acknowledged."""
        with self.transaction():
            for number in numbers:
                self._write("DELETE FROM outbox WHERE number = ?", number)

    def _queue(self, messages: Iterable[Message]) -> None:
        for message in messages:
            self._write("INSERT INTO outbox VALUES (NULL, ?, ?, ?)", *message)

    # The files of a watched folder

    def finished_files(self) -> dict[str, Stamp]:
        """Give the stamp that each file had when it was inspected."""
        rows = self._read("SELECT path, size, modified, identity FROM files")
        return {os.fsdecode(path): Stamp(*stamp) for path, *stamp in rows}

    def finish_files(self, stamps: Mapping[str, Stamp]) -> None:
        """Note that these files' results are in the log."""
        with self.transaction():
            for path, stamp in stamps.items():
                self._write("REPLACE INTO files VALUES (?, ?, ?, ?)", os.fsencode(path), *stamp)

    def forget_files(self, paths: Iterable[str]) -> None:
        """Note that these files have gone."""
        with self.transaction():
            for path in paths:
                self._write("DELETE FROM files WHERE path = ?", os.fsencode(path))

    # Model versions, and the stations that use them

    def versions(self) -> list[Version]:
        """Give every model that was put to use, oldest first."""
        rows = self._read(
            "SELECT time, model, file, model_hash, cause FROM versions ORDER BY number"
        )
        return [
            Version(since, model, self._file_known_by(key), model_hash, cause)
            for since, model, key, model_hash, cause in rows
        ]

    def hash_in_use(self, file: Path) -> str | None:
        """Say which version of a model's file all stations are to use."""
        query = "SELECT model_hash FROM versions WHERE file = ? ORDER BY number DESC LIMIT 1"
        rows = self._read(query, self._key_of(file))
        return rows[0]["model_hash"] if rows else None

    def add_version(self, model: str, file: Path, model_hash: str, cause: str) -> None:
        """Put a version to use, unless it is in use."""
        with self.transaction():
            if self.hash_in_use(file) != model_hash:
                row = (time.time(), model, self._key_of(file), model_hash, cause)
                self._write("INSERT INTO versions VALUES (NULL, ?, ?, ?, ?, ?)", *row)

    def report_alive(self, sender: str, file: Path) -> None:
        """Note that a station is running a model's file."""
        self._write(
            "REPLACE INTO stations VALUES (?, ?, ?)", sender, self._key_of(file), time.time()
        )

    def report_stopped(self, sender: str, file: Path) -> None:
        """Note that it no longer is."""
        self._write(
            "DELETE FROM stations WHERE sender = ? AND file = ?", sender, self._key_of(file)
        )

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
            self._write(
                "REPLACE INTO warnings VALUES (?, ?, ?)", sender, model, json.dumps(warnings)
            )
            self._queue(messages)

    def warnings(self, model: str) -> list[str]:
        """Give those of every running station, each once."""
        rows = self._read(
            "SELECT warnings FROM warnings "
            "WHERE model = ? AND sender IN (SELECT sender FROM stations WHERE seen > ?)",
            *(model, time.time() - ALIVE_S),
        )
        return list(dict.fromkeys(warning for row in rows for warning in json.loads(row[0])))


def _entry(row: sqlite3.Row) -> Entry:
    correction = row["correction"]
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
        result=parse_result(json.loads(row["result"])),
        correction=Correction.model_validate_json(correction) if correction else None,
    )
