"""Trying everything that a station would connect to, without logging a result."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from flawscope.core.errors import FlawscopeError
from flawscope.core.frames import Frame
from flawscope.core.inspector import Workpiece
from flawscope.core.pictures import Encoded
from flawscope.core.results import Failure
from flawscope.io.images import picture_size, read_picture
from flawscope.models import Model, load
from flawscope.station.line import plc_for
from flawscope.station.log.log import Log
from flawscope.station.outputs.mqtt.address import parse_address
from flawscope.station.outputs.mqtt.connecting import NoSession, connect
from flawscope.station.outputs.mqtt.publisher import require_mqtt
from flawscope.station.outputs.mqtt.session import TAKEN, Packet
from flawscope.station.settings import StationSettings
from flawscope.station.sources.cameras.opening import wait_until_open
from flawscope.station.sources.cameras.settings import CameraSettings
from flawscope.station.sources.folder import require_watching
from flawscope.station.sources.opening import camera_for
from flawscope.station.sources.settings import FolderSettings, SourceSettings

_FIRST_PICTURE_S = 10.0


class Checked(NamedTuple):
    """How one part of a station fared."""

    part: str
    is_right: bool
    said: str


def check_station(settings: StationSettings) -> Iterator[Checked]:
    """Try each part in turn. One that fails does not keep the next from being tried."""
    yield attempt_check("Model", partial(_model, settings))
    yield attempt_check("Log", partial(_log, settings.log))
    if settings.source:
        yield attempt_check("Source", partial(_source, settings.source, settings))
    if settings.plc:
        yield attempt_check("PLC", partial(_plc, settings))
    if settings.mqtt:
        yield attempt_check("MQTT", partial(_mqtt, settings.mqtt, settings.name))


def attempt_check(part: str, check: Callable[[], str]) -> Checked:
    """`check` says what it found, or raises what is wrong."""
    try:
        return Checked(part, True, check())
    except (FlawscopeError, NoSession) as error:
        return Checked(part, False, str(error))


def _model(settings: StationSettings) -> str:
    model = _load(settings)
    settings.check_suits(model)
    return f"{Path(settings.models[0]).name} is a model for {model.job}"


def _load(settings: StationSettings) -> Model:
    model = load(settings.models[0])
    model.check(settings.options)
    return model


def _log(folder: Path) -> str:
    with closing(Log(folder)) as log:
        log.try_writing()
        if problems := log.problems():
            raise FlawscopeError(problems[0])
    return f"it can be written in {folder}"


def _source(source: SourceSettings, settings: StationSettings) -> str:
    if isinstance(source, FolderSettings):
        require_watching(source)
        return f"{source.folder} can be watched"
    with camera_for(source) as camera:
        if problems := wait_until_open(camera).problems:
            raise FlawscopeError(problems[0])
        if isinstance(source, CameraSettings) and source.waits_for_signal:
            return f"{camera.name} is open, and waits for its own trigger"
        started = time.monotonic()
        take = camera.take if source.trigger == "plc" else camera.next_frame
        if (taken := take(_FIRST_PICTURE_S)) is None:
            raise FlawscopeError(f"{camera.name} gave no picture in {_FIRST_PICTURE_S:g} s")
        took_ms = 1000 * (time.monotonic() - started)
    width, height = taken.pixels.shape[1::-1] if isinstance(taken, Frame) else picture_size(taken)
    said = f"{camera.name} gave a picture of {width}x{height} in {took_ms:.0f} ms"
    return said if source.trigger == "continuous" else f"{said}; {_trial(taken, settings)}"


def _trial(taken: Frame | Encoded, settings: StationSettings) -> str:
    """A view without a part is not judged, and that is no mistake in the settings."""
    try:
        model = _load(settings)
    except FlawscopeError:  # the model's own check has said why
        return "it could not be tried on the model"
    if isinstance(taken, Frame):
        inspected = model.inspect_picture(read_picture(taken.pixels), settings.options)
    else:
        inspected = model.inspect_workpiece(Workpiece.alone(taken), settings.options)
    result = inspected[0].result
    if isinstance(result, Failure):
        raise FlawscopeError(result.error)
    return f"as a trial: {result.headline}. {result.why_not_judged or ''}".strip()


def _plc(settings: StationSettings) -> str:
    plc = plc_for(settings, healthy=lambda: False, troubled=lambda: False)
    assert plc
    with plc:
        said = f"a PLC could connect here by {' and '.join(plc.addresses)}"
    if rules := settings.options.rules:
        numbers = (f'{place} for "{name}"' for place, name in enumerate(rules.names, 1))
        said += f". Its Grade is {', '.join(numbers)}"
    return said


def _mqtt(url: str, sender: str) -> str:
    """The trial has a topic of its own, so that a running station's status stays as it is."""
    require_mqtt()
    address = parse_address(url)
    trial = Packet(f"{address.topic}/check/{sender}", "check")
    with closing(connect(address, f"flawscope-{uuid4().hex[:12]}", trial)) as session:
        [answer] = session.send([trial])
    if answer != TAKEN:
        raise FlawscopeError(f"the broker refuses {trial.topic}: {answer or session.ending}")
    return f"{address.host} took a message on {trial.topic}"
