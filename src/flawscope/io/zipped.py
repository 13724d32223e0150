"""A data set in a zip, unpacked into a temporary folder that lasts as long as the process."""

import shutil
import stat
import tempfile
import zipfile
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path, PureWindowsPath

from flawscope.core.errors import FlawscopeError

MAX_FILES = 500_000
MAX_GROWTH, ALWAYS_ALLOWED_BYTES = 100, 256 * 2**20
"""Pictures shrink little in a zip, so one that grows more than this is taken for a bomb."""
_ENCRYPTED, _UTF_8_NAME = 0x1, 0x800
"""Flags of a zip's member."""


def unpacked(data: Path) -> Path:
    """The folder that holds the content of `data` if it is a zip, and otherwise `data` itself."""
    if data.suffix.lower() != ".zip" or not data.is_file():
        return data
    status = data.stat()
    return _unpack_once(data.resolve(), status.st_size, status.st_mtime_ns)


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="flawscope-", ignore_cleanup_errors=True)


@cache
def _unpack_once(file: Path, size: int, _modified: int) -> Path:
    # It has the zip's name, so that messages about its files say where they came from.
    folder = Path(tempfile.mkdtemp(dir=_scratch().name), file.name)
    folder.mkdir()
    try:
        with zipfile.ZipFile(file) as archive:
            _check_size(archive, size, folder)
            for member in archive.infolist():
                _extract(archive, member, folder)
    except (FlawscopeError, OSError) as error:
        shutil.rmtree(folder, ignore_errors=True)
        raise FlawscopeError(f"cannot unpack {file}: {error}") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError) as error:
        shutil.rmtree(folder, ignore_errors=True)
        raise FlawscopeError(f"{file} is cut off, damaged or not a zip: {error}") from error
    return folder


def _check_size(archive: zipfile.ZipFile, packed_bytes: int, folder: Path) -> None:
    """The stated sizes can be trusted, as zipfile never gives more than a member states."""
    members = archive.infolist()
    total = sum(member.file_size for member in members)
    if len(members) > MAX_FILES:
        raise FlawscopeError(f"it holds more than the limit of {MAX_FILES:,} files")
    if total > max(MAX_GROWTH * packed_bytes, ALWAYS_ALLOWED_BYTES):
        raise FlawscopeError(
            f"it would grow to {total >> 20} MB, past the limit of {MAX_GROWTH} times its size"
        )
    if total > shutil.disk_usage(folder).free:
        raise FlawscopeError(f"it takes {total >> 20} MB, which {folder.parent} does not have free")


def _extract(archive: zipfile.ZipFile, member: zipfile.ZipInfo, folder: Path) -> None:
    name = _name_of(member)
    if name.endswith(("/", "\\")):  # nothing is made for a folder, and Dropbox lists the root as /
        return
    path = PureWindowsPath(name)  # which takes both kinds of slash
    if path.anchor or any(not part.strip(". ") or part[1:2] == ":" for part in path.parts):
        raise FlawscopeError(f"{name} would lie outside the data set's folder")
    if stat.S_ISLNK(member.external_attr >> 16):
        raise FlawscopeError(f"{name} is a link")
    if member.flag_bits & _ENCRYPTED:
        raise FlawscopeError("it needs a password; unpack it, and give the folder")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise FlawscopeError("it is not packed by deflate; unpack it, and give the folder")
    target = folder.joinpath(*path.parts)
    if target.exists():
        raise FlawscopeError(f"it holds {name} twice")
    target.parent.mkdir(parents=True, exist_ok=True)
    with archive.open(member) as packed, target.open("wb") as plain:
        shutil.copyfileobj(packed, plain)


def _name_of(member: zipfile.ZipInfo) -> str:
    """Many tools write names in UTF-8 without saying so."""
    if not member.flag_bits & _UTF_8_NAME:
        with suppress(UnicodeError):
            return member.filename.encode("cp437").decode()
    return member.filename
