"""The pictures in the log, and how long they stay."""

import time

from flawscope.station.log.database import Database
from flawscope.station.log.rows import Entry
from flawscope.station.pictures import read_if_unchanged

MOST_BYTES = 5 * 2**30
LATEST_PASSES = 200
"""How many pictures of what passed are kept for each model."""

_UNCORRECTED = "id NOT IN (SELECT id FROM corrections)"


class Pictures:
    """Each is the file as it came, under the id of its result."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, entry: Entry) -> bytes | None:
        """Give a result's picture, from the log or from where the camera wrote it."""
        rows = self._database.read_apart(
            "SELECT data FROM pictures WHERE id = ? OR id IN "
            "(SELECT decided_id FROM decisions WHERE model = ? AND picture_hash = ?) LIMIT 1",
            *(entry.id, entry.model, entry.picture_hash),
        )
        return rows[0]["data"] if rows else read_if_unchanged(entry.path, entry.picture_hash)

    def keep(self, result_id: str, data: bytes) -> None:
        """Keep a picture until it expires, even if it is of a pass."""
        with self._database.transaction():
            self._insert(result_id, data)
            self._database.write("DELETE FROM passes WHERE id = ?", result_id)

    def keep_passes(self, passes: list[tuple[Entry, bytes]]) -> None:
        """Keep pictures of what passed, and let as many older ones go."""
        with self._database.transaction():
            for entry, data in passes:
                if self._insert(entry.id, data):
                    row = (entry.id, entry.model, entry.time)
                    self._database.write("REPLACE INTO passes VALUES (?, ?, ?)", *row)
            for model in {entry.model for entry, _ in passes}:
                older = "SELECT id FROM passes WHERE model = ? ORDER BY time DESC LIMIT -1 OFFSET ?"
                for table in ("pictures", "passes"):
                    statement = f"DELETE FROM {table} WHERE id IN ({older})"
                    self._database.write(statement, model, LATEST_PASSES)

    def expire(self, sender: str, days: float) -> None:
        """Drop uncorrected pictures that are too old or past the size limit, oldest first.

        `days` is for the pictures of `sender`. Another station's go when that one meant them to.
        """
        room = MOST_BYTES
        for result_id, kept_since, size, keeper, keepers_days in self._database.read_apart(
            "SELECT id, pictures.time, length(data), sender, keep_days FROM pictures "
            f"CROSS JOIN results USING (id) WHERE {_UNCORRECTED} ORDER BY pictures.rowid DESC"
        ):
            room -= size
            oldest = time.time() - 86_400 * (days if keeper in (sender, None) else keepers_days)
            if room < 0 or kept_since < oldest:
                self._drop(result_id)

    def _insert(self, result_id: str, data: bytes) -> bool:
        row = (result_id, time.time(), data)
        return bool(self._database.write("INSERT OR IGNORE INTO pictures VALUES (?, ?, ?)", *row))

    def _drop(self, result_id: str) -> None:
        with self._database.transaction():
            self._database.write(f"DELETE FROM pictures WHERE id = ? AND {_UNCORRECTED}", result_id)
            self._database.write("UPDATE results SET needs_review = 0 WHERE id = ?", result_id)
