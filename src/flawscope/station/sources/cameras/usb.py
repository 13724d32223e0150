"""Opens and sets a USB camera, and lists those that are connected."""

import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2

from flawscope.station.sources.cameras.camera import CameraLost
from flawscope.station.sources.cameras.capture import (
    StampedStream,
    UnstampedStream,
    silence_opencv,
)
from flawscope.station.sources.cameras.connection import Connection, Found, no_answer
from flawscope.station.sources.cameras.settings import CameraSettings

LATENCY_MS = 50
"""A webcam works on each frame, and may compress it, before it sends it."""
TOLERANCE = 0.02
"""A camera rounds what it is told, as 30 frames a second to 29.97."""

ON_WINDOWS = sys.platform == "win32"
LINUX_DEVICES = Path("/sys/class/video4linux")

_NUMBERS_TRIED = 10
_V4L_MANUAL_EXPOSURE = 1
_V4L_EXPOSURE_UNIT_MS = 0.1
_DIRECTSHOW_MANUAL_EXPOSURE = 0
_FAR_OUT_OF_RANGE = 1_000_000


@contextmanager
def connect_usb(settings: CameraSettings) -> Iterator[Connection]:
    """Open the camera and apply the settings."""
    with _opened(int(settings.camera.removeprefix("usb:"))) as capture:
        if not capture.isOpened():
            raise no_answer(settings)
        _set_format(capture, settings)
        _set_exposure(capture, settings)
        _set_gain(capture, settings)
        latency_ms = LATENCY_MS if settings.latency_ms is None else settings.latency_ms
        stream = UnstampedStream if ON_WINDOWS else StampedStream
        yield stream(capture, settings, latency_ms / 1000)


def list_usb() -> list[Found]:
    """Give the cameras that can be opened just now."""
    numbers = {int(path.name.removeprefix("video")) for path in LINUX_DEVICES.glob("video*")}
    found = []
    for number in sorted(numbers or range(_NUMBERS_TRIED)):
        with _opened(number) as capture:
            if capture.isOpened():
                name_file = LINUX_DEVICES / f"video{number}" / "name"
                name = name_file.read_text("utf-8").strip() if numbers else "USB camera"
                width, height = _size(capture)
                found.append(Found(f"usb:{number}", f"{name}, {width}x{height}"))
    return found


@contextmanager
def _opened(number: int) -> Iterator[cv2.VideoCapture]:
    silence_opencv()
    capture = cv2.VideoCapture(number, cv2.CAP_DSHOW if ON_WINDOWS else cv2.CAP_V4L2)
    try:
        yield capture
    finally:
        capture.release()


def _size(capture: cv2.VideoCapture) -> tuple[int, int]:
    width, height = capture.get(cv2.CAP_PROP_FRAME_WIDTH), capture.get(cv2.CAP_PROP_FRAME_HEIGHT)
    return round(width), round(height)


def _set_format(capture: cv2.VideoCapture, settings: CameraSettings) -> None:
    """A driver takes the nearest that it has, and says nothing, so everything is read back."""
    code = settings.pixel_format and cv2.VideoWriter.fourcc(*settings.pixel_format)
    # Linux offers sizes by the format. Windows forgets the format when the others are set.
    for name, value in (
        (cv2.CAP_PROP_FOURCC, code),
        (cv2.CAP_PROP_FRAME_WIDTH, settings.width),
        (cv2.CAP_PROP_FRAME_HEIGHT, settings.height),
        (cv2.CAP_PROP_FPS, settings.frame_rate),
        (cv2.CAP_PROP_FOURCC, code if ON_WINDOWS else None),
    ):
        if value is not None:
            capture.set(name, value)
    if code and capture.get(cv2.CAP_PROP_FOURCC) != code:
        asked = f'`pixel_format` "{settings.pixel_format}"'
        raise _refusal(settings, asked, 'most take "MJPG" or "YUYV"')
    width, height = _size(capture)
    if settings.width is not None and (width, height) != (settings.width, settings.height):
        asked = f"`width` {settings.width} and `height` {settings.height}"
        raise _refusal(settings, asked, f"it offers {width} and {height} instead")
    rate = capture.get(cv2.CAP_PROP_FPS)
    if settings.frame_rate and not math.isclose(rate, settings.frame_rate, rel_tol=TOLERANCE):
        offer = f'it offers {rate:g} at this size, and maybe more with `pixel_format` "MJPG"'
        raise _refusal(settings, f"`frame_rate` {settings.frame_rate:g}", offer)


def _set_exposure(capture: cv2.VideoCapture, settings: CameraSettings) -> None:
    if settings.exposure_ms is None:
        return
    asked = f"`exposure_ms` {settings.exposure_ms:g}"
    if ON_WINDOWS:
        manual = _DIRECTSHOW_MANUAL_EXPOSURE
        steps = round(math.log2(settings.exposure_ms / 1000))
    else:
        manual = _V4L_MANUAL_EXPOSURE
        steps = round(settings.exposure_ms / _V4L_EXPOSURE_UNIT_MS)
    capture.set(cv2.CAP_PROP_AUTO_EXPOSURE, manual)
    if not _takes(capture, cv2.CAP_PROP_EXPOSURE, steps):
        limits = [_exposure_ms(limit) for limit in _limits(capture, cv2.CAP_PROP_EXPOSURE)]
        raise _refusal(settings, asked, _describe(limits))
    if not math.isclose(_exposure_ms(steps), settings.exposure_ms, rel_tol=TOLERANCE):
        raise _refusal(settings, asked, f"the nearest that it takes is {_exposure_ms(steps):.3g}")


def _exposure_ms(steps: float) -> float:
    """DirectShow counts in powers of two of a second."""
    return 1000 * 2**steps if ON_WINDOWS else steps * _V4L_EXPOSURE_UNIT_MS


def _set_gain(capture: cv2.VideoCapture, settings: CameraSettings) -> None:
    if settings.gain is not None and not _takes(capture, cv2.CAP_PROP_GAIN, settings.gain):
        limits = _limits(capture, cv2.CAP_PROP_GAIN)
        raise _refusal(settings, f"`gain` {settings.gain:g}", _describe(limits))


def _takes(capture: cv2.VideoCapture, control: int, value: float) -> bool:
    return capture.set(control, value) and capture.get(control) == value


def _limits(capture: cv2.VideoCapture, control: int) -> list[float]:
    """OpenCV does not tell a control's range, but Linux holds any value within it."""
    before = capture.get(control)
    limits = [
        capture.get(control)
        for extreme in (-_FAR_OUT_OF_RANGE, _FAR_OUT_OF_RANGE)
        if not ON_WINDOWS and capture.set(control, extreme)
    ]
    capture.set(control, before)
    return limits


def _describe(limits: list[float]) -> str:
    if len(set(limits)) == 2:
        return f"it takes {limits[0]:g} to {limits[1]:g}"
    return "it does not tell its range, so try another value or leave the key out"


def _refusal(settings: CameraSettings, asked: str, offer: str) -> CameraLost:
    return CameraLost(f"{settings.name} does not take {asked}; {offer}")
