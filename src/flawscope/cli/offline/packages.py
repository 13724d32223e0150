"""The wheels that Flawscope needs, gathered by pip, and the note that says how to install them."""

import platform
import subprocess
import sys
from dataclasses import dataclass
from importlib.metadata import metadata, version
from importlib.util import find_spec
from pathlib import Path

from flawscope.cli.offline import pip_for_windows
from flawscope.cli.offline.own_wheel import pack_own_wheel
from flawscope.core.errors import FlawscopeError
from flawscope.io.atomic import write_file

_WHEELS = "packages"
_NOTE_FILE = "install-flawscope.txt"
_NOTE = """\
Flawscope {version} for {system}, to install without a network

The PC needs {needs}.

In this folder, and best in a virtual environment, run:

    {python} -m pip install --no-index --find-links {wheels} "{requirement}=={version}"

To try it:

    {python} -m flawscope demo

To train on parts, give this folder as the backbone:

    {python} -m flawscope parts train PICTURES --out mine.flaw --backbone THIS_FOLDER
"""
_VISUAL_CPP = "Microsoft's Visual C++ Redistributable (vc_redist.x64.exe)"
"""ONNX Runtime and Numba use its msvcp140.dll, which neither their wheels nor Python bring."""


@dataclass(frozen=True)
class Packages:
    """What to gather. It is for this version of Python, and this system unless `for_windows`."""

    extras: tuple[str, ...] = ()
    for_windows: bool = False

    def __post_init__(self) -> None:
        known = metadata("flawscope").get_all("Provides-Extra", [])
        for extra in self.extras:
            if extra not in known:  # pip would only warn
                raise FlawscopeError(f"there is no extra '{extra}'; there are: {', '.join(known)}")
        if not find_spec("pip"):
            raise FlawscopeError("gathering packages needs pip. Run: python -m ensurepip")

    def gather(self, folder: Path) -> Path:
        """Fill `folder`. Returns the note, which is written only if nothing is missing."""
        wheel = pack_own_wheel(folder.resolve() / _WHEELS)
        # By its file, as the name alone could bring a stranger's package from an index.
        wanted = f"{self._requirement} @ {wheel.as_uri()}"
        if subprocess.run([*self._pip_into(wheel.parent), wanted], check=False).returncode:
            raise FlawscopeError(
                f"pip could not gather all packages, so {folder} is not complete; see above for why"
            )
        write_file(folder / _NOTE_FILE, self._note())
        return folder / _NOTE_FILE

    @property
    def _requirement(self) -> str:
        return f"flawscope[{','.join(self.extras)}]" if self.extras else "flawscope"

    def _pip_into(self, folder: Path) -> list[str]:
        if self.for_windows:
            pip = [sys.executable, "-m", pip_for_windows.__name__]
            only_windows = ["--platform", "win_amd64", "--only-binary", ":all:"]
            return [*pip, "download", *only_windows, "--dest", str(folder)]
        # What has no wheel is built here, as the other PC could not fetch the tools to build it.
        return [sys.executable, "-m", "pip", "wheel", "--prefer-binary", "--wheel-dir", str(folder)]

    def _note(self) -> str:
        is_windows = self.for_windows or sys.platform == "win32"
        python = f"{sys.version_info.major}.{sys.version_info.minor}"
        needs = f"Python {python} (64-bit)"
        return _NOTE.format(
            version=version("flawscope"),
            system="Windows" if is_windows else platform.system(),
            needs=f"{needs} and {_VISUAL_CPP}" if is_windows else needs,
            # With a version, Windows' launcher would pass over the virtual environment.
            python="py" if is_windows else f"python{python}",
            wheels=_WHEELS,
            requirement=self._requirement,
        )
