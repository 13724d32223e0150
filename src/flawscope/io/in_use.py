"""Replacing and deleting files that something else may have open.

Windows refuses both while anyone has the file open, even only to read it: another thread or
station, a virus scanner, the search index. Those let go within a moment, so it is tried again.
"""

import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from flawscope.core.errors import FlawscopeError

PATIENCE_S = 1.0
"""No longer, as a line waits while its model's file is replaced."""
ADVICE = "Is it open in another program?"

_PAUSE_S = 0.02


def patiently[T](action: Callable[[], T]) -> T:
    """Do something to a file, again and again for a moment if that is refused."""
    deadline = time.monotonic() + PATIENCE_S
    while time.monotonic() < deadline:
        with suppress(PermissionError):
            return action()
        time.sleep(_PAUSE_S)
    return action()


def delete(path: Path) -> None:
    """Delete a file, or a folder with all that is in it, if it is there."""
    try:
        patiently(lambda: _delete(path))
    except OSError as error:
        raise FlawscopeError(
            f"cannot delete {error.filename or path} ({error.strerror or error}). {ADVICE}"
        ) from error


def _delete(path: Path) -> None:
    with suppress(FileNotFoundError):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
