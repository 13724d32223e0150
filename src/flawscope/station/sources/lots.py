"""Reading and inspecting a lot from a watched folder, under ids that outlast a crash."""

import hashlib
import os

from flawscope.core.errors import FlawscopeError, IncompletePicture, PictureError
from flawscope.core.pictures import Encoded
from flawscope.io.images import read_picture
from flawscope.station.errors import Unavailable
from flawscope.station.inspections import Inspection
from flawscope.station.sources.arrivals import Lot
from flawscope.station.sources.files import read_files
from flawscope.station.station import Station


def inspect_lot(station: Station, lot: Lot) -> list[Inspection] | None:
    """Give None if its files are not ready, and no inspections if they are logged already."""
    name = station.line_model
    first, contents, refusal = min(lot.stamps), {}, None
    try:
        contents = dict(read_files(lot.stamps))
    except FlawscopeError as error:
        refusal = error
    known_by = _digest(name, lot, contents)
    if not lot.unchanged():
        return None
    if station.log.has(_lasting_id(known_by, 0)):
        return []
    files = [Encoded(path, data) for path, data in contents.items()]
    try:
        if refusal:
            raise refusal
        _check_not_mixed(lot)
        inspections = station.inspect(name, files, each_board=station.takes_each_board)
    except Unavailable:
        raise
    except FlawscopeError as error:
        if not lot.overdue:
            return None
        inspections = [station.failed(first, str(error), contents.get(first, b""))]
    # A failure does not say of which kind it is, so only then is a file read a second time.
    doubtful = not lot.overdue and not all(inspection.readable for inspection in inspections)
    if doubtful and any(map(_is_incomplete, files)):
        return None
    return [one._replace(id=_lasting_id(known_by, n)) for n, one in enumerate(inspections)]


def _check_not_mixed(lot: Lot) -> None:
    if lot.mixed:
        raise FlawscopeError(
            f"the board of {min(lot.stamps)} has both overwritten and older pictures; "
            "give each board its own name, or remove the old pictures first"
        )


def _is_incomplete(file: Encoded) -> bool:
    try:
        read_picture(file)
    except PictureError as error:
        return isinstance(error, IncompletePicture)
    return False


def _digest(name: str, lot: Lot, contents: dict[str, bytes]) -> bytes:
    """The same files always give the same digest, so that none is logged twice."""
    digest = hashlib.sha256(os.fsencode(name))
    for path, stamp in lot.stamps.items():
        digest.update(os.fsencode(path) + b"\0")
        digest.update(contents.get(path, repr(stamp).encode()))
    return digest.digest()


def _lasting_id(digest: bytes, number: int) -> str:
    return hashlib.sha256(b"%d" % number + digest).hexdigest()[:32]
