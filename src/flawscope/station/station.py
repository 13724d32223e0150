"""Named models at work: each result is logged, watched for drift, and handed to the outputs."""

import json
import logging
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Self
from uuid import uuid4

from flawscope.boards.options import BoardOptions
from flawscope.core.conditions import watched_figures
from flawscope.core.errors import FlawscopeError
from flawscope.core.frames import Passage
from flawscope.core.inspector import Inspected
from flawscope.core.pictures import Encoded, Picture, picture_hash
from flawscope.core.results import Failure
from flawscope.models import TIMBER, Model, load, means_timber
from flawscope.report.boards.orders import describe_order
from flawscope.station.drift import Drift
from flawscope.station.errors import Unavailable
from flawscope.station.health import Health, Reporter
from flawscope.station.inspections import Inspection, inspect_files, inspect_unfiled
from flawscope.station.log.damage import DamageCheck
from flawscope.station.log.log import ALIVE_S, Log
from flawscope.station.log.rows import Entry, Message
from flawscope.station.order import RunningOrder
from flawscope.station.outputs.mqtt.publisher import Publisher
from flawscope.station.pictures import RecentPictures, read_if_unchanged
from flawscope.station.settings import StationSettings
from flawscope.station.versions import ModelVersions, own_timber

_TICK_S = ALIVE_S / 5
_EXPIRE_EVERY_S = 600
_ASK_FOR_EACH = "For a result for each, send it as a batch with `each_board`."
_ONE_AT_A_TIME = "Feed them one at a time for the PLC."

logger = logging.getLogger("flawscope")


class Station:
    """Use it as a context manager. Threads may share it."""

    def __init__(self, settings: StationSettings) -> None:
        self.settings, self.log = settings, Log(settings.log)
        self.notices: list[str] = []
        """What whoever starts it should be told once."""
        self.mqtt: Publisher | None = None
        if settings.mqtt:
            self.mqtt = Publisher(settings.mqtt, self.log, settings.name, self.health)
        self.sources: list[Callable[[], Health]] = []
        """How to ask each source of pictures for its health."""
        self.outputs: list[Callable[[], Health]] = [self.mqtt.health] if self.mqtt else []
        """The same for what takes the results."""
        self.versions: dict[str, ModelVersions] = {}
        for model in settings.models:
            self._open(own_timber(self.log) if means_timber(model) else Path(model))
        if settings.page and TIMBER not in self.versions:
            self._offer_timber()
        if not settings.keep_days:
            self.notices.append("`keep_days` is 0: no pictures are kept, so none wait for review.")
        if settings.plc and settings.options.products and not settings.options.rules:
            self.notices.append("Without `rules` no board has a grade, so Pass stays low.")
        self.order = RunningOrder(self.log, settings.options.products)
        if lines := self.order.lines():
            self.notices.append(describe_order(lines))
        self._recent = RecentPictures()
        self._drift = {name: Drift(one.model.usual) for name, one in self.versions.items()}
        self._warnings: dict[str, list[str]] = {name: [] for name in self.versions}
        self._lock, self._ended = threading.Lock(), threading.Event()
        self._keeper = threading.Thread(target=self._keep_house, name="housekeeping", daemon=True)
        self._encoder = ThreadPoolExecutor(1, "encoding")
        self._house_failure = ""
        self._damage_check = DamageCheck(self.log)
        self._reporter = Reporter(self.log, settings.name, self._own_health)

    @property
    def line_model(self) -> str:
        """The name of the model that judges what the source takes."""
        return next(iter(self.versions))

    @property
    def takes_each_board(self) -> bool:
        """Whether the source's boards are judged side by side. A PLC could not tell them apart."""
        return self.settings.plc is None

    def _open(self, file: Path) -> None:
        settings = self.settings
        self.versions[file.stem] = ModelVersions(self.log, file, settings.options, settings.name)

    def _offer_timber(self) -> None:
        """The page always has the timber model, unless the rules are for another of its job."""
        try:
            self._open(own_timber(self.log))
        except FlawscopeError as error:
            if all(versions.model.job != load().job for versions in self.versions.values()):
                raise
            self.notices.append(f"The timber model is not served: {error}")

    def __enter__(self) -> Self:
        for name, versions in self.versions.items():
            versions.report_alive()
            self.log.set_warnings(self.settings.name, name, [], [])
        self._damage_check.start()
        self._reporter.start()
        if self.mqtt:
            self.mqtt.start()
        self._keeper.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._reporter.stop()
        self._damage_check.stop()
        self._keeper.join()
        self._encoder.shutdown()
        if self.mqtt:
            self.mqtt.stop()
        with suppress(Unavailable):  # the others will find it silent soon enough
            for versions in self.versions.values():
                versions.report_stopped()
            self.log.share_problems(self.settings.name, [])
        self.log.close()

    def model(self, name: str) -> Model:
        """Give the model of that name as it is now, even if it cannot judge."""
        self.versions[name].refresh()
        self._announce_warnings(name)
        return self.versions[name].model

    def inspect(
        self,
        name: str,
        files: Sequence[Encoded],
        options: BoardOptions | None = None,
        *,
        each_board: bool = True,
    ) -> list[Inspection]:
        """Inspect these files as a batch would, by default with the station's own options.

        Without `each_board`, a picture of several boards gives one result, which is not judged.
        """
        model, options = self.versions[name].in_use(), options or self.settings.options
        advice = _ASK_FOR_EACH if self.takes_each_board else _ONE_AT_A_TIME
        return inspect_files(model, files, options, if_several=None if each_board else advice)

    def inspect_picture(self, picture: Picture) -> list[Inspection]:
        """Inspect a frame that the source has taken."""
        model = self.versions[self.line_model].in_use()
        inspect = partial(model.inspect_picture, picture, self.settings.options)
        return self._inspect_unfiled(model, picture, inspect)

    def inspect_passage(self, passage: Passage) -> list[Inspection]:
        """Inspect what has passed under the source's camera."""
        model = self.versions[self.line_model].in_use()
        inspect = partial(model.inspect_passage, passage, self.settings.options)
        return self._inspect_unfiled(model, passage.picture, inspect)

    def _inspect_unfiled(
        self, model: Model, picture: Picture, inspect: Callable[[], list[Inspected]]
    ) -> list[Inspection]:
        advice = None if self.takes_each_board else _ONE_AT_A_TIME
        return inspect_unfiled(model, picture, inspect, self._encoder, if_several=advice)

    def failed(self, image: str, error: str, data: bytes = b"") -> Inspection:
        """Give the source's result for a picture that could not be had or read."""
        digest = self.versions[self.line_model].model.digest
        failure = Failure(image=image, error=error)
        return Inspection(uuid4().hex, failure, digest, None, data, readable=False)

    def record(
        self,
        name: str,
        inspections: Sequence[Inspection],
        options: BoardOptions | None = None,
        *,
        part_id: str | None = None,
        review: bool = False,
        for_order: bool = True,
        on_disk: bool = False,
        again: bool = False,
    ) -> list[Entry]:
        """Log results, count their pieces and hand them to the outputs: all or none.

        Returns those whose ids were new, with the cut plans that the order left them. `on_disk`
        says that they are one board's or part's, whose pictures' names are paths. `again` says
        that this board was logged before with fewer pictures.
        """
        with self.log.transaction():
            new = [inspection for inspection in inspections if not self.log.has(inspection.id)]
            results = [inspection.result for inspection in new]
            if new and for_order:
                board = new[0].workpiece if on_disk else None
                options = options or self.settings.options
                results = self.order.book(results, options, board=board, again=again)
            entries = [
                self._add_to_log(name, inspection._replace(result=result), part_id, review, on_disk)
                for inspection, result in zip(new, results, strict=True)
            ]
        for inspection in new:
            self._recent.remember(inspection.id, inspection.data)
            if not isinstance(inspection.result, Failure):
                with self._lock:
                    self._drift[name].add(watched_figures(inspection.result))
        with suppress(Unavailable):  # the results are logged, and this is tried again
            self._announce_warnings(name)
        if self.mqtt:
            self.mqtt.wake()
        return entries

    def _add_to_log(
        self, name: str, inspection: Inspection, part_id: str | None, review: bool, on_disk: bool
    ) -> Entry:
        result, workpiece = inspection.result, PureWindowsPath(inspection.workpiece or "").name
        can_keep = inspection.readable and self.settings.keep_days > 0
        entry = Entry(
            id=inspection.id,
            time=time.time(),
            part_id=_storable(part_id or workpiece or PureWindowsPath(result.image).stem),
            model=name,
            model_hash=inspection.model_hash,
            picture_hash=picture_hash(inspection.data),
            path=_storable(result.image) if on_disk and not inspection.joined else None,
            needs_review=can_keep and (review or result.needs_review),
            result=result,
            sender=self.settings.name,
            keep_days=self.settings.keep_days,
        )
        keeps_picture = entry.needs_review or (can_keep and result.rejected)
        messages = self._messages("results", _with_its_source(entry)) if self.mqtt else []
        self.log.add(entry, inspection.data if keeps_picture else None, messages)
        return entry

    def picture(self, entry: Entry) -> bytes | None:
        """Find a result's picture: in memory, in the log, or where the camera wrote it."""
        kept = self._recent.find(entry.id) or self.log.picture(entry.id)
        return kept or read_if_unchanged(entry.path, entry.picture_hash)

    def health(self) -> Health:
        """Say how the line is, without waiting for the log, the broker or a folder."""
        return Health.of(self._own_health(), Health(notes=self._reporter.about_others))

    def problems(self) -> list[str]:
        """Say why the line is not healthy; nothing if it is."""
        return list(self.health().problems)

    def problems_of_judging(self) -> list[str]:
        """Say why no picture can be taken, judged and logged just now. This never waits."""
        return list(self._health_of_judging().problems)

    def _own_health(self) -> Health:
        return Health.of(self._health_of_judging(), *(ask() for ask in self.outputs))

    def _health_of_judging(self) -> Health:
        problems = self.log.problems()
        if self._house_failure and not problems:
            problems.append(self._house_failure)
        problems += [versions.problem for versions in self.versions.values() if versions.problem]
        return Health.of(Health(problems), *(ask() for ask in self.sources))

    def _messages(self, topic: str, content: Mapping[str, object]) -> list[Message]:
        return [Message(self.settings.name, topic, json.dumps(content))] if self.mqtt else []

    def _announce_warnings(self, name: str) -> None:
        """Tell the log, the outputs and the terminal, if a warning has begun or ended."""
        versions = self.versions[name]
        with self._lock:
            if self._drift[name].usual != versions.model.usual:
                self._drift[name] = Drift(versions.model.usual)
            warnings = list(self._drift[name].warnings.values())
            warnings += [versions.warning] if versions.warning else []
            if warnings == self._warnings[name]:
                return
            content = {"id": uuid4().hex, "time": time.time(), "model": name, "warnings": warnings}
            messages = self._messages("warnings", content)
            self.log.set_warnings(self.settings.name, name, warnings, messages)
            self._warnings[name] = warnings
        for warning in warnings:
            logger.warning(warning)

    def _keep_house(self) -> None:
        """Follow the models while no pictures come, and let old pictures go."""
        next_expiry = 0.0
        while True:
            try:
                if time.monotonic() >= next_expiry:
                    next_expiry = time.monotonic() + _EXPIRE_EVERY_S
                    self.log.expire(self.settings.name, self.settings.keep_days)
                if self._ended.wait(_TICK_S):
                    return
                for name, versions in self.versions.items():
                    versions.report_alive()
                    self.model(name)
                self._house_failure = ""
            except Unavailable as error:
                self._house_failure = "" if self.log.problems() else str(error)


def _with_its_source(entry: Entry) -> dict[str, object]:
    source = {
        "id": entry.id,
        "time": entry.time,
        "part_id": entry.part_id,
        "model": entry.model,
        "model_hash": entry.model_hash,
    }
    return source | entry.result.to_dict()


def _storable(text: str) -> str:
    """SQLite takes no file name that is not valid Unicode."""
    return text.encode(errors="backslashreplace").decode()
