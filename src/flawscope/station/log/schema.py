"""The log's tables, and the steps from each format to the next. See docs/formats.md."""

import json
import sqlite3
import time

from flawscope.io.results import parse_result
from flawscope.station.pictures import read_if_unchanged

_FORMAT_1 = """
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
    sender TEXT, model TEXT, warnings TEXT, PRIMARY KEY (sender, model))
"""
_FORMAT_2 = """
ALTER TABLE results ADD COLUMN headline TEXT NOT NULL DEFAULT '';
ALTER TABLE results ADD COLUMN sender TEXT;
ALTER TABLE results ADD COLUMN keep_days REAL;
CREATE TABLE versions (
    number INTEGER PRIMARY KEY, time REAL NOT NULL, model TEXT NOT NULL, file BLOB NOT NULL,
    model_hash TEXT NOT NULL, cause TEXT NOT NULL);
CREATE INDEX by_file ON versions (file, number);
CREATE TABLE stations (sender TEXT, file BLOB, seen REAL NOT NULL, PRIMARY KEY (sender, file));
CREATE TABLE orders (key TEXT PRIMARY KEY, planned TEXT NOT NULL);
CREATE TABLE order_boards (key TEXT, board BLOB, planned TEXT NOT NULL, PRIMARY KEY (key, board));
ALTER TABLE files ADD COLUMN identity TEXT;
CREATE INDEX by_sender ON outbox (sender, number);
CREATE TABLE probe (data BLOB);
CREATE TABLE problems (sender TEXT PRIMARY KEY, seen REAL NOT NULL, problems TEXT NOT NULL)
"""
_ROWS_AT_ONCE = 1000


def _to_format_1(database: sqlite3.Connection) -> None:
    _execute_each(database, _FORMAT_1)


def _to_format_2(database: sqlite3.Connection) -> None:
    _execute_each(database, _FORMAT_2)
    _give_outcomes(database)
    _mend_the_queue(database)


_STEPS = (_to_format_1, _to_format_2)
FORMAT = len(_STEPS)


def format_of(database: sqlite3.Connection) -> int:
    """0 for a new file."""
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def migrate(database: sqlite3.Connection) -> None:
    """Bring a new or an earlier log to today's format, within the caller's transaction."""
    for step in _STEPS[format_of(database) :]:
        step(database)
    database.execute(f"PRAGMA user_version = {FORMAT}")


def _execute_each(database: sqlite3.Connection, script: str) -> None:
    """`executescript` would end the transaction."""
    for statement in script.split(";"):
        database.execute(statement)


def _give_outcomes(database: sqlite3.Connection) -> None:
    """In format 1 the outcome was free text, which did not tell clear from not judged."""
    query, last = "SELECT number, result FROM results WHERE number > ? ORDER BY number LIMIT ?", 0
    while rows := database.execute(query, (last, _ROWS_AT_ONCE)).fetchall():
        results = [(number, parse_result(json.loads(text))) for number, text in rows]
        database.executemany(
            "UPDATE results SET outcome = ?, headline = ? WHERE number = ?",
            [(result.outcome, result.headline, number) for number, result in results],
        )
        last = rows[-1][0]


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
