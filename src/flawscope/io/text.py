"""Text files that people save."""

import codecs
import io
import re
from pathlib import Path

from flawscope.core.errors import FlawscopeError

MAX_BYTES = 2**30
_XML_ENCODING = re.compile(rb"""<\?xml[^>]{0,40}encoding=["']([\w-]+)""")


def read_text(path: Path, *, limit: int = MAX_BYTES) -> str:
    """UTF-8, with or without a byte order mark, or the UTF-16 that Windows calls Unicode.

    An XML file may also declare another encoding.
    """
    try:
        if path.stat().st_size > limit:
            raise FlawscopeError(f"{path} is over the limit of {limit >> 20} MB")
        data = path.read_bytes()
        text = io.TextIOWrapper(io.BytesIO(data), _encoding_of(data)).read()
    except OSError as error:
        raise FlawscopeError(f"cannot read {path}: {error.strerror}") from error
    except (UnicodeError, LookupError) as error:
        raise FlawscopeError(
            f"{path} is not UTF-8 text; save it with the UTF-8 encoding (in Excel, as CSV UTF-8)"
        ) from error
    if "\0" in text:
        raise FlawscopeError(f"{path} holds zero bytes, so it is damaged or is not UTF-8 text")
    return text


def _encoding_of(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    declared = _XML_ENCODING.match(data)
    # Editors change a file's encoding and leave its declaration, so valid UTF-8 is believed first.
    if declared and data.decode(errors="ignore").encode() != data:
        return declared[1].decode()
    return "utf-8-sig"
