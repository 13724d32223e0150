"""Sets a GenICam camera's features from the settings, and checks that it took them."""

import math
from contextlib import suppress
from typing import NamedTuple

from genicam import genapi

from flawscope.station.sources.cameras.camera import CameraLost
from flawscope.station.sources.cameras.settings import CameraSettings, FeatureValue

TOLERANCE = 0.02
"""A camera rounds an exposure or a frame rate to its sensor's timing."""
GAIN_TOLERANCE = 0.2
"""In decibels, whose steps are as wide near zero as anywhere."""

_FRAME_TRIGGERS = ("FrameStart", "FrameBurstStart", "ExposureStart")
"""Makers differ in which of these starts a frame."""
_REFUSALS = (
    genapi.AccessException,
    genapi.InvalidArgumentException,
    genapi.OutOfRangeException,
    OverflowError,
    TypeError,
)


class _Wish(NamedTuple):
    key: str
    """What a message calls it."""
    names: tuple[str, ...]
    """The standard name of the feature, and then those that older cameras use."""
    value: FeatureValue
    scale: float = 1
    """The camera's units in one of the key's."""


def configure(nodes: genapi.NodeMap, settings: CameraSettings) -> bool:
    """Apply the settings, and say whether the camera now waits for a trigger."""
    wishes = _wishes(settings)
    commands = [wish for wish in wishes if isinstance(_find(nodes, *wish.names), genapi.ICommand)]
    values = [wish for wish in wishes if wish not in commands]
    # One feature limits another, as the width does the offset. So a first round may fail in part.
    for wish in wishes:
        if wish in commands:
            _execute(nodes, wish, settings)
        else:
            with suppress(CameraLost):
                _set(nodes, wish, settings)
    _set_modes(nodes, settings)
    _set_trigger(nodes, settings)
    for wish in values:
        _set(nodes, wish, settings)
    return _set_trigger(nodes, settings)


def _wishes(settings: CameraSettings) -> list[_Wish]:
    wishes = [
        _Wish(f"{name} in `features`", (name,), value) for name, value in settings.features.items()
    ]
    for key, names, scale in (
        ("pixel_format", ("PixelFormat",), 1),
        ("width", ("Width",), 1),
        ("height", ("Height",), 1),
        ("exposure_ms", ("ExposureTime", "ExposureTimeAbs"), 1000),
        ("gain", ("Gain", "GainAbs", "GainRaw"), 1),
        ("frame_rate", ("AcquisitionFrameRate", "AcquisitionFrameRateAbs"), 1),
    ):
        if (value := getattr(settings, key)) is not None:
            wishes.append(_Wish(f"`{key}`", names, value * scale, scale))
    return wishes


def _set_modes(nodes: genapi.NodeMap, settings: CameraSettings) -> None:
    """Turn off whatever would override a key, where the camera has it."""
    modes: dict[str, FeatureValue] = {"AcquisitionMode": "Continuous"}
    if settings.exposure_ms is not None:
        modes |= {"ExposureMode": "Timed", "ExposureAuto": "Off"}
    if settings.gain is not None:
        modes["GainAuto"] = "Off"
    if settings.frame_rate is not None:
        modes["AcquisitionFrameRateEnable"] = True
    elif settings.trigger != "continuous":
        modes["AcquisitionFrameRateEnable"] = False  # A limit would make it ignore triggers.
        modes["AcquisitionBurstFrameCount"] = 1
    for name, value in modes.items():
        if (node := _find(nodes, name)) is not None:
            with suppress(*_REFUSALS):
                node.value = value


def _set_trigger(nodes: genapi.NodeMap, settings: CameraSettings) -> bool:
    def choose(name: str, value: str, key: str = f'`trigger` "{settings.trigger}"') -> None:
        _set(nodes, _Wish(key, (name,), value), settings)

    if (selector := _find(nodes, "TriggerSelector")) is not None:
        offered = [name for name in _FRAME_TRIGGERS if name in selector.symbolics]
        if not offered and settings.trigger != "camera":
            return False
        choose("TriggerSelector", (offered or _FRAME_TRIGGERS)[0])
    source = _find(nodes, "TriggerSource")
    if settings.trigger == "camera":
        if source is None:
            raise CameraLost(
                f'{settings.name} has no trigger input; set `trigger` to "plc" or "continuous"'
            )
        if settings.trigger_line is None and source.value == "Software":
            raise CameraLost(f"{settings.name} needs `trigger_line`; {_describe(source, 1)}")
        choose("TriggerSource", settings.trigger_line or source.value, "`trigger_line`")
    elif settings.trigger == "plc" and source is not None and "Software" in source.symbolics:
        choose("TriggerSource", "Software")
    else:
        if _find(nodes, "TriggerMode") is not None:
            choose("TriggerMode", "Off")
        return False
    choose("TriggerMode", "On")
    return True


def _find(nodes: genapi.NodeMap, *names: str) -> genapi.IValue | None:
    found = (nodes.get_node(name) for name in names if nodes.has_node(name))
    return next((node for node in found if genapi.is_implemented(node)), None)


def _execute(nodes: genapi.NodeMap, wish: _Wish, settings: CameraSettings) -> None:
    refusal = f"{settings.name} does not take {wish.key}; it is a command"
    if wish.value is not True:
        raise CameraLost(f"{refusal}, which is given with true")
    try:
        nodes.get_node(wish.names[0]).execute()
    except _REFUSALS:
        raise CameraLost(f"{refusal} that cannot be given with these settings") from None


def _set(nodes: genapi.NodeMap, wish: _Wish, settings: CameraSettings) -> None:
    node = _find(nodes, *wish.names)
    if node is None or not hasattr(node, "value"):
        raise CameraLost(
            f"{settings.name} does not take {wish.key}; it has no feature {wish.names[0]}"
        )
    value = wish.value
    if isinstance(node, genapi.IInteger) and isinstance(value, float) and value.is_integer():
        value = int(value)
    with suppress(*_REFUSALS):
        if genapi.is_writable(node):
            node.value = value
        if _holds(node, value):
            return
    raise CameraLost(f"{settings.name} does not take {wish.key}; {_describe(node, wish.scale)}")


def _holds(node: genapi.IValue, value: FeatureValue) -> bool:
    """The camera itself is asked, as GenApi would answer with what it last wrote."""
    if not genapi.is_readable(node):
        return genapi.is_writable(node)
    if isinstance(node, genapi.IEnumeration):
        return node.to_string(False, True) == value
    held = node.get_value(ignore_cache=True)
    if isinstance(node, genapi.IFloat) and not isinstance(value, str):
        near = GAIN_TOLERANCE if "Gain" in node.node.name else 0
        return math.isclose(held, value, rel_tol=TOLERANCE, abs_tol=near)
    return held == value


def _describe(node: genapi.IValue, scale: float) -> str:
    if not genapi.is_writable(node):
        return f"its {node.node.name} cannot be changed with these settings"
    if isinstance(node, genapi.IEnumeration):
        return f"it takes {', '.join(node.symbolics)}"
    if not isinstance(node, genapi.IInteger | genapi.IFloat):
        return "it takes true or false" if isinstance(node, genapi.IBoolean) else "it takes a text"
    limits = f"it takes {node.min / scale:g} to {node.max / scale:g}"
    if isinstance(node, genapi.IInteger):
        return f"{limits} in steps of {node.inc / scale:g}"
    return f"{limits}, and now has {node.value / scale:g}"
