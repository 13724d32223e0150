"""`flawscope cameras`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from flawscope.cli import options as o
from flawscope.cli.terminal import note
from flawscope.core.errors import FlawscopeError

if TYPE_CHECKING:
    from flawscope.station.sources.cameras.connection import Found


def cameras(
    cti: Annotated[Path | None, o.option("FILE", "The camera maker's GenTL driver.")] = None,
) -> None:
    """List the USB and GenICam cameras, with the lines to put in the station file."""
    from flawscope.station.sources.cameras.usb import list_usb

    found = [*list_usb(), *_genicam_cameras(cti)]
    for camera in found:
        print(f"# {camera.description}")
        print(f"camera = {_quoted(camera.camera)}")
        if camera.cti:
            print(f"cti = {_quoted(camera.cti.as_posix())}")
        print()
    if found:
        note("Put the lines of one camera under [source] in the station file.")
    else:
        note(
            "No camera was found. Check its cable and power, and close any program that uses it, "
            "such as a running station. On Linux, you must be in the group video for a USB camera."
        )
    note('A network camera is not looked for. Write camera = "rtsp://...", as its manual has it.')


def _genicam_cameras(cti: Path | None) -> list[Found]:
    """What goes wrong is an error only if a driver was asked for: most PCs have none."""
    from flawscope.station.sources.cameras import producers

    if cti is not None and not cti.is_file():
        raise FlawscopeError(f"{cti} is not a file")
    try:
        producers.import_harvesters()
        files = producers.producer_files(cti)
    except FlawscopeError as error:
        if cti is not None:
            raise
        note(f"GenICam cameras were not looked for: {error}")
        return []
    found = []
    for file in files:
        try:
            found += producers.list_genicam(file)
        except FlawscopeError as error:
            if cti is not None:
                raise
            note(str(error))
    return found


def _quoted(text: str) -> str:
    """TOML escapes a text as JSON does."""
    return json.dumps(text, ensure_ascii=False)
