"""Writing a file so that it is whole or not changed at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from flawscope.core.errors import FlawscopeError
from flawscope.io.in_use import ADVICE, patiently


@contextmanager
def replacing(path: Path, *, durable: bool = True) -> Iterator[Path]:
    """A temporary file that takes the place of `path` if the block ends well.

    Unless `durable`, it does not wait for the disk: that is for what can be made again.
    """
    temporary = path.with_name(f".{secrets.token_hex(4)}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield temporary
            if durable:
                with patiently(lambda: temporary.open("rb+")) as written:
                    os.fsync(written.fileno())
        except BaseException:
            with suppress(OSError):  # which would hide the real cause
                temporary.unlink()
            raise
    except OSError as error:
        raise FlawscopeError(f"cannot write {path}: {error.strerror or error}") from error
    try:
        patiently(lambda: temporary.replace(path))
    except OSError as error:
        kept = temporary
        with suppress(OSError):  # it may be the new file that is held open
            kept = temporary.replace(path.with_stem(f"{path.stem}{temporary.stem}"))
        raise FlawscopeError(
            f"cannot replace {path} ({error.strerror}). {ADVICE} The new file is kept as {kept}"
        ) from error


def write_file(path: Path, content: bytes | str, *, durable: bool = True) -> None:
    """Replace `path` by `content`; text is saved as UTF-8."""
    data = content.encode("utf-8", "backslashreplace") if isinstance(content, str) else content
    with replacing(path, durable=durable) as temporary:
        temporary.write_bytes(data)


def check_writable(path: Path) -> None:
    """Fail before a long job, not after it, if its result could not be saved at `path`."""
    if path.is_dir():
        raise FlawscopeError(f"{path} is a folder; give the name of a file")
    probe = path.with_name(f".{secrets.token_hex(4)}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        probe.touch()
        patiently(probe.unlink)
    except OSError as error:
        raise FlawscopeError(f"cannot write in {path.parent}: {error.strerror}") from error
