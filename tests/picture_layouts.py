"""Whole files in every layout that is read, each with the pixels that a viewer shows."""

from typing import NamedTuple

import cv2
import numpy as np
from picture_files import bmp, by_pillow, chunk, png_file, pnm, run_lengths, scene, tiff
from PIL import Image

RGB = scene(94, 80)
GREY = RGB[..., 1].copy()
BGR = RGB[..., ::-1]
PLANES = np.moveaxis(RGB, 2, 0)
ALPHA = np.broadcast_to(np.linspace(0, 255, 94).astype(np.uint8), GREY.shape)
PALETTE = np.random.default_rng(1).integers(1, 256, (256, 3), np.uint8)
INKS = np.dstack([255 - RGB, GREY // 4])
INKED = (RGB * (1 - INKS[..., 3:] / 255)).round()
KEY = int(GREY[0, 0])


class Layout(NamedTuple):
    data: bytes
    shown: np.ndarray
    error: float = 0
    """How far the pixels may be off, on average."""


def scaled(pixels, white):
    return (pixels * (white / 255)).round().astype(np.uint16 if white > 255 else np.uint8)


def deep(pixels):
    return scaled(pixels, 65535)


def posterised(pixels, white):
    return (scaled(pixels, white) * (255 / white)).round()


def faded(pixels):
    return (pixels.T * (ALPHA.T / 255)).T


def with_alpha(pixels):
    return np.dstack([pixels, ALPHA])


def jpegs():
    def jpeg(pixels=RGB, mode=None, **options):
        return by_pillow(pixels, "JPEG", mode, quality=95, **options)

    def sampled(factor):
        return bytes(cv2.imencode(".jpg", BGR, [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, factor])[1])

    preview = [Image.fromarray(RGB[::4, ::4])]
    yield "baseline", Layout(jpeg(), RGB, 5)
    yield "grey", Layout(jpeg(GREY), GREY, 2)
    yield "optimised", Layout(jpeg(optimize=True), RGB, 5)
    yield "progressive", Layout(jpeg(progressive=True), RGB, 5)
    yield "restarts", Layout(jpeg(restart_marker_rows=1), RGB, 5)
    yield "rgb", Layout(jpeg(keep_rgb=True), RGB, 2)
    yield "cmyk", Layout(jpeg(mode="CMYK"), RGB, 2)
    yield "411", Layout(sampled(0x411111), RGB, 5)
    yield "440", Layout(sampled(0x121111), RGB, 5)
    yield "mpo", Layout(by_pillow(RGB, "MPO", save_all=True, append_images=preview), RGB, 5)


def pngs():
    for bits, values in ((8, np.asarray), (16, deep)):
        for lace in (False, True):
            name, options = f"{bits}{'-interlaced' * lace}", {"interlaced": lace}
            yield f"grey-{name}", Layout(png_file(values(GREY), 0, bits, **options), GREY)
            yield f"rgb-{name}", Layout(png_file(values(RGB), 2, bits, **options), RGB)
        for kind, pixels in ((4, GREY), (6, RGB)):
            data = png_file(values(with_alpha(pixels)), kind, bits)
            yield f"alpha-{kind}-{bits}", Layout(data, faded(pixels), 1)
        key = chunk(b"tRNS", (KEY * (2**bits - 1) // 255).to_bytes(2))
        data = png_file(values(GREY), 0, bits, before=key)
        yield f"grey-key-{bits}", Layout(data, GREY * (GREY != KEY))
        key = chunk(b"tRNS", values(RGB)[0, 0].astype(">u2").tobytes())
        shown = RGB * np.any(RGB[0, 0] != RGB, axis=2, keepdims=True)
        yield f"rgb-key-{bits}", Layout(png_file(values(RGB), 2, bits, before=key), shown)
    for bits in (1, 2, 4):
        white = 2**bits - 1
        levels, shown = scaled(GREY, white), posterised(GREY, white)
        yield f"grey-{bits}", Layout(png_file(levels, 0, bits), shown)
        data = png_file(levels, 0, bits, before=chunk(b"tRNS", b"\0\1"))
        yield f"grey-key-{bits}", Layout(data, shown * (levels != 1))
        colours = chunk(b"PLTE", PALETTE[: white + 1].tobytes()) + chunk(b"tRNS", b"\0")
        data = png_file(levels, 3, bits, before=colours)
        yield f"palette-{bits}", Layout(data, PALETTE[levels] * (levels > 0)[..., None])
    yield "sbit", Layout(png_file(deep(GREY), 0, 16, before=chunk(b"sBIT", b"\x0c")), GREY)
    yield "odd-profile", Layout(png_file(RGB, 2, 8, before=chunk(b"iCCP", b"a\0\0junk")), RGB)


def bmps():
    red, green, blue = np.moveaxis(RGB.astype(np.uint32), 2, 0)
    yield "24", Layout(bmp(BGR, 24), RGB)
    yield "top-down", Layout(bmp(BGR, 24, top_down=True), RGB)
    yield "dib", Layout(bmp(BGR, 24)[14:], RGB)
    yield "os2", Layout(bmp(GREY, 8, header=12, palette=PALETTE), PALETTE[GREY])
    yield "v5", Layout(bmp(BGR, 24, header=124), RGB)
    yield "grey", Layout(by_pillow(GREY, "BMP"), GREY)
    yield "two-colours-in-8", Layout(by_two_colours(), (GREY > 128) * 255)
    yield "spare-byte", Layout(bmp(with_alpha(BGR), 32), RGB)
    masks = (0xFF0000, 0xFF00, 0xFF, 0xFF000000)
    yield "alpha", Layout(bmp(with_alpha(BGR), 32, header=108, masks=masks), faded(RGB), 1)
    unused = bmp(np.dstack([BGR, 0 * GREY]), 32, header=124, masks=masks)
    yield "unused-alpha", Layout(unused, RGB)
    yield (
        "rgbx",
        Layout(bmp(red | green << 8 | blue << 16, 32, masks=(255, 255 << 8, 255 << 16)), RGB),
    )
    tens = (red << 22 | green << 12 | blue << 2, 32)
    yield "10-10-10", Layout(bmp(*tens, masks=(1023 << 20, 1023 << 10, 1023)), RGB, 1)
    yield "555", Layout(bmp(red >> 3 << 10 | green >> 3 << 5 | blue >> 3, 16), RGB, 3)
    words = red >> 3 << 11 | green >> 2 << 5 | blue >> 3
    yield "565", Layout(bmp(words, 16, masks=(0xF800, 0x7E0, 0x1F)), RGB, 3)
    yield "565-dib", Layout(bmp(words, 16, masks=(0xF800, 0x7E0, 0x1F))[14:], RGB, 3)
    for bits in (1, 4, 8):
        levels, palette = scaled(GREY, 2**bits - 1), PALETTE[: 2**bits]
        yield f"palette-{bits}", Layout(bmp(levels, bits, palette=palette), PALETTE[levels])
        if bits > 1:
            data = bmp(levels, bits, palette=palette, runs=run_lengths(levels, bits))
            yield f"runs-{bits}", Layout(data, PALETTE[levels])


def by_two_colours():
    return bmp((GREY > 128).astype(np.uint8), 8, palette=[(0, 0, 0), (255, 255, 255)])


def pnms():
    for name, pixels in (("grey", GREY), ("rgb", RGB)):
        for white in (100, 255, 1023, 4095, 65535):
            shown = posterised(pixels, white)
            yield f"{name}-{white}", Layout(pnm(scaled(pixels, white), white), shown)
        yield f"{name}-plain", Layout(pnm(scaled(pixels, 4095), 4095, plain=True), pixels)
    yield "dark-4095", Layout(pnm(scaled(GREY // 16, 4095), 4095), GREY // 16)
    yield "comments", Layout(pnm(GREY, 255, gap=b" # 7 8\r\n#\n\t"), GREY)
    yield "windows", Layout(pnm(RGB, 255).replace(b"255\n", b"255\r\n", 1), RGB)
    yield "begins-with-space", Layout(pnm(GREY // 128 + 9, 255), GREY // 128 + 9)
    yield "bits", Layout(by_pillow(GREY > 128, "PPM"), (GREY > 128) * 255)
    digits = b"".join(b"%d" % ink for ink in (GREY <= 128).flat)
    yield "bits-plain", Layout(b"P1 94 80\n" + digits, (GREY > 128) * 255)
    yield "floats", Layout(by_pillow(GREY / np.float32(255), "PPM"), GREY)


def tiffs():
    for compression in (None, "lzw", "zlib", "packbits"):
        for bits, values in ((8, np.asarray), (16, deep)):
            name, options = f"{compression}-{bits}", {"compression": compression}
            yield f"strips-{name}", Layout(tiff(values(RGB), rowsperstrip=16, **options), RGB)
            yield f"tiles-{name}", Layout(tiff(values(RGB), tile=(32, 32), **options), RGB)
            data = tiff(values(PLANES), planarconfig="separate", **options)
            yield f"planar-{name}", Layout(data, RGB)
    for bits, values in ((8, np.asarray), (16, deep), (32, lambda v: v / np.float32(255))):
        multiplied = np.dstack([values(faded(RGB)).astype(values(RGB).dtype), values(ALPHA)])
        data = tiff(multiplied, extrasamples=["assocalpha"])
        yield f"premultiplied-{bits}", Layout(data, faded(RGB), 1.1)
        data = tiff(values(with_alpha(RGB)), extrasamples=["unassalpha"])
        yield f"alpha-{bits}", Layout(data, faded(RGB), 1)
        data = tiff(values(with_alpha(RGB)), extrasamples=["unspecified"])
        yield f"spare-{bits}", Layout(data, RGB)
        data = tiff(values(with_alpha(GREY)), photometric="minisblack", extrasamples=["unassalpha"])
        yield f"grey-alpha-{bits}", Layout(data, faded(GREY), 1)
        data = tiff(values(255 - GREY), photometric="miniswhite")
        yield f"white-is-zero-{bits}", Layout(data, GREY)
        yield f"cmyk-{bits}", Layout(tiff(values(INKS), photometric="separated"), INKED, 0.1)
    half = deep(np.dstack([RGB, np.full_like(GREY, 255)])) // 2
    yield "premultiplied-evenly", Layout(tiff(half, extrasamples=["assocalpha"]), RGB)
    yield "1", Layout(by_pillow(GREY > 128, "TIFF"), (GREY > 128) * 255)
    yield "fax", Layout(by_pillow(GREY > 128, "TIFF", compression="group4"), (GREY > 128) * 255)
    for bits in (2, 4, 12):
        white = 2**bits - 1
        data = tiff(scaled(GREY, white), bitspersample=bits)
        yield f"{bits}", Layout(data, posterised(GREY, white))
    yield "big-endian", Layout(tiff(deep(RGB), byteorder=">"), RGB)
    yield "big", Layout(tiff(RGB, bigtiff=True), RGB)
    yield "predictor", Layout(tiff(deep(RGB), compression="lzw", predictor=True), RGB)
    yield "32", Layout(tiff(deep(GREY).astype(np.int32)), GREY)
    yield (
        "palette",
        Layout(tiff(GREY, photometric="palette", colormap=deep(PALETTE.T)), PALETTE[GREY]),
    )
    yield "jpeg", Layout(tiff(RGB, compression="jpeg", rowsperstrip=32), RGB, 5)
    yield "jpeg-tables", Layout(by_pillow(RGB, "TIFF", compression="jpeg"), RGB, 5)
    yield "jpeg-ycbcr", Layout(by_pillow(RGB, "TIFF", "YCbCr", compression="jpeg"), RGB, 5)
    yield "ycbcr", Layout(by_pillow(RGB, "TIFF", "YCbCr"), RGB, 2)
    yield "lab", Layout(by_pillow(RGB, "TIFF", "LAB"), RGB, 5)
    yield "tags-last", Layout(by_pillow(RGB, "TIFF", compression="tiff_lzw"), RGB)
    yield "opencv", Layout(bytes(cv2.imencode(".tif", with_alpha(BGR))[1]), faded(RGB), 1)
    small = cv2.resize(RGB, (24, 20), interpolation=cv2.INTER_AREA)
    thumbnail = (small, {"subfiletype": 1})
    yield "thumbnail", Layout(tiff(RGB, thumbnail), RGB)
    yield "thumbnail-first", Layout(tiff(thumbnail, RGB), RGB)
    yield "thumbnail-unmarked", Layout(tiff(RGB, small), RGB)
    yield "thumbnail-below", Layout(tiff((RGB, {"subifds": 1}), thumbnail), RGB)
    yield "below-thumbnail", Layout(tiff((small, {"subfiletype": 1, "subifds": 1}), RGB), RGB)


def others():
    yield "webp", Layout(by_pillow(RGB, "WEBP", quality=95), RGB, 5)
    yield "webp-lossless", Layout(by_pillow(RGB, "WEBP", lossless=True), RGB)
    yield "webp-alpha", Layout(by_pillow(with_alpha(RGB), "WEBP"), faded(RGB), 5)
    yield "gif", Layout(by_pillow(RGB, "GIF"), RGB, 6)


LAYOUTS = {
    f"{family.__name__}/{name}": layout
    for family in (jpegs, pngs, bmps, pnms, tiffs, others)
    for name, layout in family()
}
