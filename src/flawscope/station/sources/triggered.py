"""Sources that give one picture for each trigger: the PLC's, or the camera's own."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from flawscope.core.errors import FlawscopeError, PictureError
from flawscope.core.frames import Frame
from flawscope.core.pictures import Encoded, Picture
from flawscope.station.dispatch import Dispatcher
from flawscope.station.health import Health
from flawscope.station.inspections import Inspection
from flawscope.station.outputs.plc.plc import Trigger
from flawscope.station.sources.cameras.camera import Camera, CameraLost, Ended
from flawscope.station.sources.cameras.settings import CameraSettings
from flawscope.station.sources.source import LOOK_UP_S, name_for_now
from flawscope.station.sources.worker import Worker

_MOST_LOST_RESULTS = 1000
"""A longer gap is a camera whose count has jumped, and not so many parts."""
_IDLE_S = 10.0
"""Only a line that has stood for this long takes pictures for show, as one may delay a trigger."""
_GLIMPSE_S = 0.5
_LATEST_START_S = 1.0
"""A camera that is asked any later than this after the trigger may well see another part."""


class TriggeredByPlc:
    """A `Source` that takes a picture when the PLC asks, even while it inspects earlier ones."""

    def __init__(self, camera: Camera, dispatcher: Dispatcher) -> None:
        self._camera, self._dispatcher = camera, dispatcher
        self._has_ended = False

    def health(self) -> Health:
        return self._camera.health()

    def run(self, stop: threading.Event) -> None:
        plc = self._dispatcher.plc
        assert plc
        last_trigger = -math.inf
        with Worker() as worker:
            while not (stop.is_set() or self._has_ended):
                if trigger := plc.next_trigger(LOOK_UP_S):
                    worker.give(self._work_on(trigger))
                    last_trigger = time.monotonic()
                elif time.monotonic() - last_trigger > _IDLE_S:
                    self._show_the_view()
                worker.catch_up()

    @property
    def _is_live(self) -> bool:
        return isinstance(self._dispatcher.station.settings.source, CameraSettings)

    def _show_the_view(self) -> None:
        """A recording is left alone, as its next picture is for the next trigger."""
        station = self._dispatcher.station
        if station.viewfinder.is_watched and self._is_live:
            with suppress(FlawscopeError):
                station.viewfinder.show(self._camera.take(_GLIMPSE_S), is_triggered=False)

    def _work_on(self, trigger: Trigger) -> Callable[[], None]:
        """Take the picture now, and give what is left to do."""
        name = name_for_now(trigger.number)
        try:
            taken = self._take(trigger)
        except FlawscopeError as error:
            self._has_ended = isinstance(error, Ended)
            return partial(self._dispatcher.refuse, trigger, name, str(error))
        return partial(_dispatch, self._dispatcher, trigger, name, taken)

    def _take(self, trigger: Trigger) -> Frame | Encoded:
        plc = self._dispatcher.station.settings.plc
        assert plc
        # A picture taken now would show another part.
        if trigger.why_undelivered:
            raise PictureError(f"no picture was taken, as {trigger.why_undelivered}")
        if self._is_live and (late := time.monotonic() - trigger.time) > _LATEST_START_S:
            raise PictureError(f"no picture was taken, as it would have been {late:.1f} s late")
        return self._camera.take(trigger.time + plc.deadline - time.monotonic())


class TriggeredByCamera:
    """A `Source` for which each frame shows one part or board. A lost frame is a part not seen."""

    def __init__(self, camera: Camera, dispatcher: Dispatcher) -> None:
        self._camera, self._dispatcher = camera, dispatcher
        self._next_number: int | None = None
        self._count = 0

    def health(self) -> Health:
        return self._camera.health()

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            self._dispatcher.alive()
            try:
                taken = self._camera.next_frame(LOOK_UP_S)
            except Ended:
                return
            except CameraLost:  # how many parts pass meanwhile cannot be known
                self._next_number = None
            except PictureError as error:
                self._refuse(str(error))
                if self._next_number is not None:
                    self._next_number += 1
            else:
                if taken:
                    self._take_in(taken)

    def _take_in(self, taken: Frame | Encoded) -> None:
        if isinstance(taken, Frame):
            lost = 0 if self._next_number is None else taken.number - self._next_number
            for _ in range(min(lost, _MOST_LOST_RESULTS)):
                self._refuse(
                    f"{self._camera.name} took a picture that was lost on the way; "
                    "trigger less often, or check its cable"
                )
            self._next_number = taken.number + 1
        _dispatch(self._dispatcher, self._dispatcher.expect(), self._next_name(), taken)

    def _refuse(self, why: str) -> None:
        self._dispatcher.refuse(self._dispatcher.expect(), self._next_name(), why)

    def _next_name(self) -> str:
        self._count += 1
        return name_for_now(self._count)


def _dispatch(
    dispatcher: Dispatcher, trigger: Trigger | None, name: str, taken: Frame | Encoded
) -> None:
    dispatcher.station.viewfinder.show(taken, is_triggered=True)
    inspect = partial(_inspect, dispatcher, name, taken)
    if isinstance(taken, Encoded):
        dispatcher.dispatch(trigger, taken.name, inspect, on_disk=True)
    else:
        dispatcher.dispatch(trigger, name, inspect)


def _inspect(dispatcher: Dispatcher, name: str, taken: Frame | Encoded) -> Sequence[Inspection]:
    station = dispatcher.station
    if isinstance(taken, Encoded):
        return station.inspect(station.line_model, [taken], each_board=station.takes_each_board)
    height, width = taken.pixels.shape[:2]
    return station.inspect_picture(Picture(name, taken.pixels, (0, 0, width, height)))
