import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import cv2
import pytest
import wine
from browsing import Hosted
from camera_rigs import TriggeredCamera, Webcam
from helpers import FLAWSCOPE, TINY, needs_program, write_welds
from hypothesis import settings
from playwright.sync_api import expect, sync_playwright

import flawscope
from flawscope import parts
from flawscope.cli.main import main
from flawscope.demo.boards import Flaw, generate_board
from flawscope.features.patches.backbone import BACKBONE
from flawscope.station.sources.cameras import usb
from flawscope.station.sources.cameras.producers import PATH_VARIABLE, import_harvesters

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")
expect.set_options(timeout=20_000)

# These reach the test processes, which start after this file is read, and all that they start.
# The libraries' idle threads would spin, and take the cores from the other tests.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
# Linux would take back the memory of each large array, and clear it page by page for the next.
os.environ.setdefault(
    "GLIBC_TUNABLES",
    "glibc.malloc.mmap_threshold=0x10000000:glibc.malloc.trim_threshold=0x20000000"
    ":glibc.malloc.hugetlb=1",
)

SLOWEST_FILES = (
    "honest_figures",
    "net_training",
    "page_models",
    "page_review",
    "part_tolerance",
    "parts",
    "patch",
    "real_data",
    "retraining",
    "rig_setup",
    "stored",
    "thorough",
    "watch",
)
SHARED = Path(__file__).parents[2] / "shared" / "data"


def pytest_collection_modifyitems(items):
    """The slowest files go first, so that all processes end at about the same time."""
    items.sort(key=lambda item: item.path.stem.removeprefix("test_") not in SLOWEST_FILES)


def pytest_runtest_setup(item):
    if wine.IS_WINE and item.name in wine.CANNOT_RUN:
        pytest.skip(wine.CANNOT_RUN[item.name])


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def cli(capsys, monkeypatch):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["flawscope", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return Ran(stopped.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def timber():
    return flawscope.load()


@pytest.fixture(scope="session")
def board():
    """Three plain knots, at 0.5 mm a pixel."""
    flaws = [
        Flaw("dead_knot", 70, 40, 16, 18),
        Flaw("live_knot", 200, 95, 22, 25),
        Flaw("dead_knot", 320, 70, 12, 14),
    ]
    return generate_board(flaws)


@pytest.fixture(scope="session")
def real_data():
    if not SHARED.is_dir():
        pytest.skip("the public data sets are not beside the checkout")
    return SHARED


@pytest.fixture(scope="session")
def welds(tmp_path_factory):
    root = tmp_path_factory.mktemp("welds")
    write_welds(root / "train", 40, 4)
    write_welds(root / "val", 20, 4, seed=1000)
    return root


@pytest.fixture(scope="session")
def weld_model(welds, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "welds.flaw"
    parts.train(welds, method="sfd").save(path)
    return path


@pytest.fixture(scope="session")
def tiny_weld_model(tmp_path_factory):
    """For the pictures of `write_many`, where only their number matters."""
    folder = write_welds(tmp_path_factory.mktemp("tiny"), 20, size=TINY)
    parts.train(folder, method="spec").save(folder / "welds.flaw")
    return folder / "welds.flaw"


@pytest.fixture(scope="module")
def one_thread():
    """For files of long sums. Other tests keep the cores busy, so more threads only take turns."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("flawscope.core.threads._chosen", 1)
        yield


@pytest.fixture
def brief_patch_training(monkeypatch):
    """For tests that need a model of patches, and do not ask how good it is."""
    monkeypatch.setattr("flawscope.parts.methods.patch.method._HEAD_STEPS", 40)


@pytest.fixture(scope="session")
def backbone(tmp_path_factory):
    try:
        return BACKBONE.fetch(tmp_path_factory.mktemp("backbone")).parent
    except flawscope.FlawscopeError:
        if os.environ.get("CI"):
            raise
        pytest.skip("the backbone cannot be downloaded")


@pytest.fixture
def dask(monkeypatch):
    """A scheduler in this process, with no workers yet."""
    from distributed import LocalCluster

    monkeypatch.setattr("flawscope.batch.cluster._LOOK_EVERY_S", 0.1)
    with LocalCluster(
        n_workers=0,
        threads_per_worker=1,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
    ) as local:
        yield local


@pytest.fixture
def start(tmp_path):
    """Starts processes, and ends them with the test."""
    running = []

    def launch(*command, **options):
        running.append(subprocess.Popen([*map(str, command)], cwd=tmp_path, text=True, **options))
        return running[-1]

    yield launch
    for process in running:
        with process:
            process.kill()


@pytest.fixture
def serve(start):
    """Starts `flawscope serve` on loopback, and gives its address and process."""

    def launch(*arguments):
        command = (*FLAWSCOPE, "serve", "--port", 0, *arguments)
        process = start(*command, stderr=subprocess.PIPE)
        first_line = next(line for line in process.stderr if line != wine.NO_SCREEN)
        return first_line.split(" at ")[1].strip(), process

    return launch


@pytest.fixture(scope="module")
def browser():
    """For one file only, as its event loop would be in the way of other tests' own."""
    # The shell is the same browser without its toolbars, which take longer to draw than our page.
    program = shutil.which("chromium-headless-shell") or needs_program("chromium")
    with sync_playwright() as playwright:
        flags = ["--disable-quic", "--disable-background-networking"]
        yield playwright.chromium.launch(executable_path=program, args=flags)


@pytest.fixture
def new_page(browser):
    """Gives pages that share nothing, as on different PCs. An error in a script fails the test."""
    contexts, errors = [], []

    def open_one(**options):
        contexts.append(browser.new_context(viewport={"width": 1366, "height": 768}, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: errors.append(error))
        return page

    yield open_one
    for context in contexts:
        context.close()
    assert not errors


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture
def host(tmp_path):
    """Starts stations with a page within this process, which is quicker than `serve`."""
    with ExitStack() as stack:
        yield lambda *models, **settings: stack.enter_context(
            Hosted(tmp_path / "log", *models, **settings)
        )


@pytest.fixture
def own_welds(weld_model, tmp_path):
    """A copy that a test may change."""
    return Path(shutil.copy(weld_model, tmp_path))


@pytest.fixture
def webcam(monkeypatch, tmp_path):
    rig = Webcam()
    monkeypatch.setattr(cv2, "VideoCapture", rig)
    monkeypatch.setattr(usb, "ON_WINDOWS", False)
    monkeypatch.setattr(usb, "LINUX_DEVICES", tmp_path)
    yield rig
    rig.reads.set()


@pytest.fixture
def viky():
    """The simulated camera that comes with the genicam package."""
    return Path(pytest.importorskip("genicam").__file__).with_name("viky.cti")


@pytest.fixture
def triggered(monkeypatch, viky):
    import_harvesters()
    rig = TriggeredCamera()
    monkeypatch.setenv(PATH_VARIABLE, str(viky.parent))
    monkeypatch.setattr("flawscope.station.sources.cameras.gentl.searched", rig.searched)
    monkeypatch.setattr("flawscope.station.sources.cameras.gentl.ASK_EVERY_S", 0.01)
    return rig
