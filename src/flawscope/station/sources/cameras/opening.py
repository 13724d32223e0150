"""From settings to a camera that keeps itself open."""

import time

from flawscope.station.health import Health
from flawscope.station.sources.cameras.camera import Camera
from flawscope.station.sources.cameras.connection import Connect, now
from flawscope.station.sources.cameras.kept_open import OPEN_S, KeptOpen, being_opened
from flawscope.station.sources.cameras.pixel_formats import PixelFormat
from flawscope.station.sources.cameras.producers import import_harvesters, producer_files
from flawscope.station.sources.cameras.rtsp import connect_rtsp
from flawscope.station.sources.cameras.settings import CameraSettings
from flawscope.station.sources.cameras.usb import connect_usb

_LOOK_EVERY_S = 0.01


def open_camera(settings: CameraSettings) -> Camera:
    """Give a camera to enter. Raises only for what waiting cannot put right, such as no driver."""
    return KeptOpen(settings, _way_to_connect(settings))


def wait_until_open(camera: Camera, timeout_s: float = OPEN_S + 1) -> Health:
    """Wait until the first try to open an entered camera has ended, and say how it went."""
    deadline = now() + timeout_s
    while being_opened(camera.name) in camera.health().problems and now() < deadline:
        time.sleep(_LOOK_EVERY_S)
    return camera.health()


def _way_to_connect(settings: CameraSettings) -> Connect:
    if settings.kind == "usb":
        return connect_usb
    if settings.kind == "rtsp":
        return connect_rtsp
    import_harvesters()
    producer_files(settings.cti)
    if settings.pixel_format is not None:
        PixelFormat.named(settings.pixel_format)
    from flawscope.station.sources.cameras.gentl import connect_genicam

    return connect_genicam
