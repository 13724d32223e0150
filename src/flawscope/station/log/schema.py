"""The log's tables, and the steps from each format to the next. See docs/formats.md."""

import sqlite3

from flawscope.core.counts import QUARTER_S
from flawscope.core.results import BEYOND_THE_PICTURE
from flawscope.station.log.format_1 import bring_from_format_1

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
ALTER TABLE results ADD COLUMN cause TEXT NOT NULL DEFAULT '';
ALTER TABLE results ADD COLUMN board_number INTEGER NOT NULL DEFAULT 0;
ALTER TABLE results ADD COLUMN counted INTEGER NOT NULL DEFAULT 0;
ALTER TABLE results ADD COLUMN for_labelling INTEGER NOT NULL DEFAULT 0;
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
CREATE TABLE problems (sender TEXT PRIMARY KEY, seen REAL NOT NULL, problems TEXT NOT NULL);
CREATE TABLE counts (
    model TEXT, start INTEGER, model_hash TEXT, outcome TEXT, headline TEXT, cause TEXT,
    number INTEGER NOT NULL, PRIMARY KEY (model, start, model_hash, outcome, headline, cause)
) WITHOUT ROWID;
CREATE TABLE decisions (
    model TEXT, picture_hash TEXT, board_number INTEGER, decided_id TEXT NOT NULL,
    decided REAL NOT NULL, decided_by TEXT NOT NULL DEFAULT '', in_words TEXT NOT NULL,
    overrules INTEGER NOT NULL DEFAULT 0, held_out INTEGER, corrected_result TEXT,
    final_headline TEXT,
    PRIMARY KEY (model, picture_hash, board_number));
CREATE INDEX by_decided ON decisions (model, decided, held_out);
CREATE TABLE kinds (model TEXT, kind TEXT, PRIMARY KEY (model, kind));
CREATE TABLE passes (id TEXT PRIMARY KEY, model TEXT NOT NULL, time REAL NOT NULL)
"""
IS_A_STRETCH = f"""counted AND instr(result, '"{BEYOND_THE_PICTURE}"')"""
"""Holds for a board that was graded with an end out of view."""
_INDEXES_2 = f"""
DROP INDEX by_model;
DROP INDEX to_review;
CREATE INDEX by_time ON results (model, for_labelling, time, number, outcome, headline, part_id);
CREATE INDEX by_part ON results (part_id, time);
CREATE INDEX waiting ON results (model, number, for_labelling, outcome, time, needs_review)
    WHERE needs_review;
CREATE INDEX waiting_pictures ON results (model, picture_hash, board_number) WHERE needs_review;
CREATE INDEX stretches ON results (model, for_labelling, time) WHERE {IS_A_STRETCH};
CREATE VIRTUAL TABLE names USING fts5(part_id, content='', tokenize='trigram', columnsize=0);
INSERT INTO names (rowid, part_id) SELECT number, part_id FROM results;
CREATE TABLE piles (
    model TEXT, for_labelling INTEGER, outcome TEXT, number INTEGER NOT NULL,
    PRIMARY KEY (model, for_labelling, outcome));
INSERT INTO piles SELECT model, for_labelling, outcome, SUM(needs_review)
    FROM results GROUP BY 1, 2, 3
"""
_PILING = """
CREATE TRIGGER {name} AFTER {event} ON results WHEN {change} BEGIN
    INSERT INTO piles VALUES (new.model, new.for_labelling, new.outcome, {change})
    ON CONFLICT DO UPDATE SET number = number + excluded.number;
END
"""
_NAMING = """
CREATE TRIGGER name_new AFTER INSERT ON results BEGIN
    INSERT INTO names (rowid, part_id) VALUES (new.number, new.part_id);
END
"""
_COUNTING = f"""
CREATE TRIGGER {{name}} AFTER {{event}} ON results WHEN {{change}} BEGIN
    INSERT INTO counts VALUES (
        new.model, CAST(new.time / {QUARTER_S} AS INTEGER) * {QUARTER_S}, new.model_hash,
        new.outcome, new.headline, new.cause, {{change}}
    ) ON CONFLICT DO UPDATE SET number = number + excluded.number;
END
"""


def _to_format_1(database: sqlite3.Connection) -> None:
    _execute_each(database, _FORMAT_1)


def _to_format_2(database: sqlite3.Connection) -> None:
    _execute_each(database, _FORMAT_2)
    _add_triggers(database, _COUNTING, "counted")
    bring_from_format_1(database)
    _execute_each(database, _INDEXES_2)
    _add_triggers(database, _PILING, "needs_review")
    database.execute(_NAMING)


def _add_triggers(database: sqlite3.Connection, trigger: str, column: str) -> None:
    """Keep a table of sums of a column in step with the results."""
    for name, event, change in (
        (f"new_{column}", "INSERT", f"new.{column}"),
        (f"changed_{column}", f"UPDATE OF {column}", f"new.{column} - old.{column}"),
    ):
        database.execute(trigger.format(name=name, event=event, change=change))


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
