"""Named models at work: each result is logged, watched for drift, and handed to the outputs."""

import json
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Self
from uuid import uuid4

from flawscope.boards.options import BoardOptions
from flawscope.core.errors import FlawscopeError
from flawscope.core.frames import Passage
from flawscope.core.inspector import Inspected
from flawscope.core.pictures import Encoded, Picture
from flawscope.core.results import Failure
from flawscope.models import TIMBER, Model, load, means_timber
from flawscope.report.boards.orders import describe_order
from flawscope.station.errors import Unavailable
from flawscope.station.health import Health, Reporter
from flawscope.station.housekeeping import Housekeeper
from flawscope.station.inspections import Inspection, inspect_files, inspect_unfiled
from flawscope.station.jobs import Jobs
from flawscope.station.log.damage import DamageCheck
from flawscope.station.log.log import Log
from flawscope.station.log.rows import Entry, Message
from flawscope.station.order import RunningOrder
from flawscope.station.outputs.mqtt.publisher import Publisher
from flawscope.station.outputs.plc.plc import Plc
from flawscope.station.pictures import RecentPictures
from flawscope.station.recording import entries_for, has_passed
from flawscope.station.settings import StationSettings
from flawscope.station.versions import ModelVersions, own_timber
from flawscope.station.viewfinder import Viewfinder
from flawscope.station.warnings import Warnings

_ASK_FOR_EACH = "For a result for each, send it as a batch with `each_board`."
_ONE_AT_A_TIME = "Feed them one at a time for the PLC."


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
        self.listeners: list[Callable[[Entry], None]] = []
        """Each is told of every result that is logged."""
        self.plc: Plc | None = None
        self.paused: Callable[[], AbstractContextManager[object]] = nullcontext
        """Stops the source for a while. A `Line` sets these two."""
        self.viewfinder, self.jobs = Viewfinder(), Jobs()
        self._warnings: dict[str, Warnings] = {}
        self.versions: dict[str, ModelVersions] = {}
        for model in settings.models:
            self._open(self._file_of(model))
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
        self._encoder = ThreadPoolExecutor(1, "encoding")
        self._housekeeper = Housekeeper(self.log, settings, self._recent, self._follow_models)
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
        """Serve one more, also while running."""
        versions = ModelVersions(self.log, file, self.settings.options, self.settings.name)
        versions.report_alive()
        warnings = Warnings(self.log, self.settings.name, versions, self._messages)
        # They are replaced, and not changed, as other threads go through them.
        self._warnings = self._warnings | {file.stem: warnings}
        self.versions = self.versions | {file.stem: versions}

    def change(self, settings: StationSettings) -> None:
        """Judge with other models or options from the next picture on, or refuse them."""
        for file in map(self._file_of, settings.models):
            if file.stem not in self.versions:
                self._open(file)
        first = self._file_of(settings.models[0]).stem if settings.models else self.line_model
        if (first, settings.options) == (self.line_model, self.settings.options):
            self.settings = settings
            return
        settings.check_suits(self.versions[first].model)
        with self.paused():
            self.settings = settings
            self.versions = {first: self.versions[first]} | self.versions
            for versions in self.versions.values():
                versions.suit(settings.options)

    def _file_of(self, model: str | Path) -> Path:
        return own_timber(self.log) if means_timber(model) else Path(model)

    def _offer_timber(self) -> None:
        """The page always has the timber model, unless the rules are for another of its job."""
        try:
            self._open(own_timber(self.log))
        except FlawscopeError as error:
            if all(versions.model.job != load().job for versions in self.versions.values()):
                raise
            self.notices.append(f"The timber model is not served: {error}")

    def __enter__(self) -> Self:
        self._damage_check.start()
        self._reporter.start()
        if self.mqtt:
            self.mqtt.start()
        self._housekeeper.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.jobs.interrupt()
        self._reporter.stop()
        self._damage_check.stop()
        self._housekeeper.stop()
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
        self._warnings[name].share()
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
            if new and for_order:
                board = new[0].workpiece if on_disk else None
                results, options = [one.result for one in new], options or self.settings.options
                booked = self.order.book(results, options, board=board, again=again)
                new = [one._replace(result=result) for one, result in zip(new, booked, strict=True)]
            entries = entries_for(name, new, self.settings, part_id, review=review, on_disk=on_disk)
            if entries and again:
                self.log.stop_counting(name, entries[0].part_id)
            for entry, inspection in zip(entries, new, strict=True):
                messages = self._messages("results", entry.with_its_source()) if self.mqtt else []
                is_kept = self.settings.keep_days and inspection.data and not has_passed(entry)
                self.log.add(entry, inspection.data if is_kept else None, messages)
        for entry, inspection in zip(entries, new, strict=True):
            to_save = has_passed(entry) and self.settings.keep_days > 0
            self._recent.remember(entry, inspection.data, to_save=to_save)
            self._warnings[name].take_in(entry.result)
            for tell in self.listeners:
                tell(entry)
        with suppress(Unavailable):  # the results are logged, and this is tried again
            self._warnings[name].share()
        if self.mqtt:
            self.mqtt.wake()
        return entries

    def picture(self, entry: Entry) -> bytes | None:
        """Find a result's picture: in memory, in the log, or where the camera wrote it."""
        return self._recent.find(entry.id) or self.log.pictures.of(entry)

    def bit_depth_of(self, entry: Entry) -> int | None:
        """Say how to read a result's picture. Results of format 1 do not say so themselves."""
        return entry.result.bit_depth or self.settings.options.bit_depth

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
        outputs = [output.health() for output in (self.mqtt, self.plc) if output]
        return Health.of(self._health_of_judging(), *outputs)

    def _health_of_judging(self) -> Health:
        problems = self.log.problems()
        if self._housekeeper.failure and not problems:
            problems.append(self._housekeeper.failure)
        problems += [versions.problem for versions in self.versions.values() if versions.problem]
        return Health.of(Health(problems), *(ask() for ask in self.sources))

    def _messages(self, topic: str, content: Mapping[str, object]) -> list[Message]:
        return [Message(self.settings.name, topic, json.dumps(content))] if self.mqtt else []

    def _follow_models(self) -> None:
        for name, versions in self.versions.items():
            versions.report_alive()
            self.model(name)
