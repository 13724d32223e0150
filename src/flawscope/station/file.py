"""Reading a station file. See docs/station.md."""

import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args, get_type_hints

from pydantic import TypeAdapter, ValidationError

from flawscope.boards.grading.saw import Saw
from flawscope.boards.options import BoardOptions
from flawscope.core.errors import FlawscopeError, first_problem
from flawscope.io.toml import read_toml
from flawscope.models import TIMBER
from flawscope.station.outputs.mqtt.address import parse_address
from flawscope.station.outputs.plc.settings import PlcSettings
from flawscope.station.settings import PageSettings, StationSettings
from flawscope.station.sources.cameras.settings import CameraSettings
from flawscope.station.sources.settings import (
    FolderSettings,
    ReplaySettings,
    SourceSettings,
    VideoSettings,
)

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Table = Mapping[str, object]

_SOURCES: Mapping[str, type[SourceSettings]] = {
    "camera": CameraSettings,
    "video": VideoSettings,
    "folder": FolderSettings,
    "replay": ReplaySettings,
}


@dataclass(frozen=True, kw_only=True)
class _Top:
    """The keys above the first table, and the tables."""

    model: str = TIMBER
    name: str | None = None
    log: Path = Path("flawscope-log")
    keep_days: float = StationSettings.keep_days
    backbone: Path | None = None
    mm_per_px: float | list[float] | str | None = None
    board_width: float | None = None
    rig: Path | None = None
    min_score: float | None = None
    length_axis: Literal["x", "y"] | None = None
    bit_depth: int | None = None
    join: str | None = None
    faces: str | None = None
    rules: str | None = None
    products: Path | None = None
    kerf: float = Saw.kerf
    trim: float = Saw.trim
    margin: float = Saw.margin
    source: Table | None = None
    plc: Table | None = None
    page: Table | None = None
    mqtt: Table | None = None


@dataclass(frozen=True)
class _Strip:
    line_scan: bool


@dataclass(frozen=True)
class _Mqtt:
    url: str = field(repr=False)

    def __post_init__(self) -> None:
        parse_address(self.url)


def read_station_file(path: Path) -> StationSettings:
    """Give the settings, or raise `FlawscopeError` with the key and what would be right."""
    content = read_toml(path)
    try:
        return _settings(content, path.absolute())
    except FlawscopeError as error:
        raise FlawscopeError(f"{path}: {error}") from error


def _settings(content: Table, file: Path) -> StationSettings:
    folder = file.parent
    top = _checked(_Top, content, folder)
    if top.source is None and top.page is None:
        raise FlawscopeError(
            f"no pictures could come; add a [source] table with one of {', '.join(_SOURCES)}"
        )
    source, line_scan = None, False
    if top.source is not None:
        keys = dict(top.source)
        line_scan = _checked(_Strip, {"line_scan": keys.pop("line_scan", False)}, folder).line_scan
        source = _source(keys, folder, has_plc=top.plc is not None)
    page = None
    if top.page is not None:
        token = {"token": os.environ.get("FLAWSCOPE_TOKEN")}
        page = _checked(PageSettings, {**token, **top.page}, folder, "page")
    is_timber, options = top.model == TIMBER, _options(top, folder)
    if source and options.decisions and not options.has_scale:
        raise FlawscopeError("`rules` and `products` need `mm_per_px`, `board_width` or a `rig`")
    return StationSettings(
        name=top.name or re.sub(r"[^\w\-]", "_", file.stem),
        models=[TIMBER if is_timber else folder / top.model],
        options=options,
        log=folder / top.log,
        keep_days=top.keep_days,
        backbone=top.backbone,
        source=source,
        line_scan=line_scan,
        page=page,
        plc=None if top.plc is None else _checked(PlcSettings, top.plc, folder, "plc"),
        mqtt=None if top.mqtt is None else _checked(_Mqtt, top.mqtt, folder, "mqtt").url,
    )


def _options(top: _Top, folder: Path) -> BoardOptions:
    is_file = top.rules and (folder / top.rules).is_file()
    return BoardOptions(join=top.join, faces=top.faces).changed(
        mm_per_px=top.mm_per_px,
        board_width=top.board_width,
        rig=top.rig,
        min_score=top.min_score,
        length_axis=top.length_axis,
        bit_depth=top.bit_depth,
        rules=folder / top.rules if top.rules and is_file else top.rules,
        products=top.products,
        saw=Saw(top.kerf, top.trim, top.margin),
    )


def _source(table: Table, folder: Path, *, has_plc: bool) -> SourceSettings:
    kinds = [kind for kind in _SOURCES if kind in table]
    if not kinds:
        every_key = {key for kind in _SOURCES.values() for key in _keys(kind)}
        _refuse_unknown_keys(table, sorted(every_key), "source")
    if len(kinds) != 1:
        has = " and ".join(kinds) or "none"
        raise FlawscopeError(f"[source] needs exactly one of {', '.join(_SOURCES)}; it has {has}")
    [kind] = kinds
    if has_plc and kind in ("camera", "replay"):
        table = {"trigger": "plc", **table}
    elif kind == "camera":
        table = {"trigger": "continuous", **table}
    return _checked(_SOURCES[kind], table, folder, "source")


def _checked[T: DataclassInstance](kind: type[T], table: Table, folder: Path, name: str = "") -> T:
    """Make the settings that a table holds. Its paths count from `folder`."""
    _refuse_unknown_keys(table, _keys(kind), name)
    where = f"in [{name}], " if name else ""
    for key, value in table.items():
        if isinstance(value, str) and re.search(r"[\0-\x1f]", value):  # as "C:\new" does
            raise FlawscopeError(f"{where}`{key}` holds a control character; write / for \\")
    hints = get_type_hints(kind)
    placed = {
        key: folder / value
        for key, value in table.items()
        if isinstance(value, str) and Path in (hints[key], *get_args(hints[key]))
    }
    try:
        return TypeAdapter(kind).validate_python({**table, **placed})
    except ValidationError as error:
        raise FlawscopeError(f"{where}{first_problem(error)}") from None
    except FlawscopeError as error:
        raise FlawscopeError(f"{where}{error}") from error


def _keys(kind: type[DataclassInstance]) -> list[str]:
    return [key.name for key in fields(kind)]


def _refuse_unknown_keys(table: Table, known: Collection[str], name: str) -> None:
    for key in table:
        if key in known:
            continue
        homes = {
            "at the top, above the first table": _Top,
            "in [source]": CameraSettings,
            "in [plc]": PlcSettings,
            "in [page]": PageSettings,
        }
        homes.pop(f"in [{name}]", None)
        if home := next((home for home, kind in homes.items() if key in _keys(kind)), None):
            advice = f"it belongs {home}"
        elif near := get_close_matches(key.lower(), known, 1):
            advice = f"did you mean `{near[0]}`?"
        else:
            advice = f"the keys are {', '.join(known)}"
        raise FlawscopeError(f"'{key}' is no key{f' of this [{name}]' if name else ''}; {advice}")
