"""`flawscope demo --line`: a real station, between a filmed belt and a simulated PLC."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from flawscope.cli.terminal import note, with_keys

if TYPE_CHECKING:
    from flawscope.cli.running import Addresses


def run_demo_line(folder: Path) -> None:
    """Write a video and a station file into `folder`, and run them until Ctrl-C."""
    from flawscope.core.errors import require_extra

    require_extra("serve,plc", "The demonstration of a line", "fastapi", "uvicorn", "pymodbus")
    from flawscope.cli.running import run_station
    from flawscope.demo.line import write_line
    from flawscope.demo.plc import SimulatedPlc
    from flawscope.io.output_folders import claim_folder
    from flawscope.station.file import read_station_file

    def started(addresses: Addresses) -> None:
        note(f"Its settings are in {file}, to copy for a line of your own. Ctrl-C stops it.")
        SimulatedPlc(addresses.plc["modbus"], say=note).start()
        if addresses.page and _has_a_screen():
            import webbrowser

            webbrowser.open(addresses.page)

    claim_folder(folder)
    note("Filming a belt with generated boards, which takes a few seconds.")
    file = write_line(folder)
    run_station(read_station_file(file), reword=with_keys, started=started)


def _has_a_screen() -> bool:
    """Without one, Linux would open a text browser in this very terminal."""
    has_display = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
    return sys.stderr.isatty() and bool(has_display)
