"""What a file says of its picture before any of it is decoded."""

from typing import NamedTuple

from flawscope.core.arrays import Array
from flawscope.core.errors import PictureError

MAX_PIXELS = 175_000_000
"""Just under the size at which Pillow refuses a picture by itself."""
TOO_LARGE = f"is too large: the limit is {MAX_PIXELS // 10**6} megapixels"
SEVERAL_PAGES = "holds several pages; save each page as a file of its own"


class Header(NamedTuple):
    """A picture as it is stored, before it is turned."""

    width: int
    height: int
    orientation: int = 1
    """As EXIF numbers it. A value that EXIF does not define leaves the picture as it is."""
    deep: bool = False
    """Whether it is stored in 16 bits or more, with nothing to say how many of them are used."""

    @property
    def upright_size(self) -> tuple[int, int]:
        """Width and height as a viewer shows them."""
        return (self.height, self.width) if self._on_its_side else (self.width, self.height)

    def upright(self, values: Array) -> Array:
        """Turn the decoded values as a viewer does."""
        if self._on_its_side:
            values = values.swapaxes(0, 1)
        rows = -1 if self.orientation in (3, 4, 7, 8) else 1
        columns = -1 if self.orientation in (2, 3, 6, 7) else 1
        return values[::rows, ::columns]

    @property
    def _on_its_side(self) -> bool:
        return self.orientation in (5, 6, 7, 8)


def check_size(width: int, height: int) -> None:
    """Refuse a picture that has too many pixels, or none."""
    if width * height > MAX_PIXELS:
        raise PictureError(TOO_LARGE)
    if width < 1 or height < 1:
        raise PictureError(f"is only {width}x{height} pixels")
