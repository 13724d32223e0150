"""The SQLite log that `serve` and `watch` share. See docs/formats.md."""

import json
import shutil
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from flawscope.core.errors import FlawscopeError

FORMAT = 1
MOST_PICTURE_BYTES = 5 * 2**30
LEAST_FREE_BYTES = 100 * 2**20

_SCHEMA = f"""
PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA user_version = {FORMAT};
CREATE TABLE IF NOT EXISTS results (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, time REAL NOT NULL, part_id TEXT NOT NULL,
    model TEXT NOT NULL, model_hash TEXT NOT NULL, picture_hash TEXT NOT NULL, path TEXT,
    outcome TEXT NOT NULL, needs_review INTEGER NOT NULL, result TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS by_model ON results (model, number);
CREATE INDEX IF NOT EXISTS to_review ON results (model, number) WHERE needs_review;
CREATE TABLE IF NOT EXISTS pictures (
    id TEXT PRIMARY KEY REFERENCES results (id), time REAL NOT NULL, data BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS corrections (
    id TEXT PRIMARY KEY REFERENCES results (id), time REAL NOT NULL, correction TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS outbox (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    sender TEXT NOT NULL, topic TEXT NOT NULL, payload TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS files (path BLOB PRIMARY KEY, size INTEGER, modified INTEGER);
CREATE TABLE IF NOT EXISTS warnings (
    sender TEXT, model TEXT, warnings TEXT, PRIMARY KEY (sender, model));
"""


class LogError(FlawscopeError):
    """The log cannot be read or written."""


@dataclass(frozen=True)
class Entry:
    """One row of `results`."""

    id: str
    time: float
    part_id: str
    model: str
    model_hash: str
    picture_hash: str
    path: str | None
    outcome: str
    needs_review: bool
    result: str


class Message(NamedTuple):
    """One row of `outbox`."""

    sender: str
    topic: str
    payload: str


class Log:
    """One connection, shared by threads. Several processes may each have one."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._lock, self._failure = folder, threading.RLock(), ""
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(
                folder / "log.sqlite", timeout=20, check_same_thread=False
            )
            self._database.row_factory = sqlite3.Row
            if self._database.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
                raise LogError(f"the log in {folder} is from a newer Flawscope; upgrade")
            self._database.executescript(_SCHEMA)
        except (OSError, sqlite3.Error) as error:
            raise LogError(f"cannot open the log in {folder}: {error}") from error

    def close(self) -> None:
        """Leave it as one file."""
        with self._lock:
            self._database.close()

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """A transaction."""
        try:
            with self._lock, self._database:
                yield self._database
        except sqlite3.Error as error:
            self._failure = f"cannot write the log in {self.folder}: {error}"
            raise LogError(self._failure) from error

    def read(self, query: str, *values: Any) -> list[dict[str, Any]]:
        """The rows of a query."""
        try:
            with self._lock:
                return [dict(row) for row in self._database.execute(query, values)]
        except sqlite3.Error as error:
            raise LogError(f"cannot read the log in {self.folder}: {error}") from error

    def add(self, entry: Entry, message: Message | None) -> bool:
        """Log a result and what to send, both or neither. False if its id is known."""
        columns = vars(entry)
        with self.writing() as database:
            names, places = ", ".join(columns), ", ".join("?" * len(columns))
            insert = f"INSERT OR IGNORE INTO results ({names}) VALUES ({places})"
            if not database.execute(insert, [*columns.values()]).rowcount:
                return False
            _queue(database, message)
        self._failure = ""
        return True

    def set_warnings(
        self, sender: str, model: str, warnings: list[str], message: Message | None
    ) -> None:
        """Note the drift warnings that one process has in force."""
        with self.writing() as database:
            row = (sender, model, json.dumps(warnings))
            database.execute("REPLACE INTO warnings VALUES (?, ?, ?)", row)
            _queue(database, message)

    def warnings(self, model: str) -> list[str]:
        """Of drift, from every process that shares the log."""
        rows = self.read("SELECT warnings FROM warnings WHERE model = ?", model)
        return [warning for row in rows for warning in json.loads(row["warnings"])]

    def keep_picture(self, result_id: str, picture: bytes) -> None:
        """Store a result's picture, unless it is there."""
        with self.writing() as database:
            database.execute(
                "INSERT OR IGNORE INTO pictures VALUES (?, ?, ?)", (result_id, time.time(), picture)
            )

    def entries(
        self, model: str, *, to_review: bool = False, limit: int = 50
    ) -> list[dict[str, Any]]:
        """The newest results, or the oldest that wait for review."""
        which = "AND needs_review ORDER BY number" if to_review else "ORDER BY number DESC"
        rows = self.read(
            "SELECT id, results.time, part_id, outcome, result, correction FROM results "
            f"LEFT JOIN corrections USING (id) WHERE model = ? {which} LIMIT ?",
            model,
            limit,
        )
        return [
            row | {key: json.loads(row[key] or "null") for key in ("result", "correction")}
            for row in rows
        ]

    def counts(self, model: str, *, last: int) -> dict[str, Any]:
        """The latest results' outcomes, and how many wait for review or were corrected."""
        latest = "SELECT outcome FROM results WHERE model = ? ORDER BY number DESC LIMIT ?"
        outcomes = self.read(
            f"SELECT outcome, COUNT(*) n FROM ({latest}) GROUP BY outcome", model, last
        )
        [others] = self.read(
            "SELECT (SELECT COUNT(*) FROM results WHERE model = ? AND needs_review) to_review, "
            "(SELECT COUNT(*) FROM corrections CROSS JOIN results USING (id) "
            "WHERE model = ?) corrected",
            model,
            model,
        )
        return others | {"outcomes": {row["outcome"]: row["n"] for row in outcomes}}

    def correct(self, result_id: str, correction: dict[str, Any], picture: bytes) -> None:
        """Keep what an operator says of a picture, and that picture with it."""
        self.keep_picture(result_id, picture)
        with self.writing() as database:
            database.execute(
                "INSERT INTO corrections VALUES (?, ?, ?) "
                "ON CONFLICT DO UPDATE SET time = excluded.time, correction = excluded.correction",
                (result_id, time.time(), json.dumps(correction)),
            )
            database.execute("UPDATE results SET needs_review = 0 WHERE id = ?", [result_id])

    def expire(self, days: float) -> None:
        """Drop uncorrected pictures that are too old or past the size limit, oldest first."""
        kept = self.read(
            "SELECT id, time, length(data) size FROM pictures "
            "WHERE id NOT IN (SELECT id FROM corrections) ORDER BY rowid DESC"
        )
        room, oldest = MOST_PICTURE_BYTES, time.time() - days * 86_400
        for row in kept:
            room -= row["size"]
            if room < 0 or row["time"] < oldest:
                with self.writing() as database:
                    database.execute("DELETE FROM pictures WHERE id = ?", [row["id"]])
                    database.execute(
                        "UPDATE results SET needs_review = 0 WHERE id = ?", [row["id"]]
                    )

    def problems(self) -> list[str]:
        """What keeps, or will soon keep, results from being logged."""
        problems = [self._failure] if self._failure else []
        if shutil.disk_usage(self.folder).free < LEAST_FREE_BYTES:
            problems.append(f"the disk that holds {self.folder} is full")
        return problems


def _queue(database: sqlite3.Connection, message: Message | None) -> None:
    if message:
        database.execute("INSERT INTO outbox VALUES (NULL, ?, ?, ?)", message)
