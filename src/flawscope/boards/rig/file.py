"""The rig file: TOML that people can read and edit. docs/rig.md lists its keys."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from flawscope.boards.rig.camera import Camera, Pair
from flawscope.boards.rig.light import Light
from flawscope.boards.rig.rig import Rig, Span
from flawscope.core.errors import FlawscopeError
from flawscope.io.atomic import write_file
from flawscope.io.toml import read_toml

FORMAT = 1

_ANY = "any"
_LARGEST_NUMBER = 1e9
_KEYS = {
    "picture": ("width", "height"),
    "scale": ("mm_per_px",),
    "region": ("x", "y"),
    "perspective": ("slant", "shear"),
    "lens": ("distortion", "offset"),
    "light": ("percent",),
}


def read_rig(path: str | os.PathLike[str]) -> Rig:
    """Read a rig file, or raise `FlawscopeError` naming what is wrong in it."""
    content = read_toml(Path(path))
    try:
        return _rig(_entries(content))
    except FlawscopeError as error:
        raise FlawscopeError(f"{path}: {error}") from error


def write_rig(rig: Rig, path: str | os.PathLike[str]) -> None:
    """Save a rig, with comments that explain its keys."""
    camera = rig.camera
    width, height = (side or f'"{_ANY}"' for side in (camera.width, camera.height))
    scale = _array(camera.mm_per_px) if camera.mm_per_px else None
    lines = [
        "# A Flawscope rig. Set it up again if the camera, lens, lamps or board thickness change.",
        f"format = {FORMAT}",
        "\n[picture]",
        f'# In pixels; other sizes are refused. Under a line camera, the length is "{_ANY}".',
        f"width = {width}",
        f"height = {height}",
        "\n[scale]",
        "# Along x and y, in the middle of the picture. Without it there are no millimetres.",
        f"mm_per_px = {scale}" if scale else "# mm_per_px = [0.5, 0.5]",
        "\n[region]",
        "# Only these pixels are looked at, from and to. Leave some belt beside the boards.",
        *_span_line("x", rig.region_x, camera.width),
        *_span_line("y", rig.region_y, camera.height),
    ]
    if not camera.is_square_on or any(camera.lens_offset):
        lines += [
            "\n[perspective]",
            "# Measured from the sheet, together with the scale and the lens.",
            f"slant = {_array(camera.slant)}",
            f"shear = {_array(camera.shear)}",
            "\n[lens]",
            f"distortion = {_array(camera.distortion)}",
            f"offset = {_array(camera.lens_offset)}",
        ]
    if rig.light:
        lines += [
            "\n[light]",
            "# The brightness over the picture, from corner to corner. Places under 100 are",
            "# brightened. Delete this section to leave the light as it is.",
            "percent = [",
            *(f"  {_array(row, width=5)}," for row in rig.light),
            "]",
        ]
    write_file(Path(path), "\n".join(lines) + "\n")


def _array(numbers: Iterable[float], *, width: int = 0) -> str:
    return f"[{', '.join(str(number).rjust(width) for number in numbers)}]"


def _span_line(axis: str, span: Span | None, side: int | None) -> list[str]:
    if side is None:
        return []
    return [f"{axis} = {_array(span)}" if span else f"# {axis} = [0, {side}]"]


def _entries(document: dict[str, Any]) -> dict[str, Any]:
    """Check the format and the names, and give each value under its `section.key`."""
    version = document.pop("format", None)
    if type(version) is not int or version < 1:
        raise FlawscopeError(f"a rig file starts with format = {FORMAT}")
    if version > FORMAT:
        raise FlawscopeError(f"its format, {version}, is newer than this Flawscope reads; upgrade")
    entries = {}
    for section, table in document.items():
        if section not in _KEYS or not isinstance(table, dict):
            raise FlawscopeError(f"'{section}' is no section; the sections are {', '.join(_KEYS)}")
        for key, value in table.items():
            if key not in _KEYS[section]:
                raise FlawscopeError(
                    f"'{key}' is no key of [{section}]; its keys are {', '.join(_KEYS[section])}"
                )
            entries[f"{section}.{key}"] = value
    return entries


def _rig(entries: dict[str, Any]) -> Rig:
    if _is_number(scale := entries.get("scale.mm_per_px")):
        entries["scale.mm_per_px"] = [scale, scale]
    camera = Camera(
        width=_side(entries, "picture.width"),
        height=_side(entries, "picture.height"),
        mm_per_px=None if scale is None else _pair(entries, "scale.mm_per_px"),
        slant=_pair(entries, "perspective.slant"),
        shear=_pair(entries, "perspective.shear"),
        distortion=_pair(entries, "lens.distortion"),
        lens_offset=_pair(entries, "lens.offset"),
    )
    return Rig(camera, _span(entries, "region.x"), _span(entries, "region.y"), _light(entries))


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < _LARGEST_NUMBER


def _are_numbers(value: Any) -> bool:
    return isinstance(value, list) and all(map(_is_number, value))


def _side(entries: dict[str, Any], key: str) -> int | None:
    value = entries.get(key)
    if value == _ANY:
        return None
    if type(value) is not int:
        raise FlawscopeError(f'{key} must be given, as a whole number of pixels or "{_ANY}"')
    return value


def _pair(entries: dict[str, Any], key: str) -> Pair:
    value = entries.get(key, [0, 0])
    if not (_are_numbers(value) and len(value) == 2):
        raise FlawscopeError(f"{key} must be two numbers in square brackets, not {value!r}")
    return float(value[0]), float(value[1])


def _span(entries: dict[str, Any], key: str) -> Span | None:
    if key not in entries:
        return None
    start, stop = _pair(entries, key)
    return round(start), round(stop)


def _light(entries: dict[str, Any]) -> Light | None:
    rows = entries.get("light.percent")
    if rows is None:
        return None
    if not (isinstance(rows, list) and all(map(_are_numbers, rows))):
        raise FlawscopeError("light.percent must be rows of numbers, as in [[80, 100, 85]]")
    return tuple(tuple(map(float, row)) for row in rows)
