"""What was chosen in the page's Set-up. It is kept beside the log, and holds over a restart."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

from pydantic import TypeAdapter, ValidationError

from flawscope.boards.options import BoardOptions
from flawscope.core.errors import FlawscopeError, first_problem
from flawscope.io.atomic import write_file
from flawscope.io.text import read_text
from flawscope.station.moments import USUAL_SHIFTS, parse_shifts
from flawscope.station.settings import StationSettings

Preset = Literal["appearance", "clear"]


def set_up_folder(settings: StationSettings) -> Path:
    """Where the choices, and the pictures that were collected for them, lie."""
    return settings.log / "set-up"


def own_model(settings: StationSettings, name: str) -> Path:
    """Where a model that was trained on the page lies."""
    return settings.log / f"{name}.flaw"


def own_rig(settings: StationSettings) -> Path:
    """Where the rig that was measured on the page lies."""
    return set_up_folder(settings) / f"{settings.name}-rig.toml"


def is_free(settings: StationSettings, setting: Literal["scale", "rules"]) -> bool:
    """Whether the page may choose a setting. What was given at the start always holds."""
    options = settings.options
    if setting in settings.chosen_on_the_page:
        return True
    if setting == "scale":
        return not (options.rig or options.mm_per_px or options.board_width)
    # A PLC's program knows the grades by their places in the rules.
    return options.rules is None and settings.plc is None


@dataclass(frozen=True, kw_only=True)
class Choices:
    """Those of one station."""

    models: tuple[str, ...] = ()
    """The names of those that were trained on the page."""
    line_model: str | None = None
    instead_of: str | None = None
    """The model that it replaced. If the station is started with another, that one judges."""
    rig: bool = False
    mm_per_px: str | None = None
    board_width: float | None = None
    rules: Preset | None = None
    shifts: tuple[str, ...] = USUAL_SHIFTS

    @classmethod
    def of(cls, settings: StationSettings) -> Self:
        """Read them, if any were made."""
        if not (file := _file(settings)).is_file():
            return cls()
        try:
            return TypeAdapter(cls).validate_json(read_text(file))
        except ValidationError as error:
            raise FlawscopeError(
                f"{file} is damaged ({first_problem(error)}); delete it, and choose again in Set-up"
            ) from error

    def save(self, settings: StationSettings) -> None:
        """Keep them for the next start."""
        write_file(_file(settings), TypeAdapter(Choices).dump_json(self, indent=2))

    def applied_to(self, settings: StationSettings) -> StationSettings:
        """Give the settings with these choices in the place of any earlier ones."""
        options, chosen = settings.options, set()
        if is_free(settings, "scale"):
            options = self._with_scale(options, settings)
            chosen |= {"scale"} if self.rig or self.mm_per_px or self.board_width else set()
        if is_free(settings, "rules"):
            options = replace(options, rules=None).changed(rules=self.rules)
            chosen |= {"rules"} if self.rules else set()
        files = {Path(model).stem: model for model in settings.models}
        files |= {name: own_model(settings, name) for name in self.models if name not in files}
        first = next(iter(files), None)
        if self.line_model and ("model" in settings.chosen_on_the_page or first == self.instead_of):
            files = {self.line_model: files.get(self.line_model, self.line_model)} | files
            chosen.add("model")
        return replace(
            settings,
            options=options,
            models=list(files.values()),
            shifts=parse_shifts(" ".join(self.shifts)),
            chosen_on_the_page=frozenset(chosen),
        )

    def _with_scale(self, options: BoardOptions, settings: StationSettings) -> BoardOptions:
        return replace(options, rig=None, mm_per_px=None, board_width=None).changed(
            rig=own_rig(settings) if self.rig else None,
            mm_per_px=self.mm_per_px,
            board_width=self.board_width,
        )


def with_choices(settings: StationSettings) -> StationSettings:
    """Give the settings that a station is to start with."""
    return Choices.of(settings).applied_to(settings)


def _file(settings: StationSettings) -> Path:
    return set_up_folder(settings) / f"{settings.name}.json"
