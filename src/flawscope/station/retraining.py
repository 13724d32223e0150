"""Training a model again on its corrections, and trying it beside the old one before a switch."""

import json
import multiprocessing
import shutil
import signal
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Literal

from flawscope.core.errors import FlawscopeError
from flawscope.core.retraining import Lesson, Retrained
from flawscope.core.threads import set_threads, threads
from flawscope.io.atomic import write_file
from flawscope.io.output_folders import claim_folder
from flawscope.models import Model
from flawscope.report.tables import sentence
from flawscope.station.corrections import save_pictures
from flawscope.station.station import Station


class Retraining:
    """One model's latest attempt. Training has a process of its own, so it cannot stop the line."""

    def __init__(self, station: Station, name: str) -> None:
        """A model that was ready before a restart still is."""
        self.state: Literal["running", "ready", "failed", "switched"] | None = None
        self.message = ""
        self.comparison: list[tuple[str, str, str]] = []
        """A measure, then its value for the old model and for the new."""
        self._station, self._versions = station, station.versions[name]
        self._folder = station.log.folder / "retraining" / name / "attempt"
        self._new_file, self._answer_file = self._folder / "new.flaw", self._folder / "answer.json"
        self._process: BaseProcess | None = None
        with suppress(OSError, ValueError, TypeError):
            self._offer(Retrained(*json.loads(self._answer_file.read_bytes())))

    def start(self, minutes: float | None = None) -> None:
        """Begin, in the background. `minutes` is how long a network trains."""
        if not self._station.log.counts(self._versions.name, last=0).corrected:
            raise FlawscopeError("there is nothing new to learn from; review some pictures first")
        self.state, self.message, self.comparison = "running", "Gathering the pictures", []
        threading.Thread(target=self._run, args=[minutes], name="retraining", daemon=True).start()

    def stop(self) -> None:
        """End the training process, if there is one."""
        if self._process:
            self._process.kill()

    def switch(self) -> None:
        """Put the new model to use. If it is refused, nothing changes."""
        if self.state != "ready":
            raise FlawscopeError("no retrained model is ready")
        old = self._versions.switch(self._new_file, "retrained", keep_beside=True)
        self._answer_file.unlink(missing_ok=True)
        self.state = "switched"
        self.message = f"The new model is served, from {self._versions.file}."
        if old:
            self.message += f" The old one is kept as {old.name}."

    def _run(self, minutes: float | None) -> None:
        try:
            answer = self._train(self._versions.in_use(), self._gather(minutes))
            write_file(self._answer_file, json.dumps(answer))
            self._offer(answer)
        except Exception as error:  # whatever it is, the page must not wait for ever
            self.message, self.state = str(error), "failed"

    def _offer(self, answer: Retrained) -> None:
        old, new, warnings = answer
        self.comparison = [(sentence(name), old.get(name, "-"), new[name]) for name in new]
        advice = "Compare the two, then switch if the new one is better."
        try:
            self._versions.check(self._new_file)
        except FlawscopeError as refusal:
            advice = f"A switch would be refused: {refusal}. It will still be here after a restart."
        self.message, self.state = " ".join([*warnings, advice]), "ready"

    def _gather(self, minutes: float | None) -> Lesson:
        shutil.rmtree(self._folder, ignore_errors=True)
        claim_folder(self._folder)  # the log may lie in a watched folder
        pictures = save_pictures(self._station.log, self._versions.name, self._folder)
        backbone = self._station.settings.backbone
        return Lesson(pictures["train"], pictures["val"], self._new_file, minutes, backbone)

    def _train(self, model: Model, lesson: Lesson) -> Retrained:
        context = multiprocessing.get_context("spawn")
        inbox, outbox = context.Pipe(duplex=False)
        spare_threads = max(threads() - 1, 1)
        process = context.Process(
            target=_retrain, args=(model, lesson, spare_threads, outbox), daemon=True
        )
        process.start()
        self._process = process
        outbox.close()
        try:
            while isinstance(answer := inbox.recv(), str):
                self.message = answer
        except EOFError:
            raise FlawscopeError("training was stopped, or ran out of memory") from None
        finally:
            inbox.close()
            process.join()
        if isinstance(answer, FlawscopeError):
            raise answer
        return answer


def _retrain(model: Model, lesson: Lesson, thread_count: int, outbox: Connection) -> None:
    """Send the progress as text, and last the outcome. If the station has gone, sending ends it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    set_threads(thread_count)
    last_said = ""

    def progress(stage: str, done: float) -> None:
        nonlocal last_said
        if (said := f"{stage}: {done:.0%}") != last_said:
            last_said = said
            outbox.send(said)

    with suppress(BrokenPipeError):
        try:
            outbox.send(model.retrain(lesson, progress))
        except FlawscopeError as error:
            outbox.send(FlawscopeError(str(error)))
        except Exception as error:
            outbox.send(FlawscopeError(f"training failed: {error!r}"))
