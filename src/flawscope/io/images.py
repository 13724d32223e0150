"""The one image reader: files, bytes, arrays and PIL images become the same 8-bit pixels."""

import io
import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from flawscope.core.arrays import Array, Pixels
from flawscope.core.errors import IncompletePicture, PictureError
from flawscope.core.pictures import Encoded, Picture, Renamed, Source, name_of
from flawscope.core.settings import check_bit_depth

MAX_PIXELS = 175_000_000
"""Just under the size at which Pillow refuses a picture by itself."""
FORMATS = ("JPEG", "PNG", "BMP", "PPM", "GIF", "TIFF", "WEBP")
_WHITE_IS_ZERO = 0
_FORMAT_NAMES = "PNG, JPEG, BMP, TIFF, WebP, GIF or PGM"
_TOO_LARGE = f"is too large: the limit is {MAX_PIXELS // 10**6} megapixels"

warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def read_picture(source: Source, *, bit_depth: int | None = None) -> Picture:
    """Read `source`, or raise `PictureError` naming it and the cause.

    `bit_depth` is how many bits of a 16-bit picture the camera uses. Without it, values above
    4095 mean all 16, and a picture that has none is refused: it may be 12-bit, or merely dark.
    """
    if isinstance(source, Picture):
        return source
    check_bit_depth(bit_depth)
    name = name_of(source)
    values = _values(source, name)
    if values.ndim == 2:
        values = values[..., None]
    if values.ndim != 3 or not 1 <= values.shape[2] <= 4:
        raise PictureError(f"{name} has shape {values.shape}; give (H, W) or (H, W, 1, 3 or 4)")
    height, width, channels = values.shape
    _check_size(name, width, height)
    colour = _to_bytes(values[..., : 3 if channels > 2 else 1], name, bit_depth)
    visible = (0, 0, width, height)
    if channels in (2, 4) and values[..., -1].min() < values[..., -1].max():
        alpha = (values[..., -1] * np.float32(255 / values[..., -1].max())).round().astype(np.uint8)
        colour = (colour * alpha[..., None].astype(np.uint16) // 255).astype(np.uint8)
        x, y, w, h = cv2.boundingRect(alpha)
        visible = (x, y, x + w, y + h)
    pixels = np.ascontiguousarray(colour if channels > 2 else colour[..., 0])
    return Picture(name, pixels, visible, bit_depth)


def picture_size(path: Path) -> tuple[int, int]:
    """Width and height as a viewer shows them, from the header alone."""
    with _opened(path, str(path)) as image:
        # Pillow has already turned a TIFF's size.
        turned = image.format != "TIFF" and _orientation(image) > 4
        return image.size[::-1] if turned else image.size


def bit_depth_of(paths: Iterable[Path]) -> int | None:
    """The depth that a whole set of pictures shows: 12, 16, or None if it cannot be told."""
    bits = 0
    for path in paths:
        with suppress(PictureError):  # whoever reads the picture reports it
            bits = max(bits, used_bits(path))
        if bits > 12:
            return 16
    return 12 if bits > 10 else None


def used_bits(path: Path) -> int:
    """How many bits the brightest value of a file takes, from 8 to 16."""
    with _opened(path, str(path)) as image:
        if not (image.mode.startswith("I") or _is_deep_colour(image)):
            return 8
    brightest = int(np.atleast_3d(_values(path, str(path)))[..., :3].max())
    return min(max(brightest.bit_length(), 8), 16)


def is_colour(pixels: Pixels) -> bool:
    """Whether the channels differ by more than compression makes a grey picture's differ."""
    return pixels.ndim == 3 and bool(np.ptp(pixels[::4, ::4], axis=2).max() > 8)


def to_grey(pixels: Pixels) -> Pixels:
    """(H, W) from grey or RGB."""
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)


def to_rgb(pixels: Pixels) -> Pixels:
    """(H, W, 3) from grey or RGB."""
    return pixels if pixels.ndim == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)


def resize(pixels: Pixels, size: Sequence[int]) -> Pixels:
    """To this width and height, averaging where it shrinks."""
    shrinks = size[0] < pixels.shape[1] or size[1] < pixels.shape[0]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)


def shrink_to(pixels: Pixels, width: int, height: int) -> Pixels:
    """No larger than this, with the shape kept."""
    zoom = min(width / pixels.shape[1], height / pixels.shape[0], 1)
    return resize(pixels, [max(round(side * zoom), 1) for side in pixels.shape[1::-1]])


def _values(source: Source, name: str) -> Array:
    if isinstance(source, np.ndarray):
        return source
    if isinstance(source, Image.Image):
        with _explained(name):
            return _decode(source)
    if not isinstance(source, str | os.PathLike | bytes | Encoded | Renamed):
        raise PictureError(f"a {type(source).__name__} is no picture; give a path or an array")
    with _explained(name):
        data = source[1] if isinstance(source, Encoded | Renamed) else source
        file = data if isinstance(data, bytes) else Path(data)
    with _opened(file, name) as image:
        # A phone's JPEG may carry previews, which are not pages.
        if image.format != "MPO" and getattr(image, "n_frames", 1) > 1:
            raise PictureError(f"{name} holds several pages; save each page as a file of its own")
        _check_ending(file if isinstance(file, bytes) else file.read_bytes(), name)
        if not _is_deep_colour(image):
            return _decode(image)
        encoded = np.frombuffer(file if isinstance(file, bytes) else file.read_bytes(), np.uint8)
        deep = cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED)
        if deep is None:
            raise IncompletePicture(f"{name} is cut off or damaged")
        if deep.ndim == 3:
            deep[..., :3] = deep[..., 2::-1]
        # OpenCV has already turned a TIFF.
        return deep if image.format == "TIFF" else _upright(deep, _orientation(image))


@contextmanager
def _opened(file: Path | bytes, name: str) -> Iterator[Image.Image]:
    with _explained(name), io.BytesIO(file) if isinstance(file, bytes) else file.open("rb") as data:
        if not data.read(1):
            raise IncompletePicture(f"{name} is empty")
        with Image.open(data, formats=FORMATS) as image:
            _check_size(name, *image.size)
            yield image


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except PictureError:
        raise
    except MemoryError as error:
        raise PictureError(f"{name} is too large for this PC's free memory") from error
    except Image.DecompressionBombError as error:
        raise PictureError(f"{name} {_TOO_LARGE}") from error
    except UnidentifiedImageError as error:
        raise IncompletePicture(
            f"{name} is damaged, or not a picture in a format that is read; "
            f"save it as {_FORMAT_NAMES}"
        ) from error
    except Exception as error:  # Pillow's decoders raise many kinds of error on damaged files
        if isinstance(error, OSError) and error.strerror:
            raise PictureError(f"{name} cannot be opened: {error.strerror}") from error
        state = "cut off" if "truncated" in str(error).lower() else "damaged"
        raise IncompletePicture(f"{name} is {state}: {error}") from error


def _check_ending(data: bytes, name: str) -> None:
    if data.startswith(b"\x89PNG"):
        if b"IEND" not in data[:-4]:
            raise IncompletePicture(f"{name} is cut off")
    elif data.startswith(b"\xff\xd8"):
        if data.rfind(b"\xff\xd9") < data.find(b"\xff\xda"):
            raise IncompletePicture(f"{name} is cut off")
    elif not data[-max(len(data) // 4, 16_384) :].strip(b"\0"):
        raise IncompletePicture(f"{name} is only partly written")


def _check_size(name: str, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise PictureError(f"{name} {_TOO_LARGE}")
    if not width * height:
        raise PictureError(f"{name} is only {width}x{height} pixels")


def _is_deep_colour(image: Image.Image) -> bool:
    if image.mode not in ("RGB", "RGBA"):
        return False
    if image.format == "TIFF":
        return bool(np.max(image.getexif().get(ExifTags.Base.BitsPerSample, 8)) > 8)
    layout = str([tile.args for tile in getattr(image, "tile", [])])
    return image.format in ("PNG", "PPM") and (";16" in layout or "65535" in layout)


def _decode(image: Image.Image) -> Array:
    image.load()
    orientation = _orientation(image)
    if image.mode.startswith("I"):
        values = np.asarray(image)
        if image.getexif().get(ExifTags.Base.PhotometricInterpretation) == _WHITE_IS_ZERO:
            values = 0xFFFF - values  # Pillow does this only for 8 bits
        fits = 0 <= values.min() <= values.max() <= 0xFFFF
        return _upright(values.astype(np.uint16) if fits else values, orientation)
    if image.mode != "F":
        mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
        mode += "A" if image.has_transparency_data else ""
        image = image if image.mode == mode else image.convert(mode)
    return _upright(_as_array(image), orientation)


def _as_array(image: Image.Image) -> Array:
    """Band by band: all at once, Pillow would make two more copies of the whole picture."""
    width, height = image.size
    rows = max(2**18 // max(width, 1), 1)
    if height <= 2 * rows:
        return np.asarray(image)
    first = np.asarray(image.crop((0, 0, width, 1)))
    values = np.empty((height, *first.shape[1:]), first.dtype)
    for top in range(0, height, rows):
        values[top : top + rows] = image.crop((0, top, width, min(top + rows, height)))
    return values


def _orientation(image: Image.Image) -> int:
    # A PNG's own getexif decodes the whole picture.
    orientation = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
    return orientation if orientation in range(1, 9) else 1


def _upright(values: Array, orientation: int) -> Array:
    if orientation > 4:
        values = values.swapaxes(0, 1)
    rows = -1 if orientation in (3, 4, 7, 8) else 1
    columns = -1 if orientation in (2, 3, 6, 7) else 1
    return values[::rows, ::columns]


def _to_bytes(values: Array, name: str, bit_depth: int | None) -> Array:
    if values.dtype == np.uint8:
        return values
    if values.dtype.kind == "u" and values.itemsize == 2:
        brightest = int(values.max())
        if bit_depth is None and brightest <= 4095:
            raise PictureError(
                f"{name} is stored in 16 bits but no value is above {brightest}, so it may be a "
                "12-bit picture or a dark one; say which with `bit_depth` 12 or `bit_depth` 16"
            )
        top = 2 ** (bit_depth or 16) - 1
        if brightest > top:
            raise PictureError(f"{name} has values up to {brightest}, past `bit_depth` {bit_depth}")
        table = (np.arange(top + 1) * (255 / top)).round().astype(np.uint8)
        return table[values]
    if values.dtype.kind in "fb" and 0 <= values.min() <= values.max() <= 1:
        return (values * np.float32(255)).round().astype(np.uint8)
    raise PictureError(
        f"{name} holds {values.dtype} values from {values.min()} to {values.max()}; "
        "give uint8, uint16, or floats from 0 to 1"
    )
