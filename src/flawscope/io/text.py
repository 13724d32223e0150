"""Text files that people save."""

import codecs
import io
from pathlib import Path

from flawscope.core.errors import FlawscopeError

MAX_BYTES = 2**30


def read_text(path: Path, *, limit: int = MAX_BYTES) -> str:
    """UTF-8, with or without a byte order mark, or the UTF-16 that Windows calls Unicode."""
    try:
        if path.stat().st_size > limit:
            raise FlawscopeError(f"{path} is over the limit of {limit >> 20} MB")
        data = path.read_bytes()
        is_utf_16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return io.TextIOWrapper(io.BytesIO(data), "utf-16" if is_utf_16 else "utf-8-sig").read()
    except OSError as error:
        raise FlawscopeError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise FlawscopeError(
            f"{path} is not UTF-8 text; save it with the UTF-8 encoding (in Excel, as CSV UTF-8)"
        ) from error
