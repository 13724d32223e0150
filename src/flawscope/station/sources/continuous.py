"""The source for a camera that runs freely, under which parts or boards pass."""

import threading
import time
from collections.abc import Callable, Iterator
from functools import partial

from flawscope.core.errors import PictureError
from flawscope.core.frames import Follower, Frame, Passage
from flawscope.core.pictures import Encoded
from flawscope.io.images import read_picture
from flawscope.models import Model
from flawscope.station.dispatch import Dispatcher
from flawscope.station.health import Health
from flawscope.station.sources.cameras.camera import Camera, CameraLost, Ended
from flawscope.station.sources.source import LOOK_UP_S, name_for_now
from flawscope.station.sources.worker import Worker

_MOST_IN_HAND = 4
"""With more waiting to be inspected, frames are left with the camera, which counts those lost."""
_LOSS_SHOWN_S = 10.0
_LOSING = (
    "frames are being lost, so what passes then is not judged; "
    "lower the camera's frame rate or size, or check its cable"
)


class Continuous:
    """A `Source` that follows the frames on one thread, and inspects what has passed on another."""

    def __init__(self, camera: Camera, dispatcher: Dispatcher) -> None:
        self._camera, self._dispatcher, self._station = camera, dispatcher, dispatcher.station
        self._streams, self._followed_with = 0, ""
        self._follower = self._new_follower()
        self._last_number: int | None = None
        self._losing_until = 0.0
        self._refusal: str | None = None

    def health(self) -> Health:
        is_losing = time.monotonic() < self._losing_until
        problem = self._refusal or self._follower.problem
        own = Health([problem] if problem else [], [_LOSING] if is_losing else [])
        return Health.of(self._camera.health(), own)

    def run(self, stop: threading.Event) -> None:
        with Worker() as worker:
            for passed in self._follow(stop):
                self._dispatcher.alive()
                for one in passed:
                    worker.give(self._work_on(one))
                worker.catch_up(most_in_hand=_MOST_IN_HAND)

    def _follow(self, stop: threading.Event) -> Iterator[list[Passage] | list[PictureError]]:
        """Give, for each frame or short wait, what has passed or why something was not seen."""
        while not stop.is_set():
            try:
                # A follower finds parts by their looks, which another version may know otherwise.
                if self._model.digest != self._followed_with:
                    yield self._follow_afresh()
                taken = self._camera.next_frame(LOOK_UP_S)
                yield self._add(taken) if taken else []
            except Ended:
                break
            except CameraLost:
                yield self._break_off()
            except PictureError as error:
                yield self._break_off()
                yield [error]
        yield self._follower.finish()

    def _add(self, taken: Frame | Encoded) -> list[Passage]:
        self._station.viewfinder.show(taken, is_triggered=False)
        expected = 0 if self._last_number is None else self._last_number + 1
        if isinstance(taken, Encoded):
            picture = read_picture(taken, bit_depth=self._station.settings.options.bit_depth)
            taken = Frame(picture.pixels, expected)
        if expected and taken.number > expected:
            self._losing_until = time.monotonic() + _LOSS_SHOWN_S
        self._last_number = taken.number
        try:
            passages = self._follower.add(taken)
        except PictureError as error:  # as each frame would be, so it is a problem and no result
            self._refusal = self._refusal or str(error)
            return []
        self._refusal = None
        return passages

    def _break_off(self) -> list[Passage]:
        return [] if self._last_number is None else self._follow_afresh()

    def _follow_afresh(self) -> list[Passage]:
        in_view = [] if self._last_number is None else self._follower.finish()
        self._follower, self._last_number = self._new_follower(), None
        return in_view

    @property
    def _model(self) -> Model:
        return self._station.versions[self._station.line_model].model

    def _new_follower(self) -> Follower:
        station, model = self._station, self._model
        self._streams += 1
        self._followed_with = model.digest
        return model.follow(
            name_for_now(self._streams),
            station.settings.options,
            line_scan=station.settings.line_scan,
        )

    def _work_on(self, passed: Passage | PictureError) -> Callable[[], None]:
        dispatcher, trigger = self._dispatcher, self._dispatcher.expect()
        if isinstance(passed, PictureError):
            return partial(dispatcher.refuse, trigger, self._camera.name, str(passed))
        inspect = partial(self._station.inspect_passage, passed)
        return partial(dispatcher.dispatch, trigger, passed.picture.name, inspect)
