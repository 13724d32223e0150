"""A file that is not whole is refused as incomplete, and a whole one is read however it ends."""

import re

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from picture_files import (
    bmp,
    by_pillow,
    chunk,
    partly_written,
    png_file,
    pnm,
    scene,
    tiff,
    with_tag,
)
from picture_layouts import GREY, LAYOUTS, RGB, deep

from flawscope import PictureError
from flawscope.core.errors import BlankPicture, IncompletePicture
from flawscope.io.images import read_picture

SCENE = scene(240, 200)
END = b"\xff\xd9"
JPEGS = {
    "baseline": by_pillow(SCENE, "JPEG", quality=90),
    "optimised": by_pillow(SCENE, "JPEG", quality=90, optimize=True),
    "progressive": by_pillow(SCENE, "JPEG", quality=90, progressive=True),
    "restarts": by_pillow(SCENE, "JPEG", quality=90, restart_marker_rows=1),
    "grey": by_pillow(SCENE, "JPEG", "L", quality=90),
    "cmyk": by_pillow(SCENE, "JPEG", "CMYK", quality=90),
}
UNCOMPRESSED = {
    "bmp": lambda pixels: bmp(pixels[..., ::-1], 24),
    "top-down bmp": lambda pixels: bmp(pixels[..., ::-1], 24, top_down=True),
    "ppm": lambda pixels: pnm(pixels, 255),
    "16-bit ppm": lambda pixels: pnm(deep(pixels), 65535),
    "tiff": tiff,
    "planar tiff": lambda pixels: tiff(np.moveaxis(pixels, 2, 0), planarconfig="separate"),
    "tiled tiff": lambda pixels: tiff(pixels, tile=(48, 48)),
}
LOSSLESS = UNCOMPRESSED | {
    "png": lambda pixels: by_pillow(pixels, "PNG"),
    "16-bit png": lambda pixels: png_file(deep(pixels), 2, 16),
    "plain ppm": lambda pixels: pnm(pixels, 255, plain=True),
    "lzw tiff": lambda pixels: tiff(pixels, compression="lzw"),
    "packbits tiff": lambda pixels: tiff(pixels, compression="packbits"),
    "webp": lambda pixels: by_pillow(pixels, "WEBP", lossless=True, method=0, quality=0),
}
TWO_VALUED = {"bmps/palette-1", "bmps/two-colours-in-8", "pnms/bits", "tiffs/1"}


def pixels_of(data):
    return read_picture(data).pixels


def assert_incomplete(data, cause="cut off|partly written"):
    with pytest.raises(IncompletePicture, match=cause):
        read_picture(data)


@pytest.mark.parametrize("name", JPEGS)
@pytest.mark.parametrize("share", [0.25, 0.6, 0.95])
def test_a_jpeg_that_decodes_but_is_not_whole(name, share):
    data = JPEGS[name]
    at = int(share * len(data))
    assert_incomplete(data[:at] + END)
    assert_incomplete(data[:at] + END + bytes(999))
    assert_incomplete(partly_written(data, at))
    assert_incomplete(partly_written(data, at)[:-2] + END)
    assert_incomplete(data[:at] + bytes(256) + data[at + 256 :])


def test_a_progressive_jpeg_closed_between_its_scans():
    data = JPEGS["progressive"]
    scans = [found.start() for found in re.finditer(b"\xff\xda", data)]
    assert len(scans) == 10
    for start in scans:
        assert_incomplete(data[:start] + END, "cut off")


def test_the_end_of_a_thumbnail_is_not_the_end_of_the_jpeg():
    data = by_pillow(SCENE, "JPEG", comment=by_pillow(RGB[:8, :8], "JPEG"))
    assert pixels_of(data).shape == SCENE.shape
    assert_incomplete(data[:-500], "cut off")


UNTIDY = {
    "trailer": lambda data: data + b"camera 7\xff\xd8\xff\xda" * 99,
    "zeros after": lambda data: data + bytes(50_000),
    "zeros before the end": lambda data: data[:-2] + bytes(999) + END,
    "fill before the end": lambda data: data[:-2] + b"\xff" * 99 + END,
    "stray bytes before the end": lambda data: data[:-2] + b"twelve bytes" + END,
    "stray bytes in the header": lambda data: data.replace(b"\xff\xdb", b"xx\xff\xdb", 1),
    "another JFIF": lambda data: data.replace(b"JFIF\0\1", b"JFIF\0\2"),
}


@pytest.mark.parametrize("name", JPEGS)
@pytest.mark.parametrize("habit", UNTIDY)
def test_a_whole_jpeg_from_an_untidy_camera(name, habit):
    data = JPEGS[name]
    assert np.array_equal(pixels_of(UNTIDY[habit](data)), pixels_of(data))
    assert_incomplete(UNTIDY[habit](data[: len(data) * 9 // 10] + END))


def test_a_webcam_that_pads_before_each_restart():
    data = JPEGS["restarts"]
    header, scan = data.split(b"\xff\xda")
    padded = header + b"\xff\xda" + re.sub(rb"(?=\xff[\xd0-\xd7])", b"\1" * 9, scan)
    assert np.array_equal(pixels_of(padded), pixels_of(data))
    assert_incomplete(padded[:-300] + END)


def test_a_png_that_is_damaged_or_short_of_rows():
    whole = png_file(GREY, 0, 8, before=chunk(b"tRNS", b"\0\x63"))
    assert_incomplete(whole.replace(b"tRNS\0\x63", b"tRNS\0\x64"), "checksum")
    assert_incomplete(whole[:-14] + bytes([whole[-14] ^ 1]) + whole[-13:], "damaged")
    assert_incomplete(whole[:-2])
    assert_incomplete(png_file(GREY[:20], 0, 8, height=80))


def test_a_tiff_that_lacks_a_strip_or_a_page():
    data = tiff(SCENE, rowsperstrip=20)
    size, first = 20 * 240 * 3, len(data) - SCENE.size
    assert_incomplete(with_tag(data, "StripByteCounts", (size,) * 9 + (0,)), "missing")
    assert_incomplete(data[: first + size] + bytes(size) + data[first + 2 * size :], "all zeros")
    assert_incomplete(partly_written(data, len(data) - size), "all zeros")
    assert_incomplete(tiff(RGB, RGB)[: len(tiff(RGB))], "page is missing")


@pytest.mark.parametrize("name", UNCOMPRESSED)
def test_a_file_given_its_size_and_partly_written(name):
    data = UNCOMPRESSED[name](SCENE)
    for share in (0, 0.001, 0.1, 0.25, 0.5, 0.75, 0.87):
        assert_incomplete(partly_written(data, int(share * len(data))), "written")


@pytest.mark.parametrize("name", ["bmp", "ppm", "tiff"])
def test_a_file_written_row_by_row(name):
    data = UNCOMPRESSED[name](SCENE)
    for rows_missing in (50, 100, 199):
        assert_incomplete(partly_written(data, len(data) - rows_missing * 720), "save it as PNG")
    assert_incomplete(partly_written(data, len(data) - 5 * 720 - 1))
    assert_incomplete(partly_written(data, len(data) - 300))
    assert_incomplete(data[:40_960] + bytes(4096) + data[45_056:])
    with pytest.raises(BlankPicture):
        read_picture(partly_written(data, len(data) - SCENE.size))


def masked(draw):
    mask = np.zeros(SCENE.shape[:2], np.uint8)
    draw(mask)
    return SCENE * mask[..., None]


def outline(*corners):
    return masked(lambda mask: cv2.fillPoly(mask, [np.array(corners)], 1))


TRULY_BLACK = {
    "band above": outline((0, 45), (239, 45), (239, 199), (0, 199)),
    "band below": outline((0, 0), (239, 0), (239, 154), (0, 154)),
    "letterbox": outline((0, 60), (239, 60), (239, 139), (0, 139)),
    "plate": outline((30, 10), (150, 10), (150, 70), (30, 70)),
    "plate askew": outline((30, 61), (200, 60), (200, 130), (30, 131)),
    "wedge": outline((0, 0), (239, 0), (0, 90)),
    "disc": masked(lambda mask: cv2.circle(mask, (100, 70), 50, 1, -1)),
    "disc at the edge": masked(lambda mask: cv2.circle(mask, (120, 10), 70, 1, -1)),
    "drawn mask": (outline((0, 0), (99, 0), (99, 30), (0, 30)) > 0).astype(np.uint8) * 255,
}


@pytest.mark.parametrize("name", TRULY_BLACK)
def test_what_is_truly_black_is_read(name):
    pixels = TRULY_BLACK[name]
    for write in LOSSLESS.values():
        assert np.array_equal(pixels_of(write(pixels)), pixels)
    for options in ({}, {"optimize": True}, {"progressive": True}):
        compressed = pixels_of(by_pillow(pixels, "JPEG", quality=95, **options))
        assert np.abs(compressed.astype(int) - pixels).mean() < 5


def test_a_part_on_black_that_is_partly_written():
    data = pnm(TRULY_BLACK["plate"], 255)
    assert_incomplete(partly_written(data, len(data) - 160 * 720 - 400))


def read_or_none(data):
    try:
        return pixels_of(data)
    except PictureError:
        return None


def share_changed(name, data):
    """None if it is refused."""
    pixels = read_or_none(data)
    return None if pixels is None else np.mean(pixels != pixels_of(LAYOUTS[name].data))


layouts = st.sampled_from(sorted(LAYOUTS))
thousandths = st.integers(0, 999)


@settings(max_examples=400)
@given(layouts, thousandths, st.sampled_from([b"", END]))
def test_a_cut_file_gives_the_same_pixels_or_an_error(name, kept, ending):
    data = LAYOUTS[name].data
    cut = data[: len(data) * kept // 1000]
    assert share_changed(name, cut + ending * name.startswith("jpeg")) in (None, 0)


@settings(max_examples=200)
@given(layouts, st.binary(max_size=99), st.integers(0, 9999))
def test_a_padded_file_gives_the_same_pixels_or_an_error(name, trailer, zeros):
    assert share_changed(name, LAYOUTS[name].data + bytes(zeros)) == 0
    assert share_changed(name, LAYOUTS[name].data + trailer) in (None, 0)


@settings(max_examples=400)
@given(st.sampled_from(sorted(LAYOUTS.keys() - TWO_VALUED)), st.integers(50, 950))
def test_a_file_filled_with_zeros_gives_an_error_unless_that_is_a_picture_too(name, kept):
    """Zeros that begin with a row make a whole picture with a black band."""
    data = LAYOUTS[name].data
    pixels = read_or_none(partly_written(data, len(data) * kept // 1000))
    if pixels is not None:
        changed = (pixels != pixels_of(data)).reshape(*GREY.shape, -1).any(axis=2).mean(axis=1)
        assert np.all((changed < 0.05) | (changed > 0.9))
        assert changed.mean() < 0.25


@settings(max_examples=60)
@given(
    st.lists(st.sampled_from(sorted(LOSSLESS)), min_size=1, max_size=4),
    st.integers(1, 70),
    st.integers(1, 70),
    st.integers(0, 99),
)
def test_encoding_again_changes_nothing(names, width, height, seed):
    pixels = first = scene(width, height, seed)
    for name in names:
        pixels = pixels_of(LOSSLESS[name](pixels))
    assert np.array_equal(pixels, first)
