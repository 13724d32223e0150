"""Every layout that the formats allow is read as a viewer shows it, or refused with the cause."""

import struct

import numpy as np
import pytest
from picture_files import bmp, by_pillow, chunk, png_file, pnm, tiff, with_tag
from picture_layouts import BGR, GREY, LAYOUTS, RGB, deep, scaled
from PIL import Image

from flawscope import PictureError
from flawscope.core.errors import IncompletePicture
from flawscope.io.folders import find_pictures
from flawscope.io.images import bit_depth_of, picture_size, read_picture

UPSIDE_DOWN = Image.fromarray(RGB[::-1])


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_layout_is_read_as_a_viewer_shows_it(name):
    data, shown, error = LAYOUTS[name]
    pixels = read_picture(data).pixels
    assert (pixels.shape, pixels.dtype) == (shown.shape, np.uint8)
    assert np.abs(pixels.astype(float) - shown).mean() <= error
    assert picture_size(data) == shown.shape[1::-1]


def jpeg_with_frame(marker, bits):
    data = by_pillow(GREY, "JPEG")
    return data.replace(b"\xff\xc0\0\x0b\x08", bytes([0xFF, marker, 0, 11, bits]))


def with_second_frame(kind):
    return by_pillow(RGB, kind, save_all=True, append_images=[UPSIDE_DOWN])


REFUSED = {
    "12-bit JPEG": (jpeg_with_frame(0xC1, 12), "12 bits"),
    "arithmetic JPEG": (jpeg_with_frame(0xC9, 8), "arithmetic"),
    "lossless JPEG": (jpeg_with_frame(0xC3, 8), "lossless"),
    "APNG": (with_second_frame("PNG"), "several pages"),
    "animated WebP": (with_second_frame("WEBP"), "several pages"),
    "animated GIF": (with_second_frame("GIF"), "several pages"),
    "AVI": (b"RIFF\0\1\0\0AVI LIST" + bytes(99), "sound or video"),
    "PNG in a BMP": (bmp(BGR, 24)[:30] + b"\5" + bmp(BGR, 24)[31:], "compression 5"),
    "short palette": (bmp(GREY, 8, palette=[(1, 2, 3)] * 9), "palette lacks"),
    "two PGMs": (pnm(GREY, 255) * 2, "several pages"),
    "two plain PGMs": (pnm(GREY, 255, plain=True) * 2, "several pages"),
    "past the maximum": (pnm(GREY, 100), "past its maximum of 100"),
    "16 bits said to be 8": (b"P5 94 80 255\n" + deep(GREY).tobytes(), "more data"),
    "PGM written as text": (pnm(GREY // 64 + 9, 255).replace(b"\n", b"\r\n"), "as text"),
    "PAM": (b"P7\nWIDTH 1\nHEIGHT 1\nDEPTH 1\nMAXVAL 255\nENDHDR\nx", "format that is read"),
    "Bayer TIFF": (tiff(GREY, photometric="cfa"), "raw sensor data"),
    "two pages": (tiff(RGB, RGB), "several pages"),
    "a small second page": (tiff(RGB, RGB[:20, :24]), "several pages"),
    "pages after a thumbnail": (tiff((RGB[::4, ::4], {"subfiletype": 1}), RGB, RGB), "pages"),
    "a volume": (
        tiff(np.stack([GREY] * 5), photometric="minisblack", volumetric=True, tile=(16, 16)),
        "several pages",
    ),
    "five bands": (
        tiff(np.dstack([GREY] * 5), photometric="minisblack", planarconfig="contig"),
        "5 channels",
    ),
    "negative values": (tiff(GREY.astype(np.int16) - 128), "int16 values from -"),
    "signed bytes": (tiff(GREY.view(np.int8)), "signed bytes"),
    "32 full bits": (tiff(GREY.astype(np.uint32) << 24), "uint32 values"),
    "floats to 255": (tiff(GREY.astype(np.float32)), "floats from 0 to 1"),
    "16-bit Lab": (tiff(deep(RGB), photometric="cielab"), "CIELAB of 16 bits"),
    "subsampled YCbCr": (
        with_tag(tiff(RGB, photometric="ycbcr"), "YCbCrSubSampling", (2, 2)),
        "subsampled",
    ),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_layout_that_is_not_read_names_the_cause_and_is_not_waited_for(name):
    data, cause = REFUSED[name]
    with pytest.raises(PictureError, match=cause) as refused:
        read_picture(data)
    assert not isinstance(refused.value, IncompletePicture)


@pytest.mark.parametrize(
    "data",
    [
        bmp(BGR, 24)[:18] + struct.pack("<ii", 100_000, -100_000) + bmp(BGR, 24)[26:],
        b"P5 100000 100000 255\n",
        with_tag(with_tag(tiff(GREY), "ImageWidth", 100_000), "ImageLength", 100_000),
        by_pillow(GREY, "JPEG").replace(b"\x08\0\x50\0\x5e", b"\x08\xfd\xe8\xfd\xe8"),
    ],
    ids=["bmp", "pgm", "tiff", "jpeg"],
)
def test_a_header_that_claims_too_much(data):
    with pytest.raises(PictureError, match="175 megapixels"):
        read_picture(data)


@pytest.mark.parametrize("bit_depth", [None, 12, 16])
def test_a_depth_that_the_file_states_needs_no_setting(tmp_path, bit_depth):
    dark = scaled(GREY // 8, 4095)
    for name, data in (("a.pgm", pnm(dark, 4095)), ("a.tif", tiff(dark, bitspersample=12))):
        (tmp_path / name).write_bytes(data)
        assert np.array_equal(read_picture(data, bit_depth=bit_depth).pixels, GREY // 8)
        assert bit_depth_of([tmp_path / name]) is None


def test_a_png_is_turned_by_exif_that_follows_its_pixels():
    exif = Image.Exif()
    exif[0x0112] = 6
    data = png_file(deep(RGB), 2, 16, after=chunk(b"eXIf", exif.tobytes()[6:]))
    assert np.array_equal(read_picture(data).pixels, np.rot90(RGB, -1))
    assert picture_size(data) == (80, 94)


def test_a_dib_is_found_and_read(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "a.DIB")
    [path] = find_pictures([tmp_path])
    assert np.array_equal(read_picture(path).pixels, RGB)
