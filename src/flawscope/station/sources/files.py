"""Reading picture files whole, as the log keeps them."""

from collections.abc import Collection
from pathlib import Path

from flawscope.core.errors import PictureError
from flawscope.core.pictures import Encoded

MOST_BYTES = 2**30


def read_files(paths: Collection[str]) -> list[Encoded]:
    """Read the pictures of one part or board, or raise `PictureError`."""
    try:
        if sum(Path(path).stat().st_size for path in paths) > MOST_BYTES:
            raise PictureError(f"{min(paths)} is over the limit of {MOST_BYTES >> 20} MB")
        return [Encoded(path, Path(path).read_bytes()) for path in paths]
    except OSError as error:  # on Windows, the camera may still hold it
        path = error.filename or min(paths)
        raise PictureError(f"{path} cannot be opened: {error.strerror}") from error
