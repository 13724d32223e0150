"""The manual's examples are run, and its links lead somewhere. See manual_reader.py."""

import re
import shutil
from contextlib import ExitStack, contextmanager
from pathlib import Path

import cv2
import numpy as np
import pytest
from belt_scenes import frames, plank
from helpers import save, write_welds, write_yolo_set
from manual_reader import Reader, blocks
from rig_scenes import Scene
from short_training import counted_steps

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MOST_PICTURE_BYTES = 1_500_000


def write_video(path, pictures, codec):
    size = pictures[0].shape[1::-1]
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), 25, size)
    for pixels in pictures:
        writer.write(cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))
    writer.release()


def number_the_files(folder):
    """Name them as the manual's `--group` expects."""
    for file in list(folder.rglob("[0-9]*.*")):
        file.rename(file.with_stem(f"{file.stem}_1"))


@pytest.fixture(scope="module")
def examples(tmp_path_factory, welds, weld_model, board):
    """The files that the manual supposes its reader to have."""
    root = tmp_path_factory.mktemp("examples")
    number_the_files(write_yolo_set(root / "labelled", 12, splits=("train", "val")))
    picture, photo = save(board.pixels, root / "b.png"), save(board.pixels, root / "board.jpg")
    for folder in ("scans", "known", "boards", "camera", "incoming", "flawscope-log"):
        (root / folder).mkdir()
    for name in ("b1_top_1", "b1_top_2", "b1_back_1", "b1_back_2"):
        shutil.copy(picture, root / "scans" / f"{name}.png")
    for number in (1, 2):
        shutil.copy(picture, root / "known" / f"b{number}.png")
        shutil.copy(photo, root / f"b1_{number}.jpg")
    height, width = board.pixels.shape[:2]
    rig = f"format = 1\n[picture]\nwidth = {width}\nheight = {height}\n[scale]\nmm_per_px = 0.5\n"
    (root / "rig.toml").write_text(rig)
    (root / "products.csv").write_text("name,length_mm,price\nrail,300,4\n")
    (root / "order.csv").write_text("name,length_mm,price,quantity\nrail,300,4,10\n")

    scene = Scene(size=(800, 500), mm_per_px=0.9, tilt=0, lens=(0, 0))
    save(scene.sheet(), root / "sheet.jpg", quality=95)
    save(scene.shoot(), root / "belt.jpg", quality=95)
    save(scene.board(), root / "boards" / "1.jpg", quality=95)

    write_video(root / "belt.mp4", [frame.pixels for frame in frames([150])], "mp4v")
    strip = np.pad(plank(600), ((100, 100), (30, 30), (0, 0)), constant_values=18)
    write_video(root / "strip.avi", np.split(strip, 8), "MJPG")

    write_welds(root / "welds" / "train", 12, 2)
    write_welds(root / "welds" / "val", 6, 1, seed=1000)
    shutil.copytree(welds / "val" / "good", root / "check" / "good")
    shutil.copytree(welds / "val" / "pore", root / "check" / "defective")
    for name in ("welds.flaw", "flawscope-log/welds.flaw"):
        shutil.copy(weld_model, root / name)
    shutil.copy(next(welds.glob("val/pore/*")), root / "part.png")
    return root


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Where each model of parts is kept under its command, as several pages train the same."""
    return tmp_path_factory.mktemp("trained")


@contextmanager
def set_up_for(arguments, fixture):
    """Stand in for what a command needs outside this PC, and cut its long work short."""
    with ExitStack() as stack:
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        swaps = {}
        match arguments:
            case ["cameras", *_]:
                fixture("webcam")
                swaps = {"producer.cti": str(fixture("viky"))}
            case [*_, "--backbone", "carry"]:
                shutil.copytree(fixture("backbone"), "carry")
            case [*_, "--cluster", scheduler, "--resume"]:
                fixture("dask").scale(1)
                swaps = {scheduler: fixture("dask").scheduler_address, "/mnt/archive": "known"}
            case ["boards", "train", *_, "--minutes", minutes, "--out", _]:
                pytest.importorskip("torch", reason="needs the train extra")
                patch.setattr("flawscope.boards.training.net.export._CALIBRATION_BATCHES", 1)
                stack.enter_context(counted_steps(20, float(minutes)))
            case ["boards", "figures", *_]:
                write_yolo_set(Path("wood"), 8, splits=("train", "val"))
                write_yolo_set(Path("wood-full"), 1, splits=("val",))
                shutil.copytree("known", "wood-oulu")
            case ["parts", "compare", "solder", *_]:
                write_welds(Path("solder"), 20, 10, flaws=["pore"], size=(64, 48))
                number_the_files(Path("solder"))
                patch.setattr("flawscope.parts.evaluation.comparison.PAPER_LEVELS", (16,))
        yield [swaps.get(word, word) for word in arguments]


@pytest.mark.usefixtures("brief_patch_training")
@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_the_examples_work(page, examples, trained, cli, start, tmp_path, monkeypatch, request):
    def type_in(arguments):
        with set_up_for(arguments, request.getfixturevalue) as typed:
            ran = cli(*typed)
        assert ran.status == 0, (arguments, ran.out, ran.err)

    def run(arguments):
        if arguments[:2] != ["parts", "train"]:
            type_in(arguments)
            return
        model, kept = arguments[arguments.index("--out") + 1], trained / " ".join(arguments)
        if not kept.exists():
            request.getfixturevalue("backbone")
            type_in(arguments)
            shutil.copy(model, kept)
        shutil.copy(kept, model)

    monkeypatch.chdir(shutil.copytree(examples, tmp_path / "here"))
    monkeypatch.setattr("flawscope.core.threads.set_threads", lambda count: None)
    monkeypatch.setenv("FLAWSCOPE_OPCUA_PASSWORD", "for the example")
    with Reader(run, start, monkeypatch) as reader:
        for language, text in blocks(page):
            reader.follow(language, text)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.S | re.M)


def anchors(page):
    """As GitHub makes them of the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(page):
    """The file that each leads to, and its anchor."""
    found = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for target, anchor in links(page):
        assert target.exists()
        assert not anchor or anchor in anchors(target), target.name
    assert "![](" not in prose(page), "a picture needs an alt text"


def test_every_page_and_picture_is_linked_and_the_pictures_are_small():
    files = {file.resolve() for file in (ROOT / "docs").rglob("*.*")}
    assert files - {target for page in PAGES for target, _ in links(page)} == set()
    assert sum(file.stat().st_size for file in files if file.suffix != ".md") < MOST_PICTURE_BYTES


def test_ci_runs_the_readmes_test_command():
    [command] = re.findall(
        r"^python3 -m venv.*pytest$", PAGES[0].read_text(encoding="utf-8"), re.MULTILINE
    )
    assert command in (ROOT / ".ci" / "run").read_text()
