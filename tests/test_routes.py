"""What users bring gets one right answer from Python, the command line and HTTP."""

import io
import json
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import httpx
import numpy as np
import pytest
from helpers import (
    assert_same_knots,
    client_of,
    knot_boxes,
    png,
    png_claiming,
    save,
    station_of,
    write_yolo_set,
)
from PIL import Image

import flawscope
from flawscope import FlawscopeError, PictureError, boards, parts
from flawscope.boards.geometry.board import NO_BOARD, NO_EDGES, ONE_EDGE
from flawscope.boards.shipped import SHIPPED
from flawscope.core.results import Defect
from flawscope.demo.boards import Flaw, generate_board
from flawscope.demo.parts import generate_weld

KNOTS = [Flaw("dead_knot", 80, 45, 16, 18), Flaw("dead_knot", 300, 95, 20, 22)]
GRADED = {"mm_per_px": 0.5, "rules": "clear"}


@pytest.fixture(scope="module")
def server(tmp_path_factory, weld_model):
    folder = tmp_path_factory.mktemp("log")
    with station_of(folder, "timber", weld_model) as station:
        yield client_of(station, max_upload_mb=256)


@pytest.fixture
def ask(server, cli, timber, weld_model, tmp_path):
    """Inspects a file or an array on each route, and gives their one answer."""

    def on_every_route(picture, *, job="boards", name="a.png", **options):
        path = tmp_path / name
        data = picture if isinstance(picture, bytes) else png(picture)
        path.write_bytes(data)
        model = {"boards": "timber", "parts": weld_model}[job]
        flags = [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
        ran = cli(job, "inspect", path, "--model", model, "--jsonl", *flags)
        [line] = ran.lines
        query = options | {"name": str(path)}
        answer = server.post(f"/inspect/{Path(model).stem}", params=query, content=data)
        assert answer.json() == line
        inspector = timber if job == "boards" else flawscope.load(model)
        try:
            assert inspector.inspect(path, **options).to_dict() == line
            assert (ran.status, answer.status_code) == (line["outcome"] == "not_judged", 200)
        except PictureError as error:
            assert (ran.status, answer.status_code, str(error)) == (1, 422, line["error"])
        assert path.read_bytes() == data
        return line

    return on_every_route


def defects(line):
    return [Defect(d["kind"], d["box"], d["score"]) for d in line["defects"]]


def saved(image, kind, **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def deep(image, gain):
    values = np.asarray(image).astype("u2") * gain
    return bytes(cv2.imencode(".png", values[..., ::-1] if values.ndim == 3 else values)[1])


def turned(orientation):
    """Saves a picture so that only a viewer which follows EXIF shows it upright."""
    step = {2: 0, 3: 3, 4: 1, 5: 5, 6: 2, 7: 6, 8: 4}[orientation]
    exif = Image.Exif()
    exif[0x0112] = orientation
    return lambda image: saved(image.transpose(step), "JPEG", exif=exif, quality=95)


READABLE = {
    "a.JPG": lambda image: saved(image, "JPEG", quality=95),
    "a.bmp": lambda image: saved(image, "BMP"),
    "a.pgm": lambda image: saved(image.convert("L"), "PPM"),
    "Kärnä 지단.webp": lambda image: saved(image, "WEBP", lossless=True, method=0),
    "=cmd().png": lambda image: saved(image.convert("RGBA"), "PNG"),
    "cmyk.tif": lambda image: saved(image.convert("CMYK"), "TIFF"),
    "palette.png": lambda image: saved(image.quantize(), "PNG"),
    "grey-alpha.png": lambda image: saved(image.convert("LA"), "PNG"),
    "16-bit.png": lambda image: deep(image, 257),
} | {f"exif-{n}.jpg": turned(n) for n in range(2, 9)}
REFUSED = {
    "12-bit.png": ("`bit_depth` 12", lambda image: deep(image, 16)),
    "pages.tif": ("pages", lambda i: saved(i, "TIFF", save_all=True, append_images=[i])),
    "cut.jpg": ("cut off", lambda image: saved(image, "JPEG")[:1500]),
    "empty.png": ("empty", lambda image: b""),
    "notes.png": ("not a picture", lambda image: b"some notes"),
    "phone.heic": ("format that is read", lambda image: b"\0\0\0\x18ftypheic" + bytes(40)),
    "huge.png": ("175 megapixels", lambda image: png_claiming(100_000)),
}


@pytest.mark.parametrize("name", READABLE)
def test_however_a_picture_is_saved(ask, board, name):
    line = ask(READABLE[name](Image.fromarray(board.pixels)), name=name, mm_per_px=0.5)
    assert_same_knots(defects(line), board.marks)
    for flaw, verdict in ((None, "pass"), ("spatter", "fail")):
        weld = Image.fromarray(generate_weld(500, flaw)[0])
        assert ask(READABLE[name](weld), job="parts", name=name)["verdict"] == verdict


@pytest.mark.parametrize("job", ["boards", "parts"])
@pytest.mark.parametrize("name", REFUSED)
def test_files_that_cannot_be_judged(ask, name, job):
    cause, write = REFUSED[name]
    error = ask(write(Image.fromarray(generate_weld(500)[0])), job=job, name=name)["error"]
    assert name in error and cause in error


def test_twelve_bits_are_never_stretched(ask):
    weld = generate_weld(500)[0]
    assert ask(deep(weld, 16), job="parts", bit_depth=12)["verdict"] == "pass"
    assert ask(deep(weld, 6), job="parts", bit_depth=12)["outcome"] == "not_judged"


def test_a_transparent_border(ask, board):
    def framed(pixels):
        opaque = np.dstack([pixels, np.full(pixels.shape[:2], 255, np.uint8)])
        return np.pad(opaque, ((0, 0), (0, 40), (0, 0)))

    weld = generate_weld(500)[0]
    assert ask(framed(weld), job="parts")["score"] == ask(weld, job="parts")["score"]
    assert_same_knots(defects(ask(framed(board.pixels[:, :-30]), mm_per_px=0.5)), board.marks)


@pytest.mark.parametrize("turn", [False, True])
def test_a_strip_of_70_000_pixels(ask, turn):
    knot = Flaw("dead_knot", 300, 60, 7, 9)
    strip = np.tile(
        generate_board([knot], length_mm=621.6, mm_per_px=(0.258, 0.888)).pixels, (100, 1, 1)
    )
    data = saved(Image.fromarray(strip.swapaxes(0, 1) if turn else strip), "BMP")
    line = ask(data, name="a.bmp", mm_per_px="0.888,0.258" if turn else "0.258,0.888")
    sizes = [d["diameter_mm"] for d in line["defects"]]
    assert len(knot_boxes(defects(line))) == len(sizes) == 100
    assert max(sizes) - min(sizes) < 3


def test_a_knot_in_each_corner(ask):
    corners = [Flaw("dead_knot", y, x, 16, 16) for y in (9, 391) for x in (10, 130)]
    made = generate_board(corners, margin_mm=(0, 0))
    line = ask(made.pixels, **GRADED)
    assert_same_knots(defects(line), made.marks)
    assert not line.get("grade")
    assert ask(made.pixels, mm_per_px=0.5)["messages"] == [NO_EDGES]


@pytest.mark.parametrize("belt", [(16, 20, 20), (245, 245, 245)])
def test_clear_wood_askew(ask, belt):
    made = generate_board([], belt=belt, skew_degrees=3, margin_mm=(25, 20))
    line = ask(made.pixels, **GRADED)
    assert (line["defects"], line["grade"]) == ([], "clear")


def test_a_phone_photo_gets_no_millimetres(ask):
    made = generate_board(
        KNOTS, belt=(110, 105, 100), skew_degrees=25, margin_mm=(90, 40), mm_per_px=(0.14, 0.14)
    )
    shade = np.linspace(0.55, 1, made.pixels.shape[1], dtype=np.float32)[:, None]
    photo = Image.fromarray((made.pixels * shade).astype(np.uint8))
    line = ask(saved(photo, "JPEG"), name="a.jpg")
    assert_same_knots(defects(line), made.marks)
    assert "_mm" not in json.dumps(line)


def test_half_a_board_gets_no_grade(ask, board):
    line = ask(board.pixels[:, 40:], **GRADED)
    assert (len(knot_boxes(defects(line))), line.get("grade")) == (3, None)
    assert ask(board.pixels[:, 40:], mm_per_px=0.5)["messages"] == [ONE_EDGE]


@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_flat_frame_never_passes(ask, level):
    flat = np.full((128, 192), level, np.uint8)
    assert "blank" in ask(flat, job="parts")["error"]
    assert ask(flat)["outcome"] == "not_judged"
    line = ask(flat, **GRADED)
    assert NO_BOARD in line["messages"] and not line.get("grade")


def test_a_part_of_another_shape(ask):
    assert "size or shape" in ask(generate_weld(0, size=(500, 128))[0], job="parts")["error"]


def test_noise_and_a_one_bit_checkerboard(ask):
    noise = np.random.default_rng(0).integers(0, 256, (128, 192), np.uint8)
    checks = (np.indices(noise.shape) // 8).sum(axis=0) % 2 == 0
    for pixels in (noise, checks):
        assert ask(pixels, job="parts").get("verdict") != "pass"
        assert not ask(pixels, **GRADED).get("grade")


def test_a_borderline_part_has_one_score(ask, welds, weld_model):
    fitted = parts.train(welds, method="sfd")
    judged = parts.evaluate(flawscope.load(weld_model), welds).judged
    sample, result = min(judged, key=lambda j: abs(j[1].score - fitted.thresholds.review_above))
    line = ask(sample.path.read_bytes(), job="parts")
    assert line["score"] == result.score == fitted.inspect(sample.path).score


def test_a_decimal_comma(server, cli, timber, board, tmp_path):
    path = save(board.pixels, tmp_path / "a.png")
    with pytest.raises(FlawscopeError, match="decimal comma") as refused:
        timber.inspect(path, mm_per_px="0,27")
    answer = server.post("/inspect/timber?mm_per_px=0,27", content=path.read_bytes())
    assert answer.json()["error"] == str(refused.value)
    assert "decimal comma" in cli("boards", "inspect", path, "--mm-per-px", "0,27").err


def test_a_product_list_from_excel(serve, cli, timber, board, tmp_path):
    path, products = save(board.pixels, tmp_path / "a.png"), tmp_path / "p.csv"
    products.write_bytes("\ufeffPrices;;\r\nName;Length (mm);PRICE\r\nPeg;50,5;4,25\r\n".encode())
    flags = ("--mm-per-px", 0.5, "--products", products)
    [line] = cli("boards", "inspect", path, "--jsonl", *flags).lines
    address = f"{serve(*flags)[0]}inspect/timber"
    answer = httpx.post(
        address, params={"name": str(path)}, content=path.read_bytes(), trust_env=False, timeout=60
    )
    assert answer.json() == line == timber.inspect(path, mm_per_px=0.5, products=products).to_dict()
    assert line["value"] == 4.25 * len(line["pieces"]) > 0


@pytest.mark.parametrize(
    ("data", "cause"),
    [(pickle.dumps({}), "pickles"), (SHIPPED.read_bytes()[:50_000], "damaged")],
    ids=["pickle", "cut"],
)
def test_a_bad_model_is_refused_before_any_work(cli, tmp_path, monkeypatch, board, data, cause):
    monkeypatch.chdir(tmp_path)
    Path("m.flaw").write_bytes(data)
    save(board.pixels, tmp_path / "a.png")
    for command in (["boards", "inspect", "a.png"], ["serve", "--port", 0], ["watch", "."]):
        ran = cli(*command, "--model", "m.flaw")
        assert ran.status == 2 and cause in ran.err


def test_labels_as_editors_save_them(cli, timber, tmp_path):
    clean = write_yolo_set(tmp_path / "clean", 3, splits=("val",))
    messy = shutil.copytree(clean, tmp_path / "messy")
    for file in messy.rglob("*.txt"):
        file.write_bytes(("\ufeff" + file.read_text() + "\n\n").replace("\n", "\r\n").encode())
    for name in ("Thumbs.db", ".DS_Store", "._0.png"):
        (messy / "images" / "val" / name).write_text("x")
    cli("boards", "evaluate", messy, "--mm-per-px", 0.6, "--out", tmp_path / "out")
    knots = json.loads((tmp_path / "out" / "evaluation.json").read_text())["knots"]
    assert knots == boards.evaluate(timber, clean, mm_per_px=0.6).measures["knots"]
    (messy / "labels" / "val" / "0.txt").write_text("0 120 80 30 30")
    ran = cli("boards", "evaluate", messy)
    assert ran.status == 2 and "0.txt, line 1" in ran.err


def test_an_install_and_a_home_that_cannot_be_written(weld_model, tmp_path):
    """Files stand where the caches' folders would go, which stops even an administrator."""
    package = Path(flawscope.__file__).parent
    shutil.copytree(package, tmp_path / "flawscope", ignore=shutil.ignore_patterns("__pycache__"))
    (blocked := tmp_path / "flawscope" / "features" / "threshold_stack" / "__pycache__").touch()
    homes = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked))
    path = save(generate_weld(500)[0], tmp_path / "a.png")
    command = ["-m", "flawscope", "parts", "inspect", path, "--model", weld_model, "--jsonl"]
    said = subprocess.check_output([sys.executable, *command], cwd=tmp_path, env=os.environ | homes)
    assert json.loads(said) == flawscope.load(weld_model).inspect(path).to_dict()
