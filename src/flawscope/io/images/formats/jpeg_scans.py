"""The outline of a JPEG: its scans, which hold the coded pixels, and whether all are there."""

import re
from typing import NamedTuple

from flawscope.core.errors import IncompletePicture, PictureError

_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
"""Any but those that may stand inside a scan."""
_BASELINE, _EXTENDED, _PROGRESSIVE = 0xC0, 0xC1, 0xC2
_LOSSLESS_OR_ARITHMETIC = {0xC3, 0xC5, 0xC6, 0xC7, 0xC9, 0xCA, 0xCB, 0xCD, 0xCE, 0xCF}
_HUFFMAN_TABLES, _END_OF_IMAGE, _START_OF_SCAN = 0xC4, 0xD9, 0xDA
_AC_TABLE = 0x10
_END_OF_BLOCK = b"\0"
_ALL_COEFFICIENTS = 2**64 - 1


class Scan(NamedTuple):
    """Where a scan's coded data lies in the file."""

    start: int
    end: int
    flat_as_zeros: bool
    """Whether a flat area may be coded as a long run of zero bytes."""


def find_scans(data: bytes) -> list[Scan]:
    """Refuse a file that ends, or is closed, before its last scan. What follows is ignored."""
    scans: list[Scan] = []
    finished: dict[int, int] = {}  # for each channel, a bit for each coefficient that is complete
    shortest_codes: dict[int, bytes] = {}  # for each Huffman table, what zero bits stand for
    progressive = False
    found = _MARKER.search(data)
    while found and (marker := found[0][1]) != _END_OF_IMAGE:
        end = found.end() + int.from_bytes(data[found.end() : found.end() + 2])
        content = data[found.end() + 2 : end]
        found = _MARKER.search(data, end)
        if not found:
            break
        if marker in _LOSSLESS_OR_ARITHMETIC:
            raise PictureError(
                "is a lossless or arithmetic JPEG, which is not read; save it as PNG"
            )
        if marker in (_BASELINE, _EXTENDED, _PROGRESSIVE):
            if content[0] != 8:
                raise PictureError(
                    f"is a JPEG of {content[0]} bits, which is not read; save it as PNG"
                )
            progressive = marker == _PROGRESSIVE
            finished = dict.fromkeys(content[6::3], 0)
        elif marker == _HUFFMAN_TABLES:
            shortest_codes |= _shortest_codes(content)
        elif marker == _START_OF_SCAN:
            channels, tables = content[1:-3:2], content[2:-3:2]
            first, last, bits = content[-3:] if progressive else (0, 63, 0)
            bits_to_come = bits & 15
            if not bits_to_come:
                for channel in channels:
                    finished[channel] |= 2 ** (last + 1) - 2**first
            codes = {shortest_codes.get(_AC_TABLE | table & 15) for table in tables}
            flat_as_zeros = last == 0 if progressive else codes == {_END_OF_BLOCK}
            scans.append(Scan(end, found.start(), flat_as_zeros))
    if not found:
        raise IncompletePicture("is cut off")
    if set(finished.values()) != {_ALL_COEFFICIENTS}:
        raise IncompletePicture("is cut off: it is closed before its last scan")
    return scans


def _shortest_codes(tables: bytes) -> dict[int, bytes]:
    """Each table is a name, 16 counts, and its symbols from the shortest code to the longest."""
    shortest = {}
    while tables:
        shortest[tables[0]] = tables[17:18]
        tables = tables[17 + sum(tables[1:17]) :]
    return shortest
