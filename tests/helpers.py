import io
import os
import shutil
import socket
import sqlite3
import struct
import sys
import time
import zlib
from contextlib import closing
from functools import cache

import numpy as np
import pytest
from PIL import Image
from starlette.testclient import TestClient

from flawscope.core.boxes import iou
from flawscope.core.pictures import Encoded
from flawscope.core.results import is_knot
from flawscope.demo.boards import generate_board, random_flaws
from flawscope.demo.parts import FLAWS, generate_weld
from flawscope.io.atomic import write_file
from flawscope.io.labels.yolo import format_labels
from flawscope.station.dispatch import Dispatcher
from flawscope.station.log.history import Selection
from flawscope.station.settings import PageSettings, StationSettings
from flawscope.station.sources.folder import Watcher
from flawscope.station.station import Station
from flawscope.web.app import create_app

FLAWSCOPE = (sys.executable, "-m", "flawscope")
TINY = (48, 32)


def save(pixels, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def knot_boxes(things):
    return np.array([thing.box for thing in things if is_knot(thing.kind)]).reshape(-1, 4)


def assert_same_knots(found, wanted, least=0.5):
    found, wanted = (b if isinstance(b, np.ndarray) else knot_boxes(b) for b in (found, wanted))
    assert len(found) == len(wanted)
    assert (iou(wanted, found).max(axis=1, initial=0) >= least).all()


@cache
def _short_board(seed, flaws):
    made = generate_board(
        random_flaws(seed, flaws, 200), length_mm=200, mm_per_px=(0.6, 0.6), seed=seed
    )
    return made, png(made.pixels)


def write_yolo_set(root, count, *, rename=None, splits=("train",), flaws=3):
    """Short generated boards at 0.6 mm a pixel, with labels."""
    names = []
    for s, split in enumerate(splits):
        for i in range(count):
            seed = 1000 * s + i
            made, picture = _short_board(seed, flaws)
            marks = [
                mark._replace(kind=(rename or {}).get(mark.kind, mark.kind)) for mark in made.marks
            ]
            names += sorted({mark.kind for mark in marks} - set(names))
            write_file(root / "images" / split / f"{seed}.png", picture, durable=False)
            text = format_labels(marks, names, made.pixels.shape[1::-1])
            write_file(root / "labels" / split / f"{seed}.txt", text, durable=False)
    (root / "classes.txt").write_text("\n".join(names))
    return root


def write_welds(root, good=30, flawed=0, flaws=FLAWS, seed=0, size=(192, 128)):
    kinds = [None] * good + [*flaws] * flawed
    for i, flaw in enumerate(kinds, seed):
        save(
            generate_weld(i, flaw, size)[0], root / (flaw or "good") / f"{i}.png", compress_level=1
        )
    return root


def write_many(folder, count):
    """Tiny welds that differ in two pixels."""
    folder.mkdir()
    pixels = generate_weld(0, size=TINY)[0]
    for i in range(count):
        pixels[0, :2] = divmod(i, 256)
        (folder / f"{i}.png").write_bytes(png(pixels))
    return folder


def station_of(log, *models, **settings):
    return Station(StationSettings(models=models, log=log, **settings))


def watcher_of(station, each):
    watcher = Watcher(station.settings.source, Dispatcher(station, None, each))
    station.sources.append(watcher.health)
    return watcher


def submit(station, model, data, name="a.png", **notes):
    """Inspects and logs one picture, and gives its entry."""
    [entry] = station.record(model, station.inspect(model, [Encoded(name, data)]), **notes)
    return station.log.entry(entry.id)


def waiting(log, model):
    """The ids in all piles of the review queue."""
    piles = log.decisions.count_waiting(model)
    return [row.id for pile in piles for row in log.decisions.waiting(model, pile, 1000)]


def latest(log, model):
    return log.history.entries(Selection(model=model), 1000)


def send_decision(client, result_id, seen=None, **correction):
    content = {"correction": correction or None, "seen": seen}
    return client.post(f"/api/results/{result_id}/decide", json=content)


def client_of(station, token=None, max_upload_mb=1):
    app = create_app(station, PageSettings(token=token, max_upload_mb=max_upload_mb))
    return TestClient(app, "http://127.0.0.1:8000")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, seconds=60):
    """Asks ever less often, so that asking does not slow the work that it waits for."""
    began = time.monotonic()
    while not (outcome := condition()):
        waited = time.monotonic() - began
        assert waited < seconds, "timed out"
        time.sleep(min(0.02 + waited / 20, 0.25))
    return outcome


def needs_program(name):
    """Its path. Without it the test is skipped, except in CI."""
    path = shutil.which(name, path=os.environ["PATH"] + os.pathsep + "/usr/sbin")
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return path


def png(pixels):
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()


def png_claiming(side):
    data = png(np.zeros((8, 8, 3), np.uint8))
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


def logged(folder, query="SELECT * FROM results"):
    with closing(sqlite3.connect(folder / "log.sqlite")) as database:
        database.row_factory = sqlite3.Row
        return database.execute(query).fetchall()
