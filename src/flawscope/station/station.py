"""What runs all shift: named models whose results are logged, watched for drift and published."""

import json
import logging
import operator
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple, Self
from uuid import uuid4

import numpy as np

from flawscope.batch.job import Station
from flawscope.boards.geometry.joining import Grouping
from flawscope.boards.inspector import BoardInspector
from flawscope.core.conditions import watched_figures
from flawscope.core.errors import FlawscopeError
from flawscope.core.results import BoardResult, Failure, Result
from flawscope.io.encoding import encode
from flawscope.io.images import Encoded
from flawscope.models import TIMBER, load, model_path
from flawscope.station.drift import Drift
from flawscope.station.log.log import Entry, Log, Message
from flawscope.station.outcomes import needs_review, outcome_of
from flawscope.station.outputs import mqtt
from flawscope.station.pictures import Pictures, picture_hash

_EXPIRE_EVERY_S = 600

Later = Callable[[Callable[[], None]], object]

logger = logging.getLogger("flawscope")


@dataclass(frozen=True)
class Served:
    """A model in use. `file` is where a changed one is saved."""

    station: Station
    file: Path
    drift: Drift


class Inspection(NamedTuple):
    """A result on its way to the log, with the picture file that its boxes refer to."""

    result: Result
    data: bytes
    readable: bool = True
    id: str = ""


class Shift:
    """Use it as a context manager."""

    def __init__(
        self,
        models: Sequence[str],
        options: dict[str, Any],
        *,
        folder: Path,
        sender: str,
        broker: str | None = None,
        keep_days: float = 30,
        grouping: Grouping | None = None,
    ) -> None:
        if not keep_days >= 0:
            raise FlawscopeError(f"`keep_days` must be 0 or more, not {keep_days}")
        self._options, self._sender, self._keep_days = options, sender, keep_days
        self.grouping = grouping or Grouping()
        self.log = Log(folder)
        self.pictures = Pictures(self.log)
        self.publisher = mqtt.Publisher(broker, self.log, sender, self.problems) if broker else None
        self._lock, self._ended = threading.Lock(), threading.Event()
        self.models: dict[str, Served] = {}
        # The shipped model is never changed; what replaces it lies beside the log.
        self._own_timber = folder / f"{TIMBER}.flaw"
        for model in map(Path, models):
            if model.stem in self.models:
                raise FlawscopeError(f"two models are named {model.stem}; rename one of the files")
            self.open(model.stem, model if model_path(model) == model else self._own_timber)

    def __enter__(self) -> Self:
        if self.publisher:
            self.publisher.start()
        threading.Thread(target=self._expire, name="retention", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        if self.publisher:
            self.publisher.stop()
        self.log.close()

    def open(self, name: str, file: Path) -> None:
        """Load a model, warm it up, and only then put it to use."""
        model = load(None if file == self._own_timber and not file.exists() else file)
        station = Station(model, self._options)
        if isinstance(model, BoardInspector):  # loading has already run a model of parts
            plank = np.random.default_rng(0).integers(170, 190, (300, 200), np.uint8)
            station.inspect(np.pad(plank, ((0, 0), (20, 20))))
        self.models[name] = Served(station, file, Drift(model.summary.get("usual", {})))
        self._note_warnings(name, announce=False)

    def joins(self, name: str) -> bool:
        """Whether a board comes to this model in several pictures."""
        return bool(self.grouping) and isinstance(self.models[name].station.model, BoardInspector)

    def examine(
        self, name: str, contents: Mapping[Path, bytes], **options: Any
    ) -> list[Inspection]:
        """Inspect these files as the command line would. Nothing is logged."""
        station, inspections = self.models[name].station.with_options(options), []
        sources = {path: Encoded(str(path), data) for path, data in contents.items()}
        for board in (self.grouping if self.joins(name) else Grouping())([*contents]):
            for result, picture in station.inspect_board(board, sources.__getitem__):
                data = contents[Path(result.image)]
                if picture and isinstance(result, BoardResult) and result.frames:
                    data = encode(picture.pixels, quality=95)
                inspections.append(Inspection(result, data, picture is not None, uuid4().hex))
        return inspections

    def examine_one(self, name: str, picture: Encoded, **options: Any) -> Inspection:
        """Inspect one picture by itself. Nothing is logged."""
        result, read = self.models[name].station.inspect(picture, **options)
        return Inspection(result, picture.data, read is not None, uuid4().hex)

    def record(
        self,
        name: str,
        inspection: Inspection,
        *,
        part_id: str | None = None,
        path: str | None = None,
        review: bool = False,
        later: Later = operator.call,
    ) -> bool:
        """Log a result and queue it for the broker. False if its id was logged before.

        `later` may put off storing the picture until the answer has gone.
        """
        served, (result, data, _, result_id) = self.models[name], inspection
        board_id = PureWindowsPath(getattr(result, "board_id", None) or "").name
        entry = Entry(
            id=result_id,
            time=time.time(),
            part_id=_storable(part_id or board_id or PureWindowsPath(result.image).stem),
            model=name,
            model_hash=served.station.model.digest,
            picture_hash=picture_hash(data),
            path=path and _storable(path),
            outcome=outcome_of(result),
            needs_review=(review or needs_review(result)) and not isinstance(result, Failure),
            result=result.to_json(),
        )
        keys = ("id", "time", "part_id", "model", "model_hash")
        header = {key: getattr(entry, key) for key in keys}
        if not self.log.add(entry, self._message("results", lambda: header | result.to_dict())):
            return False
        if self._keep_days > 0 and (entry.needs_review or entry.outcome == "fail"):
            later(partial(self.log.keep_picture, result_id, data))
        self.pictures.remember(result_id, data)
        with self._lock:
            if not isinstance(result, Failure) and served.drift.add(watched_figures(result)):
                self._note_warnings(name, announce=True)
        if self.publisher:
            self.publisher.wake()
        return True

    def problems(self) -> list[str]:
        """Why the line is not healthy; nothing if it is."""
        return self.log.problems() + (self.publisher.problems() if self.publisher else [])

    def _message(self, topic: str, content: Callable[[], dict[str, Any]]) -> Message | None:
        return Message(self._sender, topic, json.dumps(content())) if self.publisher else None

    def _note_warnings(self, name: str, *, announce: bool) -> None:
        warnings = list(self.models[name].drift.warnings.values())
        content = {"id": uuid4().hex, "time": time.time(), "model": name, "warnings": warnings}
        message = self._message("warnings", lambda: content) if announce else None
        self.log.set_warnings(self._sender, name, warnings, message)
        for warning in warnings:
            logger.warning(warning)

    def _expire(self) -> None:
        while True:
            try:
                self.log.expire(self._keep_days)
            except FlawscopeError as error:
                if not self._ended.is_set():
                    logger.error(error)
            if self._ended.wait(_EXPIRE_EVERY_S):
                return


def _storable(text: str) -> str:
    """SQLite takes no file name that is not valid Unicode."""
    return text.encode(errors="backslashreplace").decode()
