"""What a model keeps of its training pictures, so that it is never measured on them."""

import hashlib
from pathlib import Path

from flawscope.core.errors import FlawscopeError
from flawscope.core.patterns import original_name

_DIGEST_BYTES = 8
_NAMED_IN_AN_ERROR = 3


def digests_of(path: Path, pixel_digest: bytes, label: str = "") -> set[str]:
    """Give short digests that a picture shares with its exact copies and its Roboflow copies.

    Classes often number their pictures alike, so a name counts only with the same `label`.
    """
    digests = [pixel_digest]
    if name := original_name(path):
        digests.append(hashlib.sha256(ascii((label, name)).encode()).digest())
    return {digest[:_DIGEST_BYTES].hex() for digest in digests}


def all_were_seen(data: Path, names: list[str]) -> FlawscopeError:
    """The error for an evaluation that has nothing left to measure."""
    return FlawscopeError(
        f"the model was trained on all {len(names)} usable pictures in {data} or on copies of "
        f"them, such as {', '.join(names[:_NAMED_IN_AN_ERROR])}; evaluate it on other pictures"
    )
