"""Flawscope's own wheel, packed again from what is installed.

No index has it, and the folder or address that it was installed from may be gone.
"""

import base64
import csv
import hashlib
import io
import zipfile
from importlib.metadata import distribution
from pathlib import Path

import flawscope
from flawscope.io.atomic import replacing

_METADATA_FILES = ("METADATA", "WHEEL", "entry_points.txt", "licenses/LICENSE")


def pack_own_wheel(folder: Path) -> Path:
    """Write the wheel into `folder`. It suits every system."""
    installed = distribution("flawscope")
    name = f"flawscope-{installed.version}"
    files = _package_files()
    for file in _METADATA_FILES:
        if text := installed.read_text(file):
            files[f"{name}.dist-info/{file}"] = text.encode()
    record = f"{name}.dist-info/RECORD"
    files[record] = _list_with_hashes(files, record)
    wheel = folder / f"{name}-py3-none-any.whl"
    with replacing(wheel) as new, zipfile.ZipFile(new, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, content in files.items():
            archive.writestr(path, content)
    return wheel


def _package_files() -> dict[str, bytes]:
    package = Path(flawscope.__file__).parent
    return {
        file.relative_to(package.parent).as_posix(): file.read_bytes()
        for file in sorted(package.rglob("*"))
        if file.is_file() and file.parent.name != "__pycache__"
    }


def _list_with_hashes(files: dict[str, bytes], own_path: str) -> bytes:
    rows = csv.writer(text := io.StringIO())
    for path, content in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
        rows.writerow([path, f"sha256={digest}", len(content)])
    rows.writerow([own_path, "", ""])
    return text.getvalue().encode()
