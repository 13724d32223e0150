"""A watched folder that is swapped, taken away or flooded."""

import io
import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import pytest
from helpers import TINY, client_of, logged, png, station_of, wait_for, watcher_of, write_many
from PIL import Image

from flawscope.demo.parts import generate_weld
from flawscope.io.in_use import patiently
from flawscope.station import health
from flawscope.station.sources import arrivals, events, survey, writers
from flawscope.station.sources import folder as watch
from flawscope.station.sources.settings import FolderSettings
from flawscope.station.station import Station

WELD = generate_weld(0)[0]


def picture(number, form="BMP", pixels=WELD):
    """As BMP, all have one size."""
    pixels, buffer = pixels.copy(), io.BytesIO()
    pixels[0, 0] = number
    Image.fromarray(pixels).save(buffer, form)
    return buffer.getvalue()


def move(folder, to):
    """Windows refuses at the moment when the watcher searches it."""
    patiently(lambda: folder.rename(to))


def make_link(link, folder):
    try:
        link.symlink_to(folder, target_is_directory=True)
    except OSError:
        if sys.platform != "win32":
            raise
        pytest.skip("Windows lets only administrators and developers make links")


@pytest.fixture
def cam(tmp_path):
    (tmp_path / "cam").mkdir()
    return tmp_path / "cam"


@pytest.fixture
def watching(tmp_path, weld_model, monkeypatch):
    monkeypatch.setattr(events, "RESTART_S", 0.1)
    monkeypatch.setattr(health, "LOOK_EVERY_S", 0.05)

    @contextmanager
    def run(folder, each=lambda result: None, model=weld_model):
        stop = threading.Event()
        with station_of(tmp_path, model, name="watch", source=FolderSettings(folder)) as station:
            thread = threading.Thread(target=watcher_of(station, each).run, args=[stop])
            thread.start()
            try:
                yield station
            finally:
                stop.set()
                thread.join()

    return run


@pytest.fixture
def shoot(tmp_path):
    """Writes a new picture, and waits for its result."""

    def write(path):
        count = len(logged(tmp_path))
        path.write_bytes(picture(count))
        wait_for(lambda: len(logged(tmp_path)) > count)

    return write


@pytest.fixture
def inspected(monkeypatch):
    names, inspect = [], Station.inspect

    def noted(self, name, files, **options):
        names.extend(os.path.basename(file.name) for file in files)
        return inspect(self, name, files, **options)

    monkeypatch.setattr(Station, "inspect", noted)
    return names


@pytest.fixture
def no_events(monkeypatch):
    monkeypatch.setattr(watch.Watcher, "_is_ours", lambda *_: False)


@pytest.mark.parametrize("is_link", [False, True])
@pytest.mark.parametrize("below", ["", "left"])
def test_events_follow_a_swapped_folder(
    watching, shoot, cam, tmp_path, monkeypatch, is_link, below
):
    def make(folder):
        if is_link:
            target = tmp_path / os.urandom(4).hex()
            target.mkdir()
            make_link(folder, target)
        else:
            folder.mkdir()

    heard, hear_of = [], arrivals.Arrivals.hear_of
    monkeypatch.setattr(
        arrivals.Arrivals,
        "hear_of",
        lambda self, paths: (heard.extend(paths), hear_of(self, paths)),
    )
    folder = cam / below
    if not below:
        cam.rmdir()
    make(folder)
    with watching(cam) as station:
        shoot(folder / "latest.bmp")
        move(folder, tmp_path / "old")
        make(folder)
        shoot(folder / "latest.bmp")
        wait_for(lambda: shoot(folder / "next.bmp") or str(folder / "next.bmp") in heard)
        wait_for(lambda: not station.problems())
    assert {row["outcome"] for row in logged(tmp_path)} <= {"pass", "review", "fail"}


@pytest.mark.parametrize(
    ("leaves_a_folder", "cause"),
    [(False, "cannot look in"), (True, "is its share or disk mounted")],
)
def test_a_folder_that_goes_away_is_reported_and_not_inspected_again(
    watching, shoot, inspected, cam, tmp_path, caplog, leaves_a_folder, cause
):
    with watching(cam) as station:
        shoot(cam / "a.bmp")
        shoot(cam / "b.bmp")
        move(cam, tmp_path / "away")
        if leaves_a_folder:
            cam.mkdir()
        wait_for(lambda: cause in str(station.problems()) and cause in caplog.text)
        assert client_of(station).get("/health").status_code == 503
        if leaves_a_folder and sys.platform == "win32":  # where no folder replaces another
            move(cam, tmp_path / "empty")
        (tmp_path / "away").replace(cam)
        wait_for(lambda: not station.problems())
        shoot(cam / "c.bmp")
    assert inspected == ["a.bmp", "b.bmp", "c.bmp"]


def test_a_server_on_the_same_log_shows_the_watchers_problem(
    watching, cam, tmp_path, weld_model, monkeypatch
):
    monkeypatch.setattr(health, "_SHARE_EVERY_S", 0.05)
    with watching(cam), station_of(tmp_path, weld_model) as server:
        client = client_of(server)
        move(cam, tmp_path / "away")
        [note] = wait_for(lambda: client.get("/health").json()["notes"])
        assert note.startswith("watch: cannot look in")
        assert note in client.get("/api/station").json()["warnings"]


def searched(root, earlier=None):
    search = survey.Survey(str(root), earlier)
    list(search.steps())
    return search


def test_a_subfolder_that_is_unmounted_or_unlinked_or_closed(cam, tmp_path, monkeypatch):
    share, link, closed = (cam / name for name in ("share", "link", "closed"))
    for folder in (share, closed, tmp_path / "target"):
        folder.mkdir()
    make_link(link, tmp_path / "target")
    place_of, scandir = survey.place_of, os.scandir
    with monkeypatch.context() as mounted:
        elsewhere = {str(share): survey.Place(-1, 1)}
        mounted.setattr(survey, "place_of", lambda path: elsewhere.get(path) or place_of(path))
        before = searched(cam)
    assert not before.out_of_sight

    def refusing(path):
        if path == str(closed):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    (tmp_path / "target").rmdir()
    with monkeypatch.context() as patched:
        patched.setattr(os, "scandir", refusing)
        during = searched(cam, searched(cam, before))
    assert during.out_of_sight.keys() == {str(share), str(link), str(closed)}
    (share / "a.png").touch()
    link.unlink()
    assert not searched(cam, during).out_of_sight


def test_a_folder_that_is_copied_back_is_not_inspected_again(
    watching, shoot, inspected, cam, tmp_path
):
    with watching(cam):
        shoot(cam / "a.bmp")
        shutil.move(cam / "a.bmp", tmp_path / "a.bmp")
        wait_for(lambda: not logged(tmp_path, "SELECT * FROM files"))
        shutil.copy(tmp_path / "a.bmp", cam)
        wait_for(lambda: logged(tmp_path, "SELECT * FROM files"))
    assert inspected == ["a.bmp"] and len(logged(tmp_path)) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="there, only events show such a change")
def test_a_file_overwritten_with_its_size_and_time_kept(watching, shoot, no_events, cam, tmp_path):
    def overwrite(number):
        wait_for(lambda: logged(tmp_path, "SELECT * FROM files"))
        before = file.stat()
        with file.open("rb+") as opened:
            opened.write(picture(number))
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))

    file = cam / "latest.bmp"
    with watching(cam):
        shoot(file)
        overwrite(1)
        wait_for(lambda: len(logged(tmp_path)) == 2)
    overwrite(2)
    with watching(cam):
        wait_for(lambda: len(logged(tmp_path)) == 3)
    assert len({row["picture_hash"] for row in logged(tmp_path)}) == 3


def test_without_the_systems_events_the_search_does_the_work(watching, shoot, cam, monkeypatch):
    def no_watches(*_, **__):
        raise OSError("OS file watch limit reached")

    with monkeypatch.context() as patched:
        patched.setattr("watchfiles.watch", no_watches)
        with watching(cam) as station:
            shoot(cam / "a.bmp")
            assert "watch limit reached" in wait_for(station.problems)[0]
            patched.undo()
            wait_for(lambda: not station.problems())


def test_a_share_that_hangs_is_reported(watching, cam, monkeypatch):
    answers, place_of = threading.Event(), watch.place_of
    monkeypatch.setattr(watch, "STUCK_S", 0.2)
    monkeypatch.setattr(watch, "place_of", lambda path: answers.wait(60) and place_of(path))
    with watching(cam) as station:
        assert "is held up" in wait_for(station.problems)[0]
        answers.set()
        wait_for(lambda: not station.problems())


@pytest.mark.parametrize("moved_in", [False, True])
def test_a_new_picture_goes_before_the_backlog(
    watching, tiny_weld_model, cam, tmp_path, caplog, moved_in
):
    old, names = write_many(tmp_path / "old" if moved_in else cam / "old", 300), []
    for file in old.iterdir():
        os.utime(file, (1, 1))
    new_is_done = threading.Event()

    def each(result):
        names.append(os.path.basename(result.image))
        if names[-1] == "new.bmp":
            new_is_done.set()
        new_is_done.wait(0.2)  # a slow line, so that the backlog lasts

    with watching(cam, each, tiny_weld_model) as station:
        if moved_in:
            old.rename(cam / "old")
        wait_for(lambda: station.health().backlog > 200 and "Backlog: " in caplog.text)
        (cam / "new.bmp").write_bytes(picture(0, pixels=generate_weld(1, size=TINY)[0]))
        wait_for(lambda: len(names) == 301 and "The backlog is done" in caplog.text)
    assert names.index("new.bmp") < 150 and len(set(names)) == 301


def test_whole_files_with_odd_endings_and_refused_ones_are_not_held_up(
    watching, cam, tmp_path, monkeypatch
):
    monkeypatch.setattr(arrivals, "PATIENCE_S", 3600)
    black_top = generate_weld(0, size=(768, 512))[0]
    black_top[:32] = 0  # a BMP holds its top rows last
    (cam / "trailer.jpg").write_bytes(picture(0, "JPEG") + b"camera 7\n" * 20)
    (cam / "trailer.png").write_bytes(png(WELD) + b"camera 7\n" * 20)
    (cam / "black.bmp").write_bytes(picture(0, pixels=black_top))
    (cam / "notes.jpg").write_text("This is no picture, and will never become one.")
    results = []
    with watching(cam, results.append):
        wait_for(lambda: len(results) == 4)
    unread = [os.path.basename(one.image) for one in results if "damaged" in one.to_json()]
    assert unread == ["notes.jpg"]


def test_partly_written_files_are_waited_for(watching, inspected, cam, monkeypatch):
    monkeypatch.setattr(arrivals, "PATIENCE_S", 3600)
    parts = {}
    for form in ("JPEG", "PNG", "BMP", "TIFF", "PPM", "WEBP"):
        whole = picture(0, form)
        for size in (0, 1, 12, len(whole) // 4, len(whole) - 2):
            parts[f"cut{size}.{form}"] = (whole[:size], whole)
        parts[f"allocated.{form}"] = (bytes(len(whole)), whole)
        if form in ("JPEG", "PNG", "BMP"):
            parts[f"filling.{form}"] = (whole[: len(whole) // 4].ljust(len(whole), b"\0"), whole)
    for name, (part, _) in parts.items():
        (cam / name).write_bytes(part)
    results = []
    with watching(cam, results.append):
        wait_for(lambda: set(inspected) == set(parts))
        for name, (_, whole) in parts.items():
            (cam / name).write_bytes(whole)
        wait_for(lambda: sum(result.status == "ok" for result in results) >= len(parts))
        assert [result.error for result in results if result.status != "ok"] == []
    assert len(results) == len(parts)


tells_of_writers = pytest.mark.skipif(
    sys.platform not in ("linux", "win32"), reason="this system does not tell of writers"
)


@tells_of_writers
def test_a_file_is_left_until_its_writer_closes_it(watching, shoot, cam, inspected):
    data = picture(99, pixels=255 - WELD)
    with watching(cam):
        shoot(cam / "latest.bmp")
        with (cam / "latest.bmp").open("r+b", buffering=0) as file:
            for half in (data[: len(data) // 2], data[len(data) // 2 :]):
                file.write(half)
                time.sleep(0.8)
            shoot(cam / "finished.bmp")
            assert inspected == ["latest.bmp", "finished.bmp"]
        wait_for(lambda: len(inspected) == 3, 10)


@tells_of_writers
def test_a_file_that_stays_open_and_changes_gets_results(watching, cam, tmp_path, monkeypatch):
    monkeypatch.setattr(arrivals, "PATIENCE_S", 1.5)
    numbers = iter(range(255))

    def overwrite_until(count):
        file.seek(0)
        file.write(picture(next(numbers)))
        os.fsync(file.fileno())
        time.sleep(0.6)
        return len(logged(tmp_path)) >= count

    with watching(cam), (cam / "latest.bmp").open("wb", buffering=0) as file:
        wait_for(lambda: overwrite_until(3))


@pytest.mark.skipif(sys.platform != "linux", reason="leases are Linux's")
def test_a_writer_that_comes_during_the_lease_does_not_kill(cam):
    script = """
import contextlib, fcntl, os, sys
from flawscope.station.sources.writers import is_being_written
def interrupted(file, command, value, real=fcntl.fcntl):
    real(file, command, value)
    if (command, value) == (fcntl.F_SETLEASE, fcntl.F_RDLCK):
        with contextlib.suppress(BlockingIOError):
            os.open(sys.argv[1], os.O_WRONLY | os.O_NONBLOCK)
fcntl.fcntl = interrupted
assert not is_being_written(sys.argv[1])
os.open(sys.argv[1], os.O_WRONLY | os.O_NONBLOCK)
"""
    (cam / "a.bmp").touch()
    subprocess.run([sys.executable, "-c", script, cam / "a.bmp"], check=True)


@pytest.mark.skipif(sys.platform != "linux", reason="leases are Linux's")
def test_a_refused_lease_says_nothing_on_a_share(cam, monkeypatch):
    with (cam / "a.bmp").open("wb"):
        assert writers.is_being_written(str(cam / "a.bmp"))
        device = cam.stat().st_dev
        mount = f"36 35 {os.major(device)}:{os.minor(device)} / /cam rw - nfs4 pc:/cam rw"
        monkeypatch.setattr(writers.Path, "read_bytes", lambda _: mount.encode())
        assert not writers.is_being_written(str(cam / "a.bmp"))
