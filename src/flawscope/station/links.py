"""The state of each thing that a station is connected to, for a display."""

from typing import Literal, NamedTuple

from flawscope.station.health import Health
from flawscope.station.sources.cameras.settings import CameraSettings
from flawscope.station.sources.settings import FolderSettings
from flawscope.station.station import Station


class Link(NamedTuple):
    """One connection, and its state in a word or two."""

    name: str
    state: Literal["good", "doubtful", "bad", "unused"]
    said: str


def links(station: Station) -> list[Link]:
    """Give the camera's, the PLC's and the broker's."""
    return [_source(station), _plc(station), _broker(station)]


def _source(station: Station) -> Link:
    source = station.settings.source
    if source is None:
        return Link("Camera", "unused", "not used")
    name = "Camera" if isinstance(source, CameraSettings) else "Recording"
    name = "Folder" if isinstance(source, FolderSettings) else name
    return _link(name, Health.of(*(ask() for ask in station.sources)), is_connected=True)


def _plc(station: Station) -> Link:
    if plc := station.plc:
        return _link("PLC", plc.health(), is_connected=plc.is_connected)
    return Link("PLC", "unused", "not used")


def _broker(station: Station) -> Link:
    if mqtt := station.mqtt:
        return _link("MQTT", mqtt.health(), is_connected=mqtt.connected())
    return Link("MQTT", "unused", "not used")


def _link(name: str, health: Health, *, is_connected: bool) -> Link:
    if health.problems:
        return Link(name, "bad", "fault")
    return (
        Link(name, "good", "working") if is_connected else Link(name, "doubtful", "not connected")
    )
