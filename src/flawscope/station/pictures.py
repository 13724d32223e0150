"""Where a result's picture may still be, when the log has not kept it."""

import threading
from collections import OrderedDict
from pathlib import Path

from flawscope.core.pictures import picture_hash

_RECENT_BYTES, _RECENT_PICTURES = 64 * 2**20, 200


class RecentPictures:
    """The latest pictures, in memory, by their results' ids."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pictures: OrderedDict[str, bytes] = OrderedDict()

    def remember(self, result_id: str, data: bytes) -> None:
        """Hold a picture until newer ones take its room."""
        with self._lock:
            self._pictures[result_id] = data
            while (
                len(self._pictures) > _RECENT_PICTURES
                or sum(map(len, self._pictures.values())) > _RECENT_BYTES
            ):
                self._pictures.popitem(last=False)

    def find(self, result_id: str) -> bytes | None:
        """Give a picture, if it is still held."""
        return self._pictures.get(result_id)


def read_if_unchanged(path: str | None, wanted_hash: str) -> bytes | None:
    """Read the file that a camera wrote, unless it has gone or now holds another picture."""
    try:
        data = Path(path).read_bytes() if path else None
    except OSError:
        return None
    return data if data is not None and picture_hash(data) == wanted_hash else None
