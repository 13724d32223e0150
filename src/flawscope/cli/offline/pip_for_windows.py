"""pip, choosing the packages that Windows needs. Run it as a program, with pip's arguments.

pip's `--platform` chooses among a package's wheels, but conditions such as `sys_platform !=
"win32"` are still judged for this PC. So it would leave out colorama, and fail for lack of a uvloop
for Windows. pip has no option for that; its description of this PC is replaced instead.
"""

import runpy
import sys
from importlib import import_module
from typing import Any

_WINDOWS = {
    "os_name": "nt",
    "sys_platform": "win32",
    "platform_system": "Windows",
    "platform_machine": "AMD64",
    "platform_release": "10",
}


def main() -> None:
    """Refuse a pip that does not take the description, as its packages would not be complete."""
    markers: Any = import_module("pip._vendor.packaging.markers")
    this_pc = markers.default_environment()
    markers.default_environment = lambda: this_pc | _WINDOWS
    if not markers.Marker("sys_platform == 'win32'").evaluate():
        sys.exit("This version of pip cannot gather for Windows. Gather on a Windows PC.")
    runpy.run_module("pip", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    main()
