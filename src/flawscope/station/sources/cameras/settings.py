"""The keys of the station file that describe a camera, checked once."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, get_args
from urllib.parse import urlsplit

from flawscope.core.errors import FlawscopeError
from flawscope.station.sources.cameras.camera import Trigger

Kind = Literal["usb", "rtsp", "genicam"]
FeatureValue = bool | int | float | str

_ADDRESSES: dict[Kind, str] = {
    "usb": r"usb:[0-9]{1,2}",
    "rtsp": r"rtsps?://\S+",
    "genicam": r"genicam:\S.*",
}
_KIND_NAMES: dict[Kind, str] = {"usb": "USB", "rtsp": "RTSP", "genicam": "GenICam"}
_TAKEN_BY: dict[str, tuple[Kind, ...]] = {
    "cti": ("genicam",),
    "exposure_ms": ("usb", "genicam"),
    "gain": ("usb", "genicam"),
    "width": ("usb", "genicam"),
    "height": ("usb", "genicam"),
    "frame_rate": ("usb", "genicam"),
    "pixel_format": ("usb", "genicam"),
    "trigger_line": ("genicam",),
    "latency_ms": ("usb", "rtsp"),
    "features": ("genicam",),
}
_KEYS_FOR_FEATURES = {
    "AcquisitionMode": "trigger",
    "AcquisitionFrameRate": "frame_rate",
    "ExposureTime": "exposure_ms",
    "Gain": "gain",
    "Width": "width",
    "Height": "height",
    "PixelFormat": "pixel_format",
}


@dataclass(frozen=True, kw_only=True)
class CameraSettings:
    """Which camera, and how it is set. Whatever is left out stays as the camera has it."""

    camera: str = field(repr=False)
    """`usb:0`, `rtsp://...` or `genicam:SERIAL`. It may hold a password: show `name` instead."""
    trigger: Trigger = "plc"
    cti: Path | None = None
    """The maker's GenTL driver. Without it, those in GENICAM_GENTL64_PATH are tried."""
    exposure_ms: float | None = None
    gain: float | None = None
    """In the camera's own unit."""
    width: int | None = None
    height: int | None = None
    frame_rate: float | None = None
    pixel_format: str | None = None
    """A GenICam name such as BayerRG8, or for USB four letters such as MJPG."""
    trigger_line: str | None = None
    """The input that takes a picture, such as Line1."""
    latency_ms: float | None = None
    """The longest that a finished frame takes to reach this PC when nothing holds it up."""
    features: Mapping[str, FeatureValue] = field(default_factory=dict)
    """Any other GenICam features, by name."""

    def __post_init__(self) -> None:
        if self.kind == "rtsp":
            _check_url(self.camera)
        self._check_keys_suit_the_kind()
        self._check_keys_suit_the_trigger()
        self._check_numbers()
        if self.kind == "usb":
            self._check_usb()
        if self.kind == "genicam":
            self._check_genicam()

    @property
    def kind(self) -> Kind:
        """How the camera is reached."""
        for kind, pattern in _ADDRESSES.items():
            if re.fullmatch(pattern, self.camera):
                return kind
        # The text is not repeated, as a mistyped address may still hold a password.
        raise FlawscopeError(
            '`camera` must be like "usb:0", "rtsp://HOST/PATH" or "genicam:SERIAL"; '
            "flawscope cameras lists those that are connected"
        )

    @property
    def name(self) -> str:
        """What messages call it. An RTSP path is left out, as some makers put a password there."""
        if self.kind != "rtsp":
            return self.camera
        url = urlsplit(self.camera)
        return f"{url.scheme}://{url.netloc.rpartition('@')[2]}"

    @property
    def waits_for_signal(self) -> bool:
        """Whether it is rightly silent while the line stands, as its trigger or encoder is."""
        return self.trigger == "camera" or self.features.get("TriggerMode") == "On"

    def _check_keys_suit_the_kind(self) -> None:
        for key, kinds in _TAKEN_BY.items():
            if getattr(self, key) not in (None, {}) and self.kind not in kinds:
                names = " and ".join(_KIND_NAMES[kind] for kind in kinds)
                raise FlawscopeError(
                    f"`{key}` is only for {names} cameras, not for {self.name}; leave it out"
                )

    def _check_keys_suit_the_trigger(self) -> None:
        if self.trigger not in get_args(Trigger):
            raise FlawscopeError(
                f'`trigger` must be "plc", "camera" or "continuous", not "{self.trigger}"'
            )
        if self.trigger == "camera" and self.kind != "genicam":
            raise FlawscopeError(
                f'`trigger` "camera" is only for GenICam cameras; '
                f'for {self.name} use "plc" or "continuous"'
            )
        needed_trigger = {"trigger_line": "camera", "latency_ms": "plc"}
        if self.kind == "genicam":
            needed_trigger["frame_rate"] = "continuous"
        for key, trigger in needed_trigger.items():
            if getattr(self, key) is not None and self.trigger != trigger:
                raise FlawscopeError(f'`{key}` is only for `trigger` "{trigger}"; leave it out')

    def _check_numbers(self) -> None:
        for key in ("exposure_ms", "width", "height", "frame_rate"):
            value = getattr(self, key)
            if value is not None and not 0 < value < math.inf:
                raise FlawscopeError(f"`{key}` must be more than 0, not {value}")
        if self.latency_ms is not None and not 0 <= self.latency_ms < math.inf:
            raise FlawscopeError(f"`latency_ms` must be 0 or more, not {self.latency_ms}")
        if self.gain is not None and not math.isfinite(self.gain):
            raise FlawscopeError(f"`gain` must be a number, not {self.gain}")

    def _check_usb(self) -> None:
        if (self.width is None) != (self.height is None):
            raise FlawscopeError("a USB camera takes `width` and `height` together; give both")
        if self.pixel_format is not None and not re.fullmatch("[A-Z0-9]{4}", self.pixel_format):
            raise FlawscopeError(
                "`pixel_format` of a USB camera must be four capitals or digits, such as "
                f'"MJPG" or "YUYV", not "{self.pixel_format}"'
            )

    def _check_genicam(self) -> None:
        if self.cti is not None and not self.cti.is_file():
            raise FlawscopeError(
                f"`cti` {self.cti} is not a file; name the .cti file of the camera maker's driver"
            )
        keys = dict(_KEYS_FOR_FEATURES)
        # Another trigger than the frame's, such as a line camera's encoder, is the user's to set.
        if self.features.get("TriggerSelector", "FrameStart") == "FrameStart":
            keys |= {"TriggerMode": "trigger", "TriggerSource": "trigger_line"}
        for feature, value in self.features.items():
            if feature in keys:
                raise FlawscopeError(f"`features` cannot set {feature}; use `{keys[feature]}`")
            if not isinstance(value, FeatureValue):
                raise FlawscopeError(
                    f"{feature} in `features` must be a number, a text, true or false"
                )


def _check_url(text: str) -> None:
    """A password with a raw /, ? or # would be read as the host's name, and then be shown."""
    try:
        url = urlsplit(text)
        is_sound = url.hostname and url.port != 0 and "@" not in url.path + url.query + url.fragment
    except ValueError:
        is_sound = False
    if not is_sound:
        raise FlawscopeError(
            '`camera` must be like "rtsp://USER:PASSWORD@HOST:554/PATH"; in a password, write '
            "/ as %2F, ? as %3F, # as %23, @ as %40, [ as %5B and ] as %5D"
        )
