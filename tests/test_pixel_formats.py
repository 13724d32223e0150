"""Pixel formats, against mosaics and packings that are made here bit by bit."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flawscope.core.errors import FlawscopeError, PictureError
from flawscope.station.sources.cameras.pixel_formats import PixelFormat

DEPTHS = ["8", "10", "12", "14", "16", "10p", "12p", "10Packed", "12Packed"]
MOSAICS = {"BayerRG": "RGGB", "BayerGR": "GRBG", "BayerGB": "GBRG", "BayerBG": "BGGR"}


def bits_of(depth):
    return int(depth.removesuffix("Packed").removesuffix("p"))


def pack(values, depth):
    bits, values = bits_of(depth), [int(value) for value in values.ravel()]
    if depth.endswith("Packed"):
        packed = b""
        for first, second in zip(values[::2], [*values[1::2], 0], strict=False):
            (high_1, low_1), (high_2, low_2) = (divmod(v, 2 ** (bits - 8)) for v in (first, second))
            packed += bytes([high_1, low_1 + 16 * low_2, high_2])
        return packed[: -1 if len(values) % 2 else None]
    stored = bits if depth.endswith("p") or bits == 8 else 16
    whole = sum(value << stored * place for place, value in enumerate(values))
    return whole.to_bytes(-(-stored * len(values) // 8), "little")


def read(name, depth, values, padding=0):
    rows = values if padding else [values]
    data = b"".join(pack(row, depth) + b"\xff" * padding for row in rows)
    height, width = values.shape[:2]
    return PixelFormat.named(name + depth).to_pixels(
        np.frombuffer(data, np.uint8), width, height, padding
    )


def in_bytes(values, depth):
    return np.round(values * 255 / (2 ** bits_of(depth) - 1))


@pytest.mark.parametrize("depth", DEPTHS)
@given(st.integers(1, 9), st.integers(1, 5), st.integers(0, 3), st.integers(0, 1000))
def test_grey_comes_back_at_any_size_and_padding(depth, width, height, padding, seed):
    values = np.random.default_rng(seed).integers(2 ** bits_of(depth), size=(height, width))
    pixels = read("Mono", depth, values, padding)
    assert pixels.dtype == np.uint8
    assert np.array_equal(pixels, in_bytes(values, depth))


@pytest.mark.parametrize("depth", ["10p", "12p", "10Packed", "12Packed"])
def test_unpacking_agrees_with_harvesters(depth):
    pfnc = pytest.importorskip("harvesters.util.pfnc")
    data = np.random.default_rng(0).integers(256, size=6000, dtype=np.uint8)
    values = pfnc.Dictionary.get_proxy(f"Mono{depth}").expand(data).astype(int)
    pixels = PixelFormat.named(f"Mono{depth}").to_pixels(data, len(values) // 2, 2)
    assert np.array_equal(pixels.ravel(), in_bytes(values, depth))


@pytest.mark.parametrize("name", ["RGB", "BGR", "RGBa", "BGRa"])
@pytest.mark.parametrize("depth", ["8", "10", "12p", "16"])
def test_colours_come_back_as_rgb(name, depth):
    rgba = np.random.default_rng(1).integers(2 ** bits_of(depth), size=(3, 5, 4))
    sent = rgba[..., ["RGBa".index(letter) for letter in name]]
    assert np.array_equal(read(name, depth, sent, padding=1), in_bytes(rgba[..., :3], depth))


@pytest.mark.parametrize("name", MOSAICS)
@pytest.mark.parametrize("depth", DEPTHS)
def test_a_mosaic_gives_its_colours(name, depth):
    y, x = np.mgrid[:6, :8]
    scene = np.dstack([200 + 2 * x, 100 + 4 * y, 20 + 2 * x + 2 * y])
    filters = np.array(["RGB".index(letter) for letter in MOSAICS[name]])[y % 2 * 2 + x % 2]
    mosaic = np.round(scene[y, x, filters] / 255 * (2 ** bits_of(depth) - 1))
    assert np.array_equal(read(name, depth, mosaic)[1:-1, 1:-1], scene[1:-1, 1:-1])


def test_old_colour_names_are_not_bit_packed():
    assert PixelFormat.named("BGRA8Packed") == PixelFormat.named("BGRa8")
    assert PixelFormat.named("RGB12Packed") == PixelFormat.named("RGB12")


@pytest.mark.parametrize("name", ["Mono8", "RGB8"])
def test_pixels_outlive_the_cameras_buffer(name):
    data = np.full(12, 7, np.uint8)
    pixels = PixelFormat.named(name).to_pixels(data, 2, 2)
    data[:] = 0
    assert (pixels == 7).all()
    assert pixels.flags.writeable


@pytest.mark.parametrize("name", ["YUV422_8", "Mono8s", "Mono14p", "RGB10p32", "RGB8_Planar", ""])
def test_other_formats_are_refused(name):
    with pytest.raises(FlawscopeError, match="set `pixel_format` to"):
        PixelFormat.named(name)


def test_bytes_that_do_not_fit_the_format_are_no_picture():
    with pytest.raises(PictureError, match="fewer bytes"):
        PixelFormat.named("Mono12p").to_pixels(np.zeros(11, np.uint8), 4, 2)
    with pytest.raises(PictureError, match="more than 10 bits"):
        read("Mono", "10", np.array([[5, 1024]]))
