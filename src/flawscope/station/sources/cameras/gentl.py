"""Opens a GenICam camera, triggers it, and reads its buffers.

The genicam package never lets other Python threads run during a call. So no call here waits for
a frame: the driver is asked whether it has one, and this thread sleeps in between.
"""

import math
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import numpy as np
from genicam import genapi, gentl
from harvesters.core import ImageAcquirer

from flawscope.core.arrays import Pixels
from flawscope.core.errors import FlawscopeError, PictureError
from flawscope.station.sources.cameras.camera import CameraLost
from flawscope.station.sources.cameras.connection import (
    NO_FRAME,
    SILENT_S,
    Connection,
    Shot,
    no_answer,
    now,
)
from flawscope.station.sources.cameras.features import configure
from flawscope.station.sources.cameras.pixel_formats import PixelFormat
from flawscope.station.sources.cameras.producers import producer_files, searched, serial_of
from flawscope.station.sources.cameras.settings import CameraSettings
from flawscope.station.sources.cameras.timing import Exposures, lost_between

POLL_S = 0.001
ASK_EVERY_S = 0.5
"""How often a camera that waits for a trigger is asked whether it is still there."""
BUFFERS = 16
"""The driver keeps frames in these while the reading thread waits for its turn."""
LATENCY_S = 0.02
"""From the sensor to the driver, for a camera that has no software trigger and so runs freely."""
FLUSH_S = 0.1
"""Frames left from before the camera was opened get this long to come, ahead of any trigger."""

_FETCH_S = 0.1
_NEVER = -math.inf
_DRIVER_ERRORS = (gentl.GenericException, genapi.GenericException)
_INCOMPLETE = "sent only part of a picture; check its cable, and the packet size and bandwidth"


@contextmanager
def connect_genicam(settings: CameraSettings) -> Iterator[Connection]:
    """Find the camera, apply the settings, and start it."""
    stack = ExitStack()
    try:
        yield GenTLConnection(_acquire(settings, stack), settings)
    except _DRIVER_ERRORS as error:
        raise no_answer(settings) from error
    finally:
        with suppress(*_DRIVER_ERRORS):
            stack.close()


def _acquire(settings: CameraSettings, stack: ExitStack) -> ImageAcquirer:
    files = producer_files(settings.cti)
    for file in files:
        with ExitStack() as producer:
            try:
                harvester = producer.enter_context(searched(file))
            except FlawscopeError:
                if len(files) == 1:
                    raise
                continue  # Another maker's broken driver is no reason to give up.
            for device in harvester.device_info_list:
                if f"genicam:{serial_of(device)}" == settings.camera:
                    acquirer = producer.enter_context(harvester.create(device))
                    producer.callback(_stop, acquirer)
                    stack.push(producer.pop_all())
                    return acquirer
    raise no_answer(settings)


def _stop(acquirer: ImageAcquirer) -> None:
    """A lost camera cannot be told to stop, and its buffers must be freed all the same."""
    with suppress(*_DRIVER_ERRORS):
        acquirer.stop()
    # genicam never frees this adapter, which would keep a whole node map for each reopening.
    if adapter := getattr(acquirer, "_chunk_adapter", None):
        adapter.detach_node_map()


class GenTLConnection:
    """A started camera. It has one software trigger at most to answer, so no answer is mistaken."""

    def __init__(self, acquirer: ImageAcquirer, settings: CameraSettings) -> None:
        self._acquirer, self._settings = acquirer, settings
        self._nodes = acquirer.remote_device.node_map
        is_triggered = configure(self._nodes, settings)
        self._by_software = is_triggered and settings.trigger == "plc"
        self._runs_freely = not is_triggered and not settings.waits_for_signal
        self._format = PixelFormat.named(self._nodes.PixelFormat.value)
        self._patience_s = SILENT_S + (settings.exposure_ms or 0) / 1000
        self._exposures = Exposures(LATENCY_S)
        self._last_id: int | None = None
        self._triggered_at = _NEVER
        self._owes_answer = False
        acquirer.num_buffers = max(BUFFERS, acquirer.min_num_buffers)
        acquirer.start()
        self._last_frame_at = self._seen_empty_at = self._asked_at = now()
        self._flushed_at = now() + FLUSH_S

    def read(self, wanted_after: float) -> Shot | None:
        """Give the next frame, or trigger one if it is wanted and none waits in the driver."""
        try:
            looked_at = now()
            if self._acquirer.data_streams[0].num_awaiting_delivery:
                return self._fetch(wanted_after)
            self._seen_empty_at = looked_at
            self._check_alive(looked_at)
            if self._by_software and not self._owes_answer and looked_at > self._flushed_at:
                self._trigger_if(wanted_after)
        except _DRIVER_ERRORS as error:
            raise no_answer(self._settings) from error
        time.sleep(POLL_S)
        return None

    def _trigger_if(self, wanted_after: float) -> None:
        if self._triggered_at < wanted_after < NO_FRAME:
            self._triggered_at, self._owes_answer = now(), True
            self._nodes.TriggerSoftware.execute()

    def _check_alive(self, looked_at: float) -> None:
        if self._runs_freely or self._owes_answer:
            if looked_at > max(self._last_frame_at, self._triggered_at) + self._patience_s:
                raise no_answer(self._settings)
        elif looked_at > self._asked_at + ASK_EVERY_S:
            self._asked_at = looked_at
            self._nodes.Width.get_value(ignore_cache=True)

    def _fetch(self, wanted_after: float) -> Shot:
        self._last_frame_at = now()
        exposed_after = self._exposed_after()
        # Raw, as harvesters' own unpacking leaves the padding in the rows.
        buffer = self._acquirer.try_fetch(timeout=_FETCH_S, is_raw=True)
        if buffer is None:  # harvesters keeps an incomplete buffer to itself, and its number too.
            self._last_id = None if self._last_id is None else self._last_id + 1
            return Shot(None, exposed_after, spoilt=_INCOMPLETE)
        try:
            lost = self._count_lost(buffer)
            pixels = self._pixels(buffer) if exposed_after >= wanted_after else None
            return Shot(pixels, exposed_after, lost)
        except PictureError as error:
            return Shot(None, exposed_after, lost, str(error))
        finally:
            buffer.parent.queue_buffer(buffer)

    def _exposed_after(self) -> float:
        if not self._by_software:
            return self._exposures.add(self._seen_empty_at)
        if self._owes_answer:
            self._owes_answer = False
            return self._triggered_at
        if now() > self._flushed_at:
            raise CameraLost(
                f"{self._settings.name} sends pictures that were not asked for; "
                "set it to take one frame for each trigger"
            )
        return _NEVER

    def _count_lost(self, buffer: gentl.Buffer) -> int:
        frame_id = _told(buffer, "frame_id")
        last_id, self._last_id = self._last_id, frame_id
        return lost_between(last_id, frame_id)

    def _pixels(self, buffer: gentl.Buffer) -> Pixels:
        if buffer.payload_type == gentl.PAYLOADTYPE_INFO_IDS.PAYLOAD_TYPE_MULTI_PART:
            raise PictureError("sends several pictures at once; turn all but one off in `features`")
        width = _told(buffer, "width") or self._nodes.Width.value
        height = _told(buffer, "height") or self._nodes.Height.value
        if 0 < (_told(buffer, "delivered_image_height") or 0) < height:
            raise PictureError(_INCOMPLETE)
        start, end = _told(buffer, "image_offset"), _told(buffer, "size_filled") or None
        data = np.frombuffer(buffer.raw_buffer, np.uint8)[start:end]
        return self._format.to_pixels(data, width, height, _told(buffer, "padding_x") or 0)


def _told(buffer: gentl.Buffer, fact: str) -> int | None:
    """A producer need not know every fact about a buffer."""
    try:
        return getattr(buffer, fact)
    except gentl.GenericException:
        return None
