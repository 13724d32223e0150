"""Someone who reads a page of the manual from the top, and does what each example says.

`sh` and `console` blocks are typed, `python` blocks are run, and `toml` and `csv` blocks are saved
under the names that the manual gives them. Ports are exchanged for free ones on this PC.
"""

import json
import re
import shlex
import shutil
import signal
import subprocess
import threading
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import httpx
import typer
from helpers import free_port, logged, needs_program, wait_for

from flawscope.boards import read_rig, read_rules
from flawscope.cli.main import app
from flawscope.station.file import read_station_file
from flawscope.station.sources.cameras.settings import CameraSettings

NOT_RUN = {
    r"python3 -m venv|\. \.venv/|(py -m )?pip ": "installs, as .ci/run and test_offline.py do",
    r"python (tools|benchmarks)/": "takes hours, and the public data sets",
    r"flawscope fetch ": "test_offline.py runs it, with an index of packages of its own",
    r"flawscope demo$": "is slow, and test_board_commands.py runs it",
    r"flawscope demo --line$": "is slow, and test_run.py runs it",
}
"""Commands by how they begin, each with the reason. Flawscope's own are still parsed."""
LANGUAGES_NOT_RUN = {
    "ini": "a systemd service, which only root can install",
    "powershell": "a Windows task",
    "iecst": "a PLC's program",
    "text": "a listing, and no example",
}
PAGE_PORT, MODBUS_PORT = "8000", "5020"
BROKER, SOME_VERSION = "mqtt://localhost/", "3f9a61c07b2e4d58"
LOG = Path("flawscope-log")


def blocks(page):
    text = page.read_text(encoding="utf-8")
    return re.findall(r"^```(\w+)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def parse(arguments):
    command = typer.main.get_command(app)
    while hasattr(command, "commands"):
        command = command.commands[arguments.pop(0)]
    command.make_context("example", arguments)


class Reader:
    """Works in the current folder. A station runs until the next is started, or the page ends."""

    def __init__(self, run, start, monkeypatch):
        self._run, self._start = run, start
        self._ports = {PAGE_PORT: free_port(), MODBUS_PORT: free_port()}
        self._variables, self._station = {}, None
        self._listening, self._ctrl_c = threading.Event(), None
        # Only a process's main thread may handle signals, and these stations run on another.
        signals = SimpleNamespace(SIGINT=signal.SIGINT, SIGTERM=signal.SIGTERM, signal=self._hear)
        monkeypatch.setattr("flawscope.cli.running.signal", signals)

    def __enter__(self):
        self._terminal = ThreadPoolExecutor(1)
        return self

    def __exit__(self, *_):
        with self._terminal:
            self._stop_station()

    def follow(self, language, text):
        match language:
            case "sh" | "console":
                for line in text.replace("\\\n", " ").splitlines():
                    self._type(line)
            case "python":
                exec(text, self._variables)
            case "toml":
                self._save_toml(text)
            case "csv":
                Path("grades.csv" if text.startswith("board,") else "products.csv").write_text(text)
            case "json":
                json.loads(text)
            case _:
                assert language in LANGUAGES_NOT_RUN

    def _save_toml(self, text):
        keys = tomllib.loads(text)
        if "grades" in keys:
            name, read = "mill.toml", read_rules
        elif "format" in keys:
            name, read = "rig.toml", read_rig
        else:
            name, read = "station.toml", read_station_file
            if "source" not in keys:  # one table of a station file, shown by itself
                text += '[source]\nreplay = "welds"\n'
        Path(name).write_text(self._with_free_ports(text))
        read(Path(name))

    def _with_free_ports(self, text):
        ports = rf"\b({'|'.join(self._ports)})\b"
        return re.sub(ports, lambda found: str(self._ports[found[0]]), text)

    def _type(self, line):
        if any(re.match(pattern, line) for pattern in NOT_RUN):
            if line.startswith("flawscope "):
                parse(shlex.split(line, comments=True)[1:])
            return
        if BROKER in line:
            line = line.replace(BROKER, f"mqtt://127.0.0.1:{self._start_broker()}/")
        if SOME_VERSION in line:
            line = line.replace(SOME_VERSION, logged(LOG)[0]["model_hash"])
        match shlex.split(self._with_free_ports(line), comments=True):
            case ["flawscope", "serve", *options]:
                port = self._ports[PAGE_PORT]
                self._start_station(["serve", "--port", str(port), *options], port=port)
            case ["flawscope", "watch", folder, *options]:
                self._start_station(["watch", folder, *options], folder=folder)
            case ["flawscope", "run", file, *options]:
                self._run_station_file(file, options)
            case ["flawscope", *arguments]:
                self._run(arguments)
            case ["curl", *arguments]:
                self._call("curl", "--fail-with-body", "--noproxy", "*", *arguments)
            case ["mbpoll", *arguments]:
                self._call("mbpoll", *arguments)
                wait_for(lambda: logged(LOG))  # as the first call is a trigger
            case words:
                assert not words, f"teach the reader this command, or add it to NOT_RUN: {line}"

    def _call(self, program, *arguments):
        ran = subprocess.run([needs_program(program), *arguments], capture_output=True, timeout=60)
        assert ran.returncode == 0, ran

    def _run_station_file(self, file, options):
        settings = read_station_file(Path(file))
        assert not isinstance(settings.source, CameraSettings), (
            "show last a file that runs anywhere"
        )
        assert not settings.mqtt
        if "--check" in options:
            self._stop_station()
            self._run(["run", file, *options])
        else:
            port = settings.page.port if settings.page else None
            folder = getattr(settings.source, "folder", None)
            self._start_station(["run", file, *options], port=port, folder=folder)

    def _start_station(self, arguments, *, port=None, folder=None):
        """See that its page answers, and that it inspects what is put in its folder."""
        self._stop_station()
        self._station = self._terminal.submit(app, arguments, standalone_mode=False)
        wait_for(lambda: self._listening.is_set() or self._station.done())
        assert not self._station.done(), self._station.result()
        if port:
            answer = httpx.get(f"http://127.0.0.1:{port}/", timeout=60, trust_env=False)
            assert "Flawscope" in answer.text
        if folder:
            name = f"new{len(logged(LOG))}"
            shutil.copy("board.jpg", Path(folder) / f"{name}_1.jpg")
            wait_for(lambda: any(name in row["part_id"] for row in logged(LOG)))

    def _hear(self, number, handler):
        self._ctrl_c = handler
        self._listening.set()

    def _stop_station(self):
        if self._listening.is_set():
            self._ctrl_c()
            self._station.result(60)
            self._listening.clear()

    def _start_broker(self):
        port = free_port()
        self._start(needs_program("mosquitto"), "-p", port, stderr=subprocess.DEVNULL)
        return port
