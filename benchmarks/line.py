"""A running station: its time from trigger to result, and keeping up with a fast camera."""

import json
import sqlite3
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import cv2
import numpy as np
from sampling import PART_GROUP, some_parts
from timing import FLAWSCOPE, HERE, Setting, say

from flawscope import parts
from flawscope.demo.belt import Belt, belt_frames, varying_speeds
from flawscope.demo.boards import generate_board, random_flaws
from flawscope.io.folders import find_pictures
from flawscope.station.outputs.plc.signals import OUTCOME_CODES

sys.path.append(str(HERE.parent / "tests"))
from plc_clients import connect

_TRIGGERS = {"solder": 10_000, "casting": 300}
_PROTOCOLS = ("modbus", "opcua")
_TIMED_EVERY = 7
"""`inspect` is timed on every seventh trigger's picture, so that both meet the same machine."""
_FRAMES_PER_SECOND = 60
_BOARDS_IN_VIDEO = 5
_BOARD_MM, _MM_PER_PX, _PIXELS_A_FRAME = 2000, 0.4, 50


@contextmanager
def _station(folder: Path, text: str) -> Iterator[tuple[str, int]]:
    """Run a station, and give its PLC's address and its process's number."""
    folder.mkdir()
    (folder / "station.toml").write_text(text)
    command = [*FLAWSCOPE, "run", folder / "station.toml"]
    errors = folder / "errors.txt"
    with (
        errors.open("w") as file,
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=file) as process,
    ):
        try:
            while "The PLC finds" not in (said := errors.read_text()):
                assert process.poll() is None, said
                time.sleep(0.05)
            yield said.split("The PLC finds")[1].split(" at ")[1].split()[0], process.pid
        finally:
            process.terminate()


def _logged(folder: Path) -> list[tuple[float, dict[str, object]]]:
    with closing(sqlite3.connect(folder / "flawscope-log" / "log.sqlite")) as log:
        rows = log.execute("SELECT time, result FROM results ORDER BY number")
        return [(when, json.loads(result)) for when, result in rows]


def triggers(setting: Setting) -> None:
    """Parts are replayed, one for each trigger of a client that polls Valid without a pause."""
    for name, count in _TRIGGERS.items():
        _triggers(setting, name, setting.count(count))


def _triggers(setting: Setting, name: str, count: int) -> None:
    data = setting.data / "parts" / name
    model = parts.train(some_parts(setting.scratch, data, 100, 0), group=PART_GROUP)
    model.save(setting.scratch / f"{name}.flaw")
    files = find_pictures([(data / "val").absolute()])
    wanted = [model.inspect(file).to_dict() for file in files]
    source = f"model = '../{name}.flaw'\n[source]\nreplay = '{(data / 'val').absolute()}'"
    for protocol in _PROTOCOLS:
        folder = setting.scratch / f"{name}-{protocol}"
        seen, to_valid, extra = [], [], []
        with _station(folder, f"{source}\n[plc]\n{protocol} = 0") as (url, _), connect(url) as plc:
            plc.wait_for(ready=True)
            for number in range(count):
                started = time.perf_counter()
                plc.write(trigger=True)
                plc.wait_for_valid(pause=0)
                to_valid.append(time.perf_counter() - started)
                seen.append(plc.read())
                plc.write(trigger=False, acknowledge=True)
                plc.write(acknowledge=False)
                if number % _TIMED_EVERY == 0:
                    started = time.perf_counter()
                    model.inspect(files[number % len(files)])
                    extra.append(to_valid[-1] - (time.perf_counter() - started))
        expected = [wanted[number % len(files)] for number in range(count)]
        right = sum(
            (one.number, one.outcome) == (number, OUTCOME_CODES[result["outcome"]])
            for number, (one, result) in enumerate(zip(seen, expected, strict=True), 1)
        )
        equal = sum(a == b for (_, a), b in zip(_logged(folder), expected, strict=True))
        say(f"{name}, {protocol}: in order and right; equal in the log", f"{right}; {equal}")
        for what, seconds in (("trigger to Valid", to_valid), ("more than inspect", extra)):
            median, p99 = 1000 * np.quantile(seconds, (0.5, 0.99))
            say(f"  {what}, median and p99", f"{median:.1f} ms, {p99:.1f} ms")


def fast_belt(setting: Setting) -> None:
    """A looped video of 1280x720 at 60 frames a second is decoded twice, followed and graded.

    A video waits for a slow station, so falling behind shows as results that come later each loop.
    """
    loop_s = _film(setting.scratch / "belt.mp4") / _FRAMES_PER_SECOND
    (setting.scratch / "products.csv").write_text("name,length_mm,price\nrail,300,4\n")
    text = (
        f"mm_per_px = {_MM_PER_PX}\nrules = 'appearance'\nproducts = '../products.csv'\n"
        "[source]\nvideo = '../belt.mp4'\nloop = true\n[plc]\nmodbus = 0\n[page]\nport = 0"
    )
    folder, numbers, memory = setting.scratch / "belt", [], []
    with _station(folder, text) as (url, pid), connect(url) as plc:
        started, cpu_at_start = time.monotonic(), _cpu_seconds(pid)
        while time.monotonic() - started < setting.soak_seconds:
            plc.wait_for_valid(timeout=60, pause=0.02)
            numbers.append(plc.take().number)
            memory.append(_resident_mb(pid))
        cores = (_cpu_seconds(pid) - cpu_at_start) / (time.monotonic() - started)
    times, results = zip(*_logged(folder), strict=True)
    graded = sum(result["outcome"] == "graded" for result in results)
    is_whole = numbers == list(range(1, len(numbers) + 1))
    say("Boards; graded; all to the PLC in order", f"{len(results)}; {graded}; {is_whole}")
    firsts = np.array(times[::_BOARDS_IN_VIDEO])
    lag = firsts - firsts[0] - loop_s * np.arange(len(firsts))
    say("  behind the video, at most and at the end", f"{lag.max():.2f} s, {lag[-1]:.2f} s")
    say("  cores in use", f"{cores:.2f}")
    tenths = [f"{np.median(tenth):.0f}" for tenth in np.array_split(memory, min(10, len(memory)))]
    say("  resident MB in each tenth of the run", ", ".join(tenths))


def _film(path: Path) -> int:
    scale = (_MM_PER_PX, _MM_PER_PX)
    boards = (
        generate_board(
            random_flaws(seed, 2 * seed, _BOARD_MM),
            length_mm=_BOARD_MM,
            mm_per_px=scale,
            margin_mm=(0, 0),
            seed=seed,
        ).pixels
        for seed in range(_BOARDS_IN_VIDEO)
    )
    belt, frames = Belt(size=(1280, 720), gap=600), 0
    writer = cv2.VideoWriter(
        str(path), cv2.VideoWriter.fourcc(*"mp4v"), _FRAMES_PER_SECOND, belt.size
    )
    for frame in belt_frames(boards, varying_speeds(_PIXELS_A_FRAME), belt):
        writer.write(cv2.cvtColor(frame.pixels, cv2.COLOR_RGB2BGR))
        frames += 1
    writer.release()
    return frames


def _resident_mb(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * 4096 / 2**20


def _cpu_seconds(pid: int) -> float:
    """With those of its children that have ended."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / 100
