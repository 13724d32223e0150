"""Keeps a camera of any kind open: reads it without pause, and reopens it when it is lost."""

import threading
from contextlib import ExitStack
from typing import Self

from flawscope.core.errors import FlawscopeError
from flawscope.core.frames import Frame
from flawscope.station.health import Health
from flawscope.station.sources.cameras.connection import (
    EVERY_FRAME,
    SILENT_S,
    Connect,
    Connection,
    Shot,
    no_answer,
    now,
)
from flawscope.station.sources.cameras.inbox import Inbox
from flawscope.station.sources.cameras.settings import CameraSettings

REOPEN_AFTER_S = 1.0
OPEN_S = 20.0
"""Opening that takes longer has hung. A stream may wait for a key frame for several seconds."""
CLOSE_S = 0.5
"""How long leaving waits for the camera to be closed."""
MOST_HUNG = 8
"""A thread that hangs in a driver cannot be ended, so only this many are left behind."""
MOST_SPOILT = 3
"""This many spoilt frames in a row are a fault of the camera."""

_WATCH_EVERY_S = 0.05


def being_opened(name: str) -> str:
    """The problem of a camera until the first try to open it has ended."""
    return f"{name} is being opened"


class KeptOpen:
    """A `Camera` over any kind of connection."""

    def __init__(self, settings: CameraSettings, connect: Connect) -> None:
        self.name = settings.name
        self._settings, self._connect = settings, connect
        self._inbox = Inbox(self.name, being_opened(self.name))
        self._stopping = threading.Event()
        self._watcher = threading.Thread(target=self._keep_open, name="camera watch", daemon=True)

    def __enter__(self) -> Self:
        self._watcher.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._watcher.join()

    def health(self) -> Health:
        """Has a problem whenever it could not give a picture."""
        problem = self._inbox.problem
        return Health([problem] if problem else [])

    def take(self, timeout_s: float) -> Frame:
        """Give a picture that was exposed after this call."""
        return self._inbox.take(timeout_s)

    def next_frame(self, timeout_s: float) -> Frame | None:
        """Give the oldest frame not yet given, or None if none comes."""
        return self._inbox.next_frame(timeout_s)

    def _keep_open(self) -> None:
        hung: list[_Reader] = []
        while not self._stopping.is_set():
            hung = [reader for reader in hung if reader.is_alive()]
            if len(hung) < MOST_HUNG:
                hung.append(self._read_until_lost())
                self._inbox.skip()
            else:
                self._inbox.set_problem(f"the driver of {self.name} hangs; restart the station")
            self._stopping.wait(REOPEN_AFTER_S)
        self._inbox.set_problem(f"{self.name} is closed")

    def _read_until_lost(self) -> _Reader:
        reader = _Reader(self._settings, self._connect, self._inbox)
        reader.start()
        while reader.is_alive() and not self._stopping.wait(_WATCH_EVERY_S):
            if now() > reader.deadline:
                reader.give_up(str(no_answer(self._settings)))
                break
        reader.give_up(f"{self.name} is closed")
        reader.join(CLOSE_S)
        return reader


class _Reader(threading.Thread):
    """Makes every call to the driver, from opening to closing, as any of them may hang."""

    def __init__(self, settings: CameraSettings, connect: Connect, inbox: Inbox) -> None:
        super().__init__(name="camera", daemon=True)
        self.deadline = now() + OPEN_S
        """If this time passes, the driver has hung."""
        self._settings, self._connect, self._inbox = settings, connect, inbox
        self._spoilt_in_a_row = 0
        self._tested_at = now()
        self._given_up = False
        self._lock = threading.Lock()

    def give_up(self, problem: str) -> None:
        """From now on, nothing that this thread reads is passed on. The first reason stands."""
        with self._lock:
            if not self._given_up:
                self._given_up = True
                self._inbox.set_problem(problem)

    def run(self) -> None:
        # The loss is told before the camera is closed, which may take long.
        with ExitStack() as stack:
            try:
                self._read(stack.enter_context(self._connect(self._settings)))
            except FlawscopeError as error:
                self.give_up(str(error))
            except Exception as error:
                # Only its type is told: a library's own words might hold the password.
                name = self._settings.name
                self.give_up(f"the driver of {name} failed with {type(error).__name__}")

    def _read(self, connection: Connection) -> None:
        patience_s = SILENT_S + (self._settings.exposure_ms or 0) / 1000
        while not self._given_up:
            shot = connection.read(self._wanted_after())
            with self._lock:
                if self._given_up:
                    return
                if self._settings.waits_for_signal and self._inbox.problem:
                    self._inbox.set_problem(None)  # It cannot be asked for a picture as proof.
                if shot is not None:
                    self._pass_on(shot)
            self.deadline = now() + patience_s

    def _wanted_after(self) -> float:
        if self._settings.trigger != "plc":
            return EVERY_FRAME
        if not self._inbox.problem:
            return self._inbox.asked_at
        # No trigger comes while there is a problem, so the camera is tested now and then.
        if self._spoilt_in_a_row and now() > self._tested_at + REOPEN_AFTER_S:
            self._tested_at = now()
        return self._tested_at

    def _pass_on(self, shot: Shot) -> None:
        self._note_health(shot)
        self._inbox.skip(shot.lost_before)
        if self._is_wanted(shot):
            self._inbox.put(shot)
        else:
            self._inbox.skip()

    def _note_health(self, shot: Shot) -> None:
        if shot.pixels is not None:
            self._spoilt_in_a_row = 0
            self._inbox.set_problem(None)
        elif shot.spoilt and not self._settings.waits_for_signal:
            self._spoilt_in_a_row += 1
            if self._spoilt_in_a_row >= MOST_SPOILT:
                self._inbox.set_problem(f"{self._settings.name} {shot.spoilt}")

    def _is_wanted(self, shot: Shot) -> bool:
        """A triggered frame stands for a part, so it is passed on even if it is spoilt."""
        if self._settings.trigger == "continuous":
            return shot.pixels is not None
        if self._settings.trigger == "plc" and shot.exposed_after < self._inbox.asked_at:
            return False
        return shot.pixels is not None or shot.spoilt is not None
