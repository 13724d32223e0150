"""Finds and loads the GenTL producers, the .cti files by which makers' cameras are reached."""

import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from flawscope.core.errors import FlawscopeError, require_extra
from flawscope.station.sources.cameras.connection import Found

if TYPE_CHECKING:
    from harvesters.core import DeviceInfo, Harvester

PATH_VARIABLE = "GENICAM_GENTL64_PATH"
SEARCH_MS = 300
"""How long cameras on each network card get to answer. All other threads stand still meanwhile."""

# harvesters would print a traceback for each failure that we turn into a problem.
_UNHEARD = logging.Logger("harvesters", logging.CRITICAL + 1)


def import_harvesters() -> None:
    """Import it without letting it turn on every warning of every library."""
    require_extra("genicam", "A GenICam camera", "harvesters", "genicam")
    with warnings.catch_warnings():
        import_module("harvesters.core")


def producer_files(cti: Path | None) -> list[Path]:
    """Give the one that was named, or else all that the makers' installers have registered."""
    if cti is not None:
        return [cti.absolute()]
    folders = filter(None, os.environ.get(PATH_VARIABLE, "").split(os.pathsep))
    files = [file for folder in folders for file in sorted(Path(folder).glob("*.cti"))]
    if not files:
        raise FlawscopeError(
            f"no GenICam driver is registered in {PATH_VARIABLE}; install the camera maker's "
            "software, or name its .cti file with `cti`"
        )
    return list(dict.fromkeys(files))


@contextmanager
def searched(cti: Path) -> Iterator[Harvester]:
    """Load one producer, and have it look for cameras."""
    from harvesters.core import Harvester, ParameterKey, ParameterSet

    config = {
        ParameterKey.LOGGER: _UNHEARD,
        ParameterKey.TIMEOUT_PERIOD_ON_MODULE_ENUMERATION: SEARCH_MS,
    }
    with Harvester(config=ParameterSet(config)) as harvester:
        try:
            harvester.add_file(str(cti), check_validity=True)
        except OSError as error:
            raise FlawscopeError(
                f"{cti} cannot be loaded; `cti` must name a 64-bit GenTL producer for this system"
            ) from error
        harvester.update()
        try:
            yield harvester
        finally:
            # A lost camera fails to close, which would keep the producer from being unloaded.
            harvester.image_acquirers.clear()


def serial_of(device: DeviceInfo) -> str:
    """Its serial number, or for a camera without one the producer's name for it."""
    return device.property_dict["serial_number"] or device.property_dict["id_"]


def list_genicam(cti: Path) -> list[Found]:
    """Give the cameras that one producer sees."""
    with searched(cti) as harvester:
        return [
            Found(f"genicam:{serial_of(device)}", _describe(device), cti)
            for device in harvester.device_info_list
        ]


def _describe(device: DeviceInfo) -> str:
    names = (device.property_dict[key] for key in ("vendor", "model", "user_defined_name"))
    return " ".join(filter(None, names))
