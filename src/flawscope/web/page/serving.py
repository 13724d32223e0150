"""What the routes of several screens need: their model, and answers that are not JSON."""

import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from urllib.parse import quote

from fastapi import HTTPException, Response
from fastapi.responses import StreamingResponse

from flawscope.core.arrays import Pixels
from flawscope.io.encoding import encode
from flawscope.io.images import shrink_to
from flawscope.station.station import Station
from flawscope.station.versions import ModelVersions

LONGEST_SHOWN_PX = 32_000
"""Browsers draw no longer picture."""
NEVER_CHANGES = {"cache-control": "private, max-age=3600"}

_REPORT_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; sandbox allow-modals"
)


def served(station: Station, name: str) -> ModelVersions:
    """Give the model of that name, or a 404 that lists the others."""
    if name not in station.versions:
        raise HTTPException(
            404, f"no model is named '{name}'; there are: {', '.join(station.versions)}"
        )
    return station.versions[name]


def as_picture(pixels: Pixels, longest: int, headers: dict[str, str] | None = None) -> Response:
    """Answer with a JPEG of at most `longest` pixels a side."""
    data = encode(shrink_to(pixels, longest, longest), quality=92)
    return Response(data, headers=headers, media_type="image/jpeg")


def as_report(page: str) -> Response:
    """Answer with a report, which has its styles and pictures within it, and no script."""
    headers = {"content-security-policy": _REPORT_POLICY}
    return Response(page.encode(errors="replace"), headers=headers, media_type="text/html")


def as_download(name: str, chunks: Iterable[bytes], media_type: str) -> Response:
    """Answer with a file for the browser to save."""
    headers = {"content-disposition": f"attachment; filename*=utf-8''{quote(name)}"}
    return StreamingResponse(chunks, headers=headers, media_type=media_type)


def as_zip(name: str, files: Iterable[tuple[str, bytes]]) -> Response:
    """Answer with a zip of these paths and contents."""

    def chunks() -> Iterator[bytes]:
        with tempfile.TemporaryFile() as file:
            with zipfile.ZipFile(file, "w") as archive:
                for path, content in files:
                    archive.writestr(path, content)
            file.seek(0)
            while chunk := file.read(2**20):
                yield chunk

    return as_download(name, chunks(), "application/zip")
