"""The server on loopback: what HTTP adds, and how it stands up to many clients."""

import http.client
import io
import sqlite3
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import timber
from PIL import Image
from sampling import sample, some_parts
from timing import FLAWSCOPE, Setting, medians_ms, say

import flawscope
from flawscope import parts

_CLIENTS = 16
_FRAME_PATH = f"/inspect/timber?mm_per_px={timber.SCALE_TEXT}"


@contextmanager
def server(log: Path, *arguments: str) -> Iterator[tuple[int, int]]:
    command = [*FLAWSCOPE, "serve", "--port", "0", "--log", str(log), *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr
            yield int(process.stderr.readline().rpartition(":")[2].strip("/\n")), process.pid
        finally:
            process.terminate()


def post(connection: http.client.HTTPConnection, path: str, body: bytes) -> str:
    connection.request("POST", path, body)
    answer = connection.getresponse()
    text = answer.read()
    assert answer.status == 200, text
    return answer.headers["X-Result-Id"]


def overhead(setting: Setting) -> None:
    """The same bytes over HTTP and straight into `inspect`, turn by turn."""
    wood, casting = setting.data / "wood", setting.data / "parts" / "casting"
    board, model = io.BytesIO(), setting.scratch / "casting.flaw"
    Image.fromarray(timber.four_metre_board(wood)).save(board, "JPEG", quality=92)
    parts.train(some_parts(setting.scratch, casting, 40, 0)).save(model)
    inspect = flawscope.load().inspect
    cases = {
        "frame": (
            _FRAME_PATH,
            sample(wood / "images/val", 1)[0].read_bytes(),
            partial(inspect, mm_per_px=timber.SCALE),
        ),
        "4 m board": (
            "/inspect/timber?mm_per_px=0.258,0.888",
            board.getvalue(),
            partial(inspect, mm_per_px=timber.BOARD_SCALE),
        ),
        "casting": (
            "/inspect/casting",
            sample(casting / "val/good", 1)[0].read_bytes(),
            flawscope.load(model).inspect,
        ),
    }
    with server(setting.scratch / "log", "--model", str(model)) as (port, _):
        connection = http.client.HTTPConnection("127.0.0.1", port)
        for name, (path, body, direct) in cases.items():
            over, straight = medians_ms(
                partial(post, connection, path, body), partial(direct, body), rounds=100
            )
            say(f"HTTP, {name}", f"{over:.1f} ms, {over - straight:+.1f} ms over inspect")


def soak(setting: Setting) -> None:
    """Sixteen clients send frames without pause. Every answered id must be in the log."""
    bodies = [path.read_bytes() for path in sample(setting.data / "wood/images/val", 200)]
    log = setting.scratch / "soak"
    with server(log) as (port, pid), ThreadPoolExecutor(_CLIENTS) as pool:
        end = time.monotonic() + setting.soak_seconds

        def client(number: int) -> dict[str, float]:
            connection, answers = http.client.HTTPConnection("127.0.0.1", port), {}
            while (started := time.monotonic()) < end:
                result_id = post(
                    connection, _FRAME_PATH, bodies[(13 * number + len(answers)) % 200]
                )
                answers[result_id] = 1000 * (time.monotonic() - started)
            return answers

        running, megabytes = pool.map(client, range(_CLIENTS)), []
        for _ in range(5):
            time.sleep(setting.soak_seconds / 5)
            megabytes.append(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) // 256)
        answers = {key: value for some in running for key, value in some.items()}
    with closing(sqlite3.connect(log / "log.sqlite")) as database:
        lost = answers.keys() - {row[0] for row in database.execute("SELECT id FROM results")}
    p50, p99 = np.quantile([*answers.values()], (0.5, 0.99))
    say(
        f"{_CLIENTS} clients for {setting.soak_seconds:g} s",
        f"{len(answers)} answered, {len(lost)} not logged",
    )
    say("  latency", f"p50 {p50:.0f} ms, p99 {p99:.0f} ms")
    say("  the server's memory after each fifth", f"{megabytes} MB")
