"""How a picture's file was written never improves its grade or verdict."""

import io
from pathlib import Path

import numpy as np
import pytest
from picture_files import bmp, by_pillow, partly_written, pnm, tiff
from PIL import Image

import flawscope
from flawscope.demo.parts import generate_weld

GRADED = ("--mm-per-px", 0.5, "--rules", "appearance", "--jsonl")


def premultiplied(pixels):
    opaque = np.dstack([pixels, np.full(pixels.shape[:2], 255, np.uint8)])
    return tiff(opaque.astype(np.uint16) * 128, extrasamples=["assocalpha"])


def with_black_rows(pixels):
    return by_pillow(np.concatenate([0 * pixels[:16], pixels[16:]]), "BMP")


def closed_early(pixels):
    data = by_pillow(pixels, "JPEG", quality=95)
    return data[: len(data) // 4] + b"\xff\xd9"


def a_quarter_written(pixels):
    data = by_pillow(pixels, "BMP")
    return partly_written(data, len(data) // 4)


WHOLE = {
    "black-rows.bmp": with_black_rows,
    "a.dib": lambda pixels: by_pillow(pixels, "DIB"),
    "fields.bmp": lambda p: bmp(p[..., [0, 1, 2, 2]], 32, masks=(0xFF, 0xFF00, 0xFF0000)),
    "4095.ppm": lambda pixels: pnm((pixels * (4095 / 255)).round(), 4095),
    "thumbnail.tif": lambda pixels: tiff(pixels, (pixels[::8, ::8], {"subfiletype": 1})),
    "premultiplied.tif": premultiplied,
}


def test_whole_files_get_the_grade_of_their_pixels(cli, timber, board, tmp_path):
    jpeg = by_pillow(board.pixels, "JPEG", quality=95)
    (tmp_path / "trailer.jpg").write_bytes(jpeg + b"camera 7" * 99)
    pixels = np.asarray(Image.open(io.BytesIO(jpeg)))
    for name, write in WHOLE.items():
        (tmp_path / name).write_bytes(write(pixels))
    wanted = timber.inspect(pixels, mm_per_px=0.5, rules="appearance")
    lines = cli("boards", "inspect", tmp_path, *GRADED).lines
    got = {Path(line["image"]).name: (line["grade"], len(line["defects"])) for line in lines}
    # This board runs into the black rows, so the file is read but the board gets no grade.
    assert got.pop("black-rows.bmp") == (None, 3)
    assert wanted.grade and list(got.values()) == [(wanted.grade, 3)] * len(WHOLE)


@pytest.mark.parametrize(
    ("write", "cause"), [(closed_early, "cut off"), (a_quarter_written, "only partly written")]
)
def test_a_file_that_is_not_whole_is_not_judged(cli, board, weld_model, tmp_path, write, cause):
    path = tmp_path / "a.jpg"
    path.write_bytes(write(board.pixels))
    [line] = cli("boards", "inspect", path, *GRADED).lines
    assert line["outcome"] == "not_judged" and f"a.jpg is {cause}" in line["error"]
    with pytest.raises(flawscope.PictureError, match=cause):
        flawscope.load(weld_model).inspect(write(generate_weld(500)[0]))
