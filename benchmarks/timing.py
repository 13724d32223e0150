"""Measuring calls and commands."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import flawscope
from flawscope.boards import BoardInspector

HERE = Path(__file__).parent
FLAWSCOPE = (sys.executable, "-m", "flawscope")

# A child's peak memory starts from its parent's, so commands are run by a small go-between.
_GO_BETWEEN = """
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
sys.exit(status)
"""


@dataclass(frozen=True)
class Setting:
    """Where the data and the peers are, and a folder to write in."""

    data: Path
    peers: Path | None
    scratch: Path
    soak_seconds: float
    model: Path | None = None
    """The timber model whose accuracy is measured; by default, the one that ships."""
    split: str = "val"
    """Where the sawmill's frames are drawn from."""
    failures: Path | None = None
    """The folder for contact sheets, if any are wanted."""
    samples: float = 1
    """How many times the usual number of frames to draw."""

    def timber_model(self) -> BoardInspector:
        """The timber model whose accuracy is measured."""
        return flawscope.load(self.model)

    def count(self, usual: int) -> int:
        """How many to draw, where so many are usual."""
        return max(1, round(usual * self.samples))

    def peer(self, script: str, *arguments: object) -> Any:
        """What a peer's script prints last, as JSON."""
        command = [str(part) for part in (self.peers, HERE / script, *arguments)]
        ran = subprocess.run(command, capture_output=True, text=True, check=True, cwd=self.scratch)
        return json.loads(ran.stdout.splitlines()[-1])

    @contextmanager
    def peer_passes(self, name: str, threads: int) -> Iterator[dict[str, Callable[[], object]]]:
        """By its name, a call that waits for one forward pass of a peer; nothing without peers."""
        if self.peers is None:
            yield {}
            return
        command = [str(part) for part in (self.peers, HERE / "peer_openvino.py", name, threads)]
        pipe = subprocess.PIPE
        with subprocess.Popen(
            command, stdin=pipe, stdout=pipe, bufsize=0, cwd=self.scratch
        ) as peer:

            def one_pass() -> None:
                assert peer.stdin and peer.stdout
                peer.stdin.write(b"\n")
                if not peer.stdout.readline():
                    raise RuntimeError(f"{name} has stopped")

            yield {name: one_pass}


def medians_ms(*calls: Callable[[], object], rounds: int) -> list[float]:
    """The calls take turns, after a round to warm up, so that all meet the same machine."""
    seconds: list[list[float]] = [[] for _ in calls]
    for _ in range(rounds + 1):
        for call, taken in zip(calls, seconds, strict=True):
            started = time.perf_counter()
            call()
            taken.append(time.perf_counter() - started)
    return [1000 * statistics.median(taken[1:]) for taken in seconds]


def command(*arguments: object, rounds: int = 1) -> str:
    """The median seconds and peak memory of a `flawscope` command, start-up included."""
    figures = []
    for _ in range(rounds):
        whole = [sys.executable, "-S", "-c", _GO_BETWEEN, *FLAWSCOPE, *map(str, arguments)]
        ran = subprocess.run(whole, capture_output=True, text=True, check=False)
        # The status is also 1 when a picture is not judged, as a few real frames are not.
        if ran.returncode > 1 or "Traceback" in ran.stderr:
            raise RuntimeError(ran.stderr)
        figures.append([float(figure) for figure in ran.stdout.split()])
    seconds, megabytes = map(statistics.median, zip(*figures, strict=True))
    return f"{seconds:.2f} s, {megabytes:.0f} MB"


def say(name: str, figure: object) -> None:
    """Print one line of results."""
    print(f"{name:<62} {figure}", flush=True)
