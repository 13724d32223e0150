"""The pictures that the log has not kept, or not yet; and names for those that leave it."""

import re
import threading
from collections import OrderedDict
from pathlib import Path, PureWindowsPath

from flawscope.core.pictures import picture_hash
from flawscope.station.log.rows import Entry

_RECENT_BYTES, _RECENT_PICTURES = 64 * 2**20, 200
_LONGEST_NAME_BYTES = 200


class RecentPictures:
    """The latest pictures, in memory. Those of passes go to the log later, so no PLC waits."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pictures: OrderedDict[str, bytes] = OrderedDict()
        self._unsaved: dict[str, Entry] = {}

    def remember(self, entry: Entry, data: bytes, *, to_save: bool) -> None:
        """Hold a picture until newer ones take its room."""
        with self._lock:
            self._pictures[entry.id] = data
            if to_save:
                self._unsaved[entry.id] = entry
            while len(self._pictures) > 1 and (
                len(self._pictures) > _RECENT_PICTURES
                or sum(map(len, self._pictures.values())) > _RECENT_BYTES
            ):
                self._unsaved.pop(self._pictures.popitem(last=False)[0], None)

    def find(self, result_id: str) -> bytes | None:
        """Give a picture, if it is still held."""
        return self._pictures.get(result_id)

    def take_unsaved(self, room: float) -> list[tuple[Entry, bytes]]:
        """Give the newest that are still to be saved, until they fill `room` bytes."""
        taken = []
        with self._lock:
            while self._unsaved and room > 0:
                result_id, entry = self._unsaved.popitem()
                taken.append((entry, self._pictures[result_id]))
                room -= len(self._pictures[result_id])
        return taken[::-1]


def read_if_unchanged(path: str | None, wanted_hash: str) -> bytes | None:
    """Read the file that a camera wrote, unless it has gone or now holds another picture."""
    try:
        data = Path(path).read_bytes() if path else None
    except OSError:
        return None
    return data if data is not None and picture_hash(data) == wanted_hash else None


def file_name_for(image: str) -> str:
    """An upload may be called anything; this is as much of that as every system takes."""
    name = re.sub(r'[<>:"|?*\x00-\x1f\ud800-\udfff]', "_", PureWindowsPath(image).name).strip(". ")
    return name if 0 < len(name.encode()) <= _LONGEST_NAME_BYTES else "picture"


def suffix_of(data: bytes) -> str:
    """Give the ending for a picture file's content."""
    starts = {b"\x89P": ".png", b"\xff\xd8": ".jpg", b"BM": ".bmp", b"RI": ".webp", b"GI": ".gif"}
    return starts.get(data[:2], ".pnm" if data[:1] == b"P" else ".tif")
