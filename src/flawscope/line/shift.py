"""What runs all shift: named models whose results are logged, watched for drift and published."""

import hashlib
import json
import logging
import operator
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any, Self
from uuid import uuid4

import numpy as np

from flawscope.core.conditions import watched_figures
from flawscope.core.errors import FlawscopeError
from flawscope.core.results import BoardResult, Failure, PartResult, Result
from flawscope.io.images import Encoded
from flawscope.line import mqtt
from flawscope.line.drift import Drift
from flawscope.line.log import Entry, Log
from flawscope.line.station import Station
from flawscope.models import TIMBER, load, model_path

_RECENT_BYTES, _RECENT_PICTURES = 64 * 2**20, 200
_EXPIRE_EVERY_S = 600

Later = Callable[[Callable[[], None]], object]

logger = logging.getLogger("flawscope")


@dataclass(frozen=True)
class Served:
    """A model in use. `file` is where a changed one is saved."""

    station: Station
    file: Path
    drift: Drift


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
    ) -> None:
        if not keep_days >= 0:
            raise FlawscopeError(f"--keep-days must be 0 or more, not {keep_days}")
        self.log, self._options, self._sender, self._keep_days = (
            Log(folder),
            options,
            sender,
            keep_days,
        )
        self.publisher = mqtt.Publisher(broker, self.log, sender, self.problems) if broker else None
        self._recent: OrderedDict[str, bytes] = OrderedDict()
        self._lock, self._ended = threading.Lock(), threading.Event()
        self.models: dict[str, Served] = {}
        for model in models:
            name = Path(model).stem
            if name in self.models:
                raise FlawscopeError(f"two models are named {name}; rename one of the files")
            # The shipped model is never changed; what replaces it lies beside the log.
            self.open(
                name, folder / f"{TIMBER}.flaw" if model_path(model) != Path(model) else Path(model)
            )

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
        shipped = file == self.log.folder / f"{TIMBER}.flaw" and not file.exists()
        model = load(None if shipped else file)
        station = Station(model, self._options)
        if model.describe()["job"] == "boards":  # loading has already run a model of parts
            plank = np.random.default_rng(0).integers(170, 190, (300, 200), np.uint8)
            station.inspect(np.pad(plank, ((0, 0), (20, 20))))
        self.models[name] = Served(station, file, Drift(model.summary.get("usual", {})))
        self._note_warnings(name, announce=False)

    def inspect(
        self,
        name: str,
        picture: Encoded,
        *,
        part_id: str | None = None,
        review: bool = False,
        later: Later = operator.call,
        **options: Any,
    ) -> tuple[str, Result]:
        """Inspect and log, and give the result with its id."""
        served = self.models[name]
        result = served.station.inspect(picture, **options)[0]
        result_id = uuid4().hex
        self.record(
            name, result, picture.data, result_id, part_id=part_id, review=review, later=later
        )
        return result_id, result

    def record(
        self,
        name: str,
        result: Result,
        data: bytes,
        result_id: str,
        *,
        part_id: str | None = None,
        path: str | None = None,
        review: bool = False,
        later: Later = operator.call,
    ) -> bool:
        """Log a result and queue it for the broker. False if its id was logged before.

        `later` may put off storing the picture until the answer has gone.
        """
        served, text = self.models[name], result.to_json()
        review = (review or _needs_review(result)) and not isinstance(result, Failure)
        header = {
            "id": result_id,
            "time": time.time(),
            "part_id": _storable(part_id or PureWindowsPath(result.image).stem),
            "model": name,
            "model_hash": served.station.model.digest,
        }
        entry = Entry(
            **header,  # type: ignore[arg-type]
            picture_hash=picture_hash(data),
            path=path and _storable(path),
            outcome=outcome_of(result),
            needs_review=review,
            result=text,
        )
        messages = (
            [(self._sender, "results", json.dumps(header | result.to_dict()))]
            if self.publisher
            else []
        )
        if not self.log.add(entry, messages):
            return False
        if self._keep_days > 0 and (review or entry.outcome == "fail"):
            later(partial(self.log.keep_picture, result_id, data))
        with self._lock:
            self._recent[result_id] = data
            while (
                len(self._recent) > _RECENT_PICTURES
                or sum(map(len, self._recent.values())) > _RECENT_BYTES
            ):
                self._recent.popitem(last=False)
            if not isinstance(result, Failure) and served.drift.add(watched_figures(result)):
                self._note_warnings(name, announce=True)
        if self.publisher:
            self.publisher.wake()
        return True

    def picture(self, result_id: str) -> bytes | None:
        """A result's picture, if it is recent, was kept, or still lies unchanged where it was."""
        if (recent := self._recent.get(result_id)) is not None:
            return recent
        query = (
            "SELECT path, picture_hash, data FROM results "
            "LEFT JOIN pictures USING (id) WHERE id = ?"
        )
        for row in self.log.read(query, result_id):
            if row["data"] is None and row["path"] and Path(row["path"]).is_file():
                data = Path(row["path"]).read_bytes()
                return data if picture_hash(data) == row["picture_hash"] else None
            return row["data"]
        return None

    def warnings(self, name: str) -> list[str]:
        """Of drift, from every process that shares the log."""
        rows = self.log.read("SELECT warnings FROM warnings WHERE model = ?", name)
        return [warning for row in rows for warning in json.loads(row["warnings"])]

    def problems(self) -> list[str]:
        """Why the line is not healthy; nothing if it is."""
        problems = self.log.problems()
        if self.publisher:
            if self.publisher.waiting() >= mqtt.FULL_OUTBOX:
                problems.append(
                    f"the outbox is full: {mqtt.FULL_OUTBOX} messages wait for the broker"
                )
            problems += filter(None, [self.publisher.refusal])
        return problems

    def _note_warnings(self, name: str, *, announce: bool) -> None:
        warnings = list(self.models[name].drift.warnings.values())
        with self.log.writing() as database:
            database.execute(
                "REPLACE INTO warnings VALUES (?, ?, ?)", (self._sender, name, json.dumps(warnings))
            )
            if announce and self.publisher:
                message = {
                    "id": uuid4().hex,
                    "time": time.time(),
                    "model": name,
                    "warnings": warnings,
                }
                database.execute(
                    "INSERT INTO outbox VALUES (NULL, ?, 'warnings', ?)",
                    (self._sender, json.dumps(message)),
                )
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


def picture_hash(data: bytes) -> str:
    """What a picture's content is known by."""
    return hashlib.sha256(data).hexdigest()[:32]


def outcome_of(result: Result) -> str:
    """The one word or two by which results are counted."""
    if isinstance(result, PartResult):
        return result.verdict or result.label
    if isinstance(result, Failure):
        return "error"
    if result.grade:
        return f"grade {result.grade}"
    return "no board" if result.board is None else "defects" if result.defects else "clear"


def _needs_review(result: Result) -> bool:
    if isinstance(result, BoardResult):
        return bool(result.grading.borderline if result.grading else result.doubtful)
    return isinstance(result, PartResult) and result.verdict == "review"


def _storable(text: str) -> str:
    """SQLite takes no file name that is not valid Unicode."""
    return text.encode(errors="backslashreplace").decode()
