"""Finding the picture that a logged result was made from."""

import hashlib
import threading
from collections import OrderedDict
from contextlib import suppress
from pathlib import Path

from flawscope.station.log.log import Log

_RECENT_BYTES, _RECENT_PICTURES = 64 * 2**20, 200


def picture_hash(data: bytes) -> str:
    """What a picture's content is known by."""
    return hashlib.sha256(data).hexdigest()[:32]


class Pictures:
    """The latest in memory, some in the log, and the rest wherever the camera wrote them."""

    def __init__(self, log: Log) -> None:
        self._log, self._lock = log, threading.Lock()
        self._recent: OrderedDict[str, bytes] = OrderedDict()

    def remember(self, result_id: str, data: bytes) -> None:
        """Hold a picture until newer ones take its room."""
        with self._lock:
            self._recent[result_id] = data
            while (
                len(self._recent) > _RECENT_PICTURES
                or sum(map(len, self._recent.values())) > _RECENT_BYTES
            ):
                self._recent.popitem(last=False)

    def find(self, result_id: str) -> bytes | None:
        """A result's picture, if it is recent, was kept, or still lies unchanged where it was."""
        if (recent := self._recent.get(result_id)) is not None:
            return recent
        query = (
            "SELECT path, picture_hash, data FROM results "
            "LEFT JOIN pictures USING (id) WHERE id = ?"
        )
        for row in self._log.read(query, result_id):
            if row["data"] is not None or not row["path"]:
                return row["data"]
            with suppress(OSError):
                data = Path(row["path"]).read_bytes()
                return data if picture_hash(data) == row["picture_hash"] else None
        return None
