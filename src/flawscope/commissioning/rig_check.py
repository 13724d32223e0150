"""Measuring a rig for boards from pictures that are collected on the page."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from flawscope.boards.inspector import BoardInspector
from flawscope.boards.options import BoardOptions
from flawscope.boards.rig import read_rig, write_rig
from flawscope.boards.rig_setup.finding import Finding, State
from flawscope.boards.rig_setup.set_up import set_up
from flawscope.boards.rig_setup.sheet import RULER_MM
from flawscope.boards.rig_setup.survey import SetupOptions
from flawscope.boards.rig_setup.verdict import judge
from flawscope.commissioning.albums import Album
from flawscope.commissioning.choosing import choose
from flawscope.core.errors import FlawscopeError
from flawscope.core.progress import Progress
from flawscope.core.results import Axis
from flawscope.io.atomic import write_file
from flawscope.models import load
from flawscope.station.choices import is_free, own_rig, set_up_folder
from flawscope.station.station import Station

_SORTS = ("boards", "sheet", "empty")
_RIG_FILE, _PICTURE_FILE = "rig.toml", "rig.png"


class Checked(NamedTuple):
    """Whether a rig is good enough, and what to improve."""

    state: State
    headline: str
    findings: list[Finding]


class RigCheck:
    """The pictures of boards, of the calibration sheet and of the empty belt, and their check."""

    def __init__(self, station: Station) -> None:
        self._station, folder = station, set_up_folder(station.settings) / "rig"
        self.album = Album(folder / "pictures")
        self.job = station.jobs.at(folder / "check", Checked)
        self.rig_file = self.job.folder / _RIG_FILE
        self.picture_file = self.job.folder / _PICTURE_FILE

    @property
    def is_in_use(self) -> bool:
        """Whether the station measures with the rig that was checked last."""
        rig = self._station.settings.options.rig
        return bool(self.job.answer and rig and rig == read_rig(self.rig_file))

    def sorts(self) -> list[str]:
        """List what pictures can be added as."""
        return list(_SORTS)

    def sort_named(self, typed: str) -> str:
        """Refuse anything but one of its sorts."""
        if typed not in _SORTS:
            raise FlawscopeError(f"a rig is measured from pictures of: {', '.join(_SORTS)}")
        return typed

    def start(
        self,
        *,
        mm_per_px: str | None,
        board_width: float | None,
        ruler: float | None,
        line_camera: Axis | None,
        reword: Callable[[str], str],
    ) -> None:
        """Begin, in the background. `reword` is for the words in its picture."""
        if not self.album.pictures("boards"):
            raise FlawscopeError("add a few pictures of boards first")
        if len(self.album.pictures("empty")) > 1:
            raise FlawscopeError("keep only one picture of the empty belt")
        checked = BoardOptions().changed(mm_per_px=mm_per_px, board_width=board_width)
        options = SetupOptions(
            mm_per_px=checked.mm_per_px,
            board_width=checked.board_width,
            ruler=ruler or RULER_MM,
            line_camera=line_camera,
            bit_depth=self._station.settings.options.bit_depth,
        )
        models = [versions.model for versions in self._station.versions.values()]
        model = next((one for one in models if isinstance(one, BoardInspector)), None) or load()
        work = partial(_check, model, self.album, options, self.job.folder, reword)
        self._station.jobs.start(self.job, lambda: work)

    def put_to_use(self) -> None:
        """Correct and measure every board with the rig that was checked."""
        if self.job.answer is None:
            raise FlawscopeError("check the rig first")
        _check_is_free(self._station)
        write_file(own_rig(self._station.settings), self.rig_file.read_bytes())
        choose(self._station, partial(replace, rig=True, mm_per_px=None, board_width=None))


def use_scale_alone(station: Station, *, mm_per_px: str | None, board_width: float | None) -> None:
    """Measure boards by a scale or by their width, without a rig. With neither, measure nothing."""
    _check_is_free(station)
    choose(station, partial(replace, rig=False, mm_per_px=mm_per_px, board_width=board_width))


def _check_is_free(station: Station) -> None:
    if not is_free(station.settings, "scale"):
        raise FlawscopeError("the station was started with a rig or a scale, and that one holds")


def _check(
    model: BoardInspector,
    album: Album,
    options: SetupOptions,
    folder: Path,
    reword: Callable[[str], str],
    progress: Progress,
) -> Checked:
    from flawscope.report.rig_picture import write_rig_picture  # Matplotlib is slow to load

    progress("Measuring the rig", 0)
    boards, sheets, empty = map(album.pictures, _SORTS)
    survey = set_up(model, boards, sheets=sheets, empty=next(iter(empty), None), options=options)
    verdict = judge(survey)
    progress("Measuring the rig", 0.8)
    write_rig(survey.rig, folder / _RIG_FILE)
    write_rig_picture(folder / _PICTURE_FILE, survey, verdict, reword=reword)
    return Checked(verdict.state, verdict.headline, verdict.findings)
