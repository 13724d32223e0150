import io
import struct

import cv2
import numpy as np
import pytest
from helpers import png_claiming, save
from PIL import Image, ImageOps

from flawscope import FlawscopeError, PictureError
from flawscope.core.errors import IncompletePicture
from flawscope.io.folders import OUTPUT_MARK, find_pictures
from flawscope.io.images import bit_depth_of, picture_size, read_picture, resize

RGB = cv2.resize(np.random.default_rng(0).integers(0, 256, (3, 4, 3), np.uint8), (48, 32))
GREY = RGB[..., 1].copy()


def distance(a, b):
    assert a.shape == b.shape
    return np.abs(a.astype(int) - b).mean()


@pytest.mark.parametrize("name", ["a.png", "a.JPG", "a.bmp", "a.tif", "a.webp", "Kärnä/지단 1.ppm"])
def test_formats_agree(tmp_path, name):
    path = (
        save(RGB, tmp_path / name, quality=98) if "tif" not in name else save(RGB, tmp_path / name)
    )
    assert distance(read_picture(path).pixels, RGB) < 3
    assert np.array_equal(read_picture(path.read_bytes()).pixels, read_picture(path).pixels)


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [("L", "pgm"), ("P", "png"), ("CMYK", "tif"), ("1", "png"), ("LA", "png"), ("RGBA", "png")],
)
def test_modes_read_as_a_viewer_shows_them(tmp_path, mode, suffix):
    image = Image.fromarray(RGB).convert(mode)
    image.save(tmp_path / f"a.{suffix}")
    shown = np.asarray(image.convert("L" if mode in ("L", "1", "LA") else "RGB"))
    assert np.array_equal(read_picture(tmp_path / f"a.{suffix}").pixels, shown)
    assert np.array_equal(read_picture(image).pixels, shown)


def test_what_is_transparent_is_hidden():
    rgba = np.dstack([RGB, np.full(GREY.shape, 255, np.uint8)])
    rgba[:5, :, 3] = 0
    picture = read_picture(rgba)
    assert not picture.pixels[:5].any()
    assert np.array_equal(picture.pixels[5:], RGB[5:])
    assert picture.visible == (0, 5, 48, 32)


def test_arrays_of_any_layout():
    frozen = RGB.copy()
    frozen.flags.writeable = False
    strided = np.repeat(RGB, 2, axis=1)[:, ::2]
    for array in (frozen, strided, np.asfortranarray(RGB), RGB / 255):
        assert np.array_equal(read_picture(array).pixels, RGB)
    assert np.array_equal(read_picture(GREY[..., None]).pixels, GREY)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (RGB.astype(float), "floats from 0 to 1"),
        (np.full((9, 9), np.nan), "nan"),
        (RGB.transpose(2, 0, 1), "shape"),
        (RGB[:0], "only 48x0"),
        ([1, 2], "list"),
    ],
)
def test_arrays_that_are_no_picture(array, cause):
    with pytest.raises(PictureError, match=cause):
        read_picture(array)


@pytest.mark.parametrize("suffix", ["png", "tif", "pnm"])
@pytest.mark.parametrize("pixels", [GREY, RGB], ids=["grey", "colour"])
@pytest.mark.parametrize("bits", [12, 16])
def test_deep_pictures_match_8_bit(tmp_path, suffix, pixels, bits):
    path = tmp_path / f"a.{suffix}"
    deep = np.round(pixels * ((2**bits - 1) / 255)).astype(np.uint16)
    cv2.imwrite(str(path), deep[..., ::-1] if deep.ndim == 3 else deep)
    assert np.array_equal(read_picture(path, bit_depth=bits).pixels, pixels)
    assert bit_depth_of([path]) == bits
    if bits == 12:
        with pytest.raises(PictureError, match="`bit_depth`"):
            read_picture(path)
        assert read_picture(path, bit_depth=16).pixels.max() <= 16
    else:
        assert np.array_equal(read_picture(path).pixels, pixels)
        with pytest.raises(PictureError, match="past `bit_depth` 12"):
            read_picture(path, bit_depth=12)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientations(tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    path = save(RGB, tmp_path / f"a.{suffix}", exif=exif)
    with Image.open(io.BytesIO(path.read_bytes())) as image:
        shown = np.asarray(ImageOps.exif_transpose(image))
    assert shown.shape[:2] == ((48, 32) if orientation > 4 else (32, 48))
    assert np.array_equal(read_picture(path).pixels, shown)
    assert np.array_equal(read_picture(Image.open(path)).pixels, shown)
    assert picture_size(path) == shown.shape[1::-1]


def tiff(values, *, photometric, orientation=1):
    data, channels = values.tobytes(), np.atleast_3d(values).shape[2]
    tags = {256: 48, 257: 32, 258: 8 * values.itemsize, 259: 1, 262: photometric, 273: 8}
    tags |= {274: orientation, 277: channels, 278: 32, 279: len(data)}
    entries = b"".join(struct.pack("<HHII", tag, 3, 1, value) for tag, value in tags.items())
    head = b"II*\0" + struct.pack("<I", 8 + len(data))
    return head + data + struct.pack("<H", len(tags)) + entries + bytes(4)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_deep_colour_tiff_is_turned_once(orientation):
    deep, plain = (
        read_picture(tiff(values, photometric=2, orientation=orientation))
        for values in (RGB.astype("<u2") * 257, RGB)
    )
    assert np.array_equal(deep.pixels, plain.pixels)


def test_tiffs_in_which_white_is_zero():
    for values in (GREY, GREY.astype("<u2") * 257):
        assert np.array_equal(read_picture(tiff(~values, photometric=0)).pixels, GREY)


def encoded(kind, **options):
    buffer = io.BytesIO()
    Image.fromarray(np.tile(RGB, (8, 8, 1))).save(buffer, kind, **options)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.jpg", encoded("JPEG")[:3000], "cut off"),
        ("a.png", encoded("PNG")[:1000], "cut off"),
        ("a.png", b"", "empty"),
        ("a.png", b"some notes", "not a picture"),
        ("a.heic", b"\0\0\0\x18ftypheic" + bytes(40), "format that is read"),
        ("a.tif", encoded("TIFF", save_all=True, append_images=[Image.fromarray(RGB)]), "pages"),
        ("a.png", png_claiming(100_000), "175 megapixels"),
        ("a.png", png_claiming(13_300), "175 megapixels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_name_the_cause(tmp_path, name, data, cause):
    (tmp_path / name).write_bytes(data)
    assert find_pictures([tmp_path]) == [tmp_path / name]
    with pytest.raises(PictureError, match=f"{name}.*{cause}"):
        read_picture(tmp_path / name)


def test_folders_pass_over_clutter(tmp_path):
    wanted = ["f2.JPG", "f10.png", "sub/f2.JPG"]
    clutter = ["Thumbs.db", ".DS_Store", "._f2.JPG", "notes.txt", "__MACOSX/a.png"]
    for name in [*wanted, *clutter, "out/a.jpg", f"out/{OUTPUT_MARK}"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert find_pictures([tmp_path, tmp_path / "f10.png"]) == [tmp_path / n for n in wanted]
    assert find_pictures([tmp_path / "*.png"]) == [tmp_path / "f10.png"]
    with pytest.raises(FlawscopeError, match="does not exist"):
        find_pictures([tmp_path / "gone"])


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "BMP", "PPM", "TIFF"])
def test_a_file_that_is_still_being_written(kind):
    data = encoded(kind)
    half = data[: len(data) // 2]
    for unfinished in (b"", half, half.ljust(len(data), b"\0"), bytes(len(data))):
        with pytest.raises(IncompletePicture):
            read_picture(unfinished)


@pytest.mark.parametrize("coloured", [None, (0, 0), (16, 16), (31, 47)])
def test_grey_saved_as_rgb_shrinks_as_any_picture_does(coloured):
    pixels = np.random.default_rng(0).integers(0, 128, (32, 48, 1), np.uint8).repeat(3, axis=2)
    if coloured:
        pixels[coloured] = (0, 0, 255)
    plainly = cv2.resize(pixels, (27, 18), interpolation=cv2.INTER_AREA)
    assert np.array_equal(resize(pixels, (27, 18)), plainly)
