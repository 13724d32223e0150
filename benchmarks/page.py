"""How soon each screen of the page answers, with a large log and results arriving meanwhile."""

import http.client
import itertools
import os
import random
import shutil
import sqlite3
import statistics
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import timber
from sampling import sample, some_parts
from serving import post, server
from timing import Setting, command, say

from flawscope import parts

_SIZES = (1000, 1_000_000)
_PER_SECOND = 20
_DIFFERENT = 200
_ROUNDS = 7
_LISTED = ".entry, [role=status] .muted"
_SCREENS = {
    "Live": ("live?", ".stage img"),
    "Review": ("review?", ".stage img"),
    "History": ("history?", ".history:has(.entry):has(.totals li)"),
    "History, this shift, all that did not pass": ("history?span=shift&result=*", _LISTED),
    "History, the oldest by its name": ("history?name=p-0000007", ".entry"),
    "History, a name that is nowhere": ("history?name=nowhere", _LISTED),
    "History, text that only the oldest tenth have": ("history?name=p-00", _LISTED),
    "History, one result": ("history?id=copy7", ".stage, .viewer .empty"),
    "Models, with the thresholds' preview": ("models?", "[role=status] table"),
    "Set-up": ("set-up?for=boards", ".shelf"),
}
_TIME_TO_SHOW = """async ([address, selector]) => {
    const frame = () => new Promise(requestAnimationFrame);
    const old = document.querySelector("main > div");
    const started = performance.now();
    location.hash = address;
    while (old.isConnected || !document.querySelector(`main :is(${selector})`)) {
        if (performance.now() - started > 20000) throw new Error(`${address} shows nothing`);
        await frame();
    }
    return performance.now() - started;
}"""
_TIME_TO_PREVIEW = """async (threshold) => {
    const field = document.querySelector(".threshold input");
    const old = document.querySelector("[role=status] table");
    const started = performance.now();
    field.value = threshold;
    field.dispatchEvent(new Event("input"));
    while (old.isConnected) await new Promise(requestAnimationFrame);
    return performance.now() - started;
}"""


def screens(setting: Setting) -> None:
    """From a click on a screen until it shows its content, in Chromium on the same PC."""
    solder, model = setting.data / "parts" / "solder", setting.scratch / "solder.flaw"
    parts.train(some_parts(setting.scratch, solder, 100, 15)).save(model)
    joints = random.Random(0).sample(sorted(solder.glob("val/*/*")), _DIFFERENT)
    _for_each_size(setting, "solder", joints, ("--model", str(model)))
    frames = sample(setting.data / "wood" / "images" / "val", _DIFFERENT)
    options = ("--mm-per-px", timber.SCALE_TEXT, "--rules", "appearance")
    _for_each_size(setting, "timber", frames, options)


def _for_each_size(setting: Setting, name: str, files: list[Path], options: Sequence[str]) -> None:
    pictures = [file.read_bytes() for file in files]
    for size in _SIZES:
        log = setting.scratch / "log"
        with server(log, *options) as (port, _), closing(_connect(port)) as connection:
            for picture in pictures:
                post(connection, f"/inspect/{name}", picture)
        _multiply(log, size)
        with server(log, *options) as (port, _), _feeding(port, name, pictures) as sent:
            started = time.monotonic()
            for screen, times in _time_screens(port, name):
                figure = f"{statistics.median(times):.0f} ms, at worst {max(times):.0f}"
                say(f"{name}, {size:,}: {screen}", figure)
            say("  results a second meanwhile", f"{len(sent) / (time.monotonic() - started):.1f}")
            for query in ("", "?part_id=P-0000007", "?outcome=review", "?since=1h&outcome=found"):
                say(f"  GET /results{query}", f"{_time_request(port, f'/results{query}'):.0f} ms")
            report = f"/api/history/report?model={name}&span=shift"
            say("  the shift's report", f"{_time_request(port, report):.0f} ms")
        say("  flawscope log --summary", command("log", "--log", log, "--summary", rounds=3))
        shutil.rmtree(log)


def _connect(port: int) -> http.client.HTTPConnection:
    return http.client.HTTPConnection("127.0.0.1", port)


def _multiply(log: Path, size: int) -> None:
    """Copy the real results under other names, back in time at the line's own rate."""
    copied = (
        "model, model_hash, outcome, headline, cause, counted, sender, keep_days, result, "
        "needs_review"
    )
    with closing(sqlite3.connect(log / "log.sqlite", isolation_level=None)) as database:
        database.executescript(f"""
            PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -500000;
            CREATE TEMP TABLE real AS SELECT * FROM results ORDER BY number;
            INSERT INTO results (id, time, part_id, picture_hash, {copied})
            WITH RECURSIVE copies(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM copies LIMIT {size})
            SELECT 'copy' || n, {time.time() - size / _PER_SECOND} + n / {_PER_SECOND}.0,
                printf('P-%07d', n), 'copy' || n, {copied}
            FROM copies CROSS JOIN real ON real.rowid = n % {_DIFFERENT} + 1;
            PRAGMA journal_mode = WAL;
        """)
    os.sync()  # or the station's first checkpoint would wait for all of this to reach the disk


@contextmanager
def _feeding(port: int, name: str, pictures: list[bytes]) -> Iterator[list[str]]:
    sent: list[str] = []
    stop = threading.Event()

    def feed() -> None:
        started = time.monotonic()
        with closing(_connect(port)) as connection:
            for picture in itertools.cycle(pictures):
                sent.append(post(connection, f"/inspect/{name}", picture))
                if stop.wait(started + len(sent) / _PER_SECOND - time.monotonic()):
                    return

    thread = threading.Thread(target=feed)
    thread.start()
    try:
        yield sent
    finally:
        stop.set()
        thread.join()


def _time_screens(port: int, name: str) -> Iterator[tuple[str, list[float]]]:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.goto(f"http://127.0.0.1:{port}/#/live?model={name}")
        page.wait_for_selector(".tile")
        for screen, (address, selector) in _SCREENS.items():
            times = []
            for _ in range(_ROUNDS):
                page.evaluate(_TIME_TO_SHOW, [f"#/set-up?model={name}", ".columns"])
                page.wait_for_timeout(200)
                times.append(page.evaluate(_TIME_TO_SHOW, [f"#/{address}&model={name}", selector]))
            yield screen, times
        page.evaluate(_TIME_TO_SHOW, [f"#/models?model={name}", "[role=status] table"])
        moves = [0.9 - 0.01 * step for step in range(_ROUNDS)]
        yield "Models, a threshold moved far", [page.evaluate(_TIME_TO_PREVIEW, to) for to in moves]


def _time_request(port: int, path: str) -> float:
    times = []
    with closing(_connect(port)) as connection:
        for _ in range(_ROUNDS):
            started = time.perf_counter()
            connection.request("GET", path)
            answer = connection.getresponse()
            assert answer.read() and answer.status == 200
            times.append(1000 * (time.perf_counter() - started))
    return statistics.median(times)
