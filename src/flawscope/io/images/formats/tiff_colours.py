"""What the samples of a TIFF page mean."""

import cv2
import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffPage

from flawscope.core.arrays import Array
from flawscope.core.errors import PictureError
from flawscope.io.images.depth import in_16_bits, scale_to_bytes

_CHANNELS: dict[int, int] = {
    PHOTOMETRIC.MINISWHITE: 1,
    PHOTOMETRIC.MINISBLACK: 1,
    PHOTOMETRIC.PALETTE: 1,
    PHOTOMETRIC.RGB: 3,
    PHOTOMETRIC.YCBCR: 3,
    PHOTOMETRIC.CIELAB: 3,
    PHOTOMETRIC.SEPARATED: 4,
}
_MOST_SAMPLES = 8
_INK_SET_TAG, _CMYK = 332, 1
_YCBCR_RANGE_TAG, _FULL_RANGE = 532, (0, 255, 128, 255, 128, 255)


def check_layout(page: TiffPage) -> None:
    """Refuse samples that `as_shown` has no meaning for."""
    kind, bits = page.photometric, page.bitspersample
    if kind in (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW):
        raise PictureError("holds raw sensor data; have the camera save it in colour or in grey")
    if kind not in _CHANNELS or page.tags.valueof(_INK_SET_TAG, _CMYK) != _CMYK:
        raise _not_read(f"colours of kind {getattr(kind, 'name', kind)}")
    is_grey = _CHANNELS[kind] == 1
    unexplained = page.samplesperpixel - _CHANNELS[kind] - len(page.extrasamples)
    if unexplained not in (0, 1) or page.samplesperpixel > (2 if is_grey else _MOST_SAMPLES):
        raise _not_read(f"{page.samplesperpixel} channels")
    if page.dtype is None or page.dtype.kind == "c" or not isinstance(bits, int):
        raise _not_read(f"samples of {bits} bits")
    if page.dtype.kind == "i" and bits == 8:
        raise _not_read("signed bytes")
    if kind in (PHOTOMETRIC.YCBCR, PHOTOMETRIC.CIELAB) and bits != 8:
        raise _not_read(f"{PHOTOMETRIC(kind).name} of {bits} bits")
    if kind == PHOTOMETRIC.YCBCR and not _decodes_to_rgb(page) and page.subsampling != (1, 1):
        raise _not_read("subsampled YCbCr")


def as_shown(samples: Array, page: TiffPage) -> Array:
    """Grey or RGB from (H, W, samples), with any alpha last and not multiplied in."""
    channels = _CHANNELS[page.photometric]
    if page.photometric == PHOTOMETRIC.PALETTE:
        colour = _palette(page)[samples[..., 0].astype(np.uint16)]
        samples, channels = np.dstack([colour, _in_usual_depth(samples, page)[..., 1:]]), 3
    else:
        samples = _in_usual_depth(samples, page)
    colour, extras = samples[..., :channels], samples[..., channels:]
    # Some writers leave out the tag that says what a fourth channel is.
    meanings = page.extrasamples or (EXTRASAMPLE.UNASSALPHA,) * extras.shape[2]
    alphas = [i for i, meaning in enumerate(meanings) if meaning != EXTRASAMPLE.UNSPECIFIED]
    if not alphas:
        return _as_light(colour, page)
    alpha = extras[..., alphas[0], None]
    if meanings[alphas[0]] == EXTRASAMPLE.ASSOCALPHA and alpha.any():
        colour = _unmultiplied(colour, alpha)
    return np.dstack([_as_light(colour, page), alpha])


def _not_read(what: str) -> PictureError:
    return PictureError(f"is a TIFF with {what}, which is not read; save it as RGB or grey")


def _decodes_to_rgb(page: TiffPage) -> bool:
    return page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG) and page.planarconfig == 1


def _in_usual_depth(samples: Array, page: TiffPage) -> Array:
    if samples.dtype.kind == "f" or page.bitspersample == 8:
        return samples
    if page.bitspersample < 16:
        whole = samples.view(np.uint8) if samples.dtype == bool else samples
        return scale_to_bytes(whole, 2**page.bitspersample - 1)
    return samples if samples.dtype == np.uint16 else in_16_bits(samples)


def _palette(page: TiffPage) -> Array:
    if page.colormap is None:
        raise PictureError("is damaged: its palette is missing")
    palette = page.colormap.T
    # The entries are of 16 bits, but some writers fill only 8.
    return (palette >> 8 if palette.max() > 255 else palette).astype(np.uint8)


def _white(values: Array) -> int:
    return 1 if values.dtype.kind == "f" else int(np.iinfo(values.dtype).max)


def _unmultiplied(colour: Array, alpha: Array) -> Array:
    white = _white(colour)
    plain = colour * (np.float32(white) / np.where(alpha > 0, alpha, white))
    return np.minimum(plain if white == 1 else plain.round(), white).astype(colour.dtype)


def _as_light(colour: Array, page: TiffPage) -> Array:
    white = _white(colour)
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        return white - colour
    if page.photometric == PHOTOMETRIC.SEPARATED:
        paper = white - colour
        rgb = paper[..., :3] * (paper[..., 3:] / np.float32(white))
        return (rgb if white == 1 else rgb.round()).astype(colour.dtype)
    if page.photometric == PHOTOMETRIC.CIELAB:
        # TIFF's a and b are signed, and OpenCV's count from 128.
        return cv2.cvtColor(colour ^ np.array([0, 128, 128], np.uint8), cv2.COLOR_Lab2RGB)
    if page.photometric == PHOTOMETRIC.YCBCR and not _decodes_to_rgb(page):
        _check_full_range(page)
        return cv2.cvtColor(colour[..., [0, 2, 1]], cv2.COLOR_YCrCb2RGB)
    return colour


def _check_full_range(page: TiffPage) -> None:
    fractions = page.tags.valueof(_YCBCR_RANGE_TAG)
    if fractions and not np.array_equal(fractions[::2], np.multiply(fractions[1::2], _FULL_RANGE)):
        raise _not_read("YCbCr in the range of video")
