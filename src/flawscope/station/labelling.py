"""Pictures that are added only to be labelled. They are no part of production."""

from dataclasses import replace
from typing import Literal

from flawscope.core.errors import FlawscopeError, PictureError
from flawscope.core.pictures import Encoded, picture_hash
from flawscope.station.recording import entries_for
from flawscope.station.station import Station


def add_to_label(
    station: Station, model: str, file: Encoded
) -> Literal["added", "waiting", "decided"]:
    """Queue a picture with what the model finds in it, unless it is queued or decided already.

    It is not counted or watched for drift, and neither MQTT nor the order hears of it.
    """
    if not station.settings.keep_days:
        raise FlawscopeError("no picture can wait to be labelled, as `keep_days` is 0")
    if known := station.log.decisions.state_of(model, picture_hash(file.data)):
        return known
    options = replace(station.settings.options, join=None, faces=None, products=())
    inspections = station.inspect(model, [file], options)
    if not all(inspection.readable for inspection in inspections):
        raise PictureError(inspections[0].result.why_not_judged)
    with station.log.transaction():
        for entry in entries_for(model, inspections, station.settings, review=True):
            station.log.add(replace(entry, counted=False, for_labelling=True), file.data, [])
    return "added"
