"""Picture files in layouts that common libraries do not write, built from the specifications."""

import io
import struct
import zlib

import cv2
import numpy as np
import tifffile
from PIL import Image


def scene(width=96, height=80, seed=0):
    """Colourful, grainy and nowhere black, as a camera's picture is."""
    rng = np.random.default_rng(seed)
    smooth = cv2.resize(rng.integers(30, 226, (4, 5, 3), np.uint8), (width, height))
    return (smooth + rng.integers(-8, 9, smooth.shape)).astype(np.uint8)


def by_pillow(pixels, kind, mode=None, **options):
    image, file = Image.fromarray(pixels), io.BytesIO()
    (image.convert(mode) if mode else image).save(file, kind, **options)
    return file.getvalue()


def tiff(*pages, byteorder="<", bigtiff=False, **options):
    """Each page is values, or values with options of their own."""
    file = io.BytesIO()
    with tifffile.TiffWriter(file, byteorder=byteorder, bigtiff=bigtiff) as writer:
        for page in pages:
            values, own = page if isinstance(page, tuple) else (page, {})
            usual = {"photometric": "rgb" if values.ndim == 3 else "minisblack", "metadata": None}
            writer.write(values, **(usual | options | own))
    return file.getvalue()


def with_tag(data, name, value):
    file = io.BytesIO(data)
    with tifffile.TiffFile(file) as opened:
        opened.pages[0].tags[name].overwrite(value)
    return file.getvalue()


def packed(row, bits):
    """Samples as bytes, the first in the highest bits."""
    if bits >= 8:
        return row.astype(f">u{bits // 8}").tobytes()
    return np.packbits(np.unpackbits(row.astype(np.uint8).reshape(-1, 1), 1)[:, -bits:]).tobytes()


def chunk(kind, content):
    checksum = zlib.crc32(kind + content).to_bytes(4)
    return len(content).to_bytes(4) + kind + content + checksum


def png_file(values, colour_type, bits, *, before=b"", after=b"", interlaced=False, height=None):
    passes = [values]
    if interlaced:
        grids = [(0, 8, 0, 8), (0, 8, 4, 8), (4, 8, 0, 4), (0, 4, 2, 4), (2, 4, 0, 2), (0, 2, 1, 2)]
        passes = [values[y::down, x::across] for y, down, x, across in [*grids, (1, 2, 0, 1)]]
    rows = b"".join(b"\0" + packed(row, bits) for one in passes for row in one)
    size = (values.shape[1], height or len(values))
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", *size, bits, colour_type, 0, 0, interlaced))
    pixels = chunk(b"IDAT", zlib.compress(rows))
    return b"\x89PNG\r\n\x1a\n" + header + before + pixels + after + chunk(b"IEND", b"")


def bmp(values, bits, *, header=40, masks=(), palette=(), top_down=False, runs=None):
    """`values` are each pixel's bits or palette index, or its bytes along a third axis."""
    height, width = values.shape[:2]
    whole_words = values.ndim == 2 and bits > 8
    rows = [
        row.astype(f"<u{bits // 8}").tobytes() if whole_words else packed(row, min(bits, 8))
        for row in (values if top_down else values[::-1])
    ]
    pixels = runs or b"".join(row + bytes(-len(row) % 4) for row in rows)
    compression = {8: 1, 4: 2}[bits] if runs else 3 if masks else 0
    if header == 12:
        info = struct.pack("<I4H", 12, width, height, 1, bits)
    else:
        size = (width, -height if top_down else height)
        info = struct.pack("<IiiHHI12xI4x", header, *size, 1, bits, compression, len(palette))
        info = (info + struct.pack(f"<{len(masks)}I", *masks)).ljust(header, b"\0")
    info += b"".join(bytes([b, g, r, 0])[: 3 if header == 12 else 4] for r, g, b in palette)
    start = 14 + len(info)
    return b"BM" + struct.pack("<I4xI", start + len(pixels), start) + info + pixels


def run_lengths(indices, bits):
    """Each row as five pixels spelt out, and then runs of one."""
    coded = b""
    for row in indices[::-1]:
        spelt = packed(row[:5], bits)
        coded += b"\0\5" + spelt + bytes(len(spelt) % 2)
        coded += b"".join(bytes([1, index << 8 - bits]) for index in row[5:].tolist()) + b"\0\0"
    return coded + b"\0\1"


def pnm(values, white, *, plain=False, gap=b"\n"):
    kind = (3 if values.ndim == 3 else 2) + (0 if plain else 3)
    header = gap.join(b"%d" % number for number in (kind, *values.shape[1::-1], white))
    if plain:
        return b"P" + header + b"\n" + b"".join(b"%d\n" % value for value in values.flat)
    return b"P" + header + b"\n" + packed(values, 8 if white < 256 else 16)


def partly_written(data, count):
    """As a camera leaves a file that it has given its full size, after `count` bytes."""
    return data[:count].ljust(len(data), b"\0")
