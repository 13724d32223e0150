"""Grading rules, as a quality engineer writes them in TOML."""

import math
import os
from collections.abc import Collection
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from flawscope.core.errors import FlawscopeError, first_problem
from flawscope.core.results import REJECT
from flawscope.io.labels.marks import kind_name
from flawscope.io.toml import read_toml

PRESETS = Path(__file__).with_name("presets")
EVERY_KIND = "all"
FACES_OF_A_BOARD = 4
_MISSPELT_FROM = 0.85
"""How alike two names must be for one to be taken as a slip for the other, as `ded_knot` is."""


def _maximum(given: Any) -> float:
    words = {"none": -math.inf, "none allowed": -math.inf, "any": math.inf}
    if isinstance(given, str) and given.strip().lower() in words:
        return words[given.strip().lower()]
    if isinstance(given, int | float) and not isinstance(given, bool) and 0 <= given < 1e9:
        return given
    raise ValueError(f'should be a number from 0, "none" or "any", not {given!r}')


_Kind = Annotated[str, AfterValidator(kind_name)]
_Amount = Annotated[float, Field(ge=0, allow_inf_nan=False, strict=True)]


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, str_strip_whitespace=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(
                    f"'{key}' is no key here; the keys are {', '.join(cls.model_fields)}"
                )
        return given


class Limit(_Section):
    """One row of a grading table."""

    name: str
    kinds: list[_Kind] = Field(min_length=1)
    measure: Literal["diameter", "width", "length", "count", "width_sum", "length_sum"]
    max: list[Annotated[float, BeforeValidator(_maximum)]]
    plus_width_share: _Amount = Field(0, le=1)
    window_mm: _Amount | None = None
    edge_zone_mm: _Amount | None = None
    ignore_below_mm: _Amount = 0
    face: Literal["better", "worse"] = "worse"
    """Every face must meet the limits for the worse face, and one all those for the better."""

    @property
    def is_total(self) -> bool:
        """Whether it limits defects together, not each by itself."""
        return self.measure == "count" or self.measure.endswith("_sum")

    def covers(self, kind: str) -> bool:
        """Whether it applies to a kind."""
        return kind in self.kinds or EVERY_KIND in self.kinds

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.window_mm is not None and not self.is_total:
            raise ValueError(
                "window_mm goes only with the measures count, width_sum and length_sum"
            )
        if self.plus_width_share and self.measure == "count":
            raise ValueError("plus_width_share goes only with measures in mm, not with count")
        return self


class Rules(_Section):
    """Grades, best first, and what each allows."""

    grades: list[str] = Field(min_length=1, max_length=50)
    limit: list[Limit] = Field(min_length=1, max_length=200)
    ignore: list[_Kind] = []
    ignore_below_mm: _Amount = 0
    faces: int = Field(1, ge=1, le=FACES_OF_A_BOARD, strict=True)
    """A board of which fewer were seen is not judged."""
    note: str | None = None

    @property
    def names(self) -> list[str]:
        """The grades, and last what a board gets if none holds."""
        return [*self.grades, REJECT]

    def mention(self, kind: str) -> bool:
        """Whether a kind is limited or ignored."""
        return kind in self.ignore or any(limit.covers(kind) for limit in self.limit)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len({name.casefold() for name in self.names}) < len(self.names):
            raise ValueError(f"grades: each needs a name of its own, other than '{REJECT}'")
        for limit in self.limit:
            if len(limit.max) != len(self.grades):
                raise ValueError(
                    f"max of '{limit.name}' has {len(limit.max)} entries; "
                    f"it needs one for each of the {len(self.grades)} grades"
                )
            if both := set(limit.kinds) & set(self.ignore):
                raise ValueError(f"ignore: '{min(both)}' is also in the kinds of '{limit.name}'")
        return self

    def check(self, kinds: Collection[str]) -> None:
        """Refuse rules that seem to misspell one of these kinds."""
        limited = {kind for limit in self.limit for kind in limit.kinds}
        unnamed = [kind for kind in kinds if not self.mention(kind)]
        for names, meant in ((limited, kinds), (set(self.ignore), unnamed)):
            for name in sorted(names - set(kinds)):
                if near := get_close_matches(name, meant, 1, _MISSPELT_FROM):
                    raise FlawscopeError(f"the rules name '{name}'; did you mean '{near[0]}'?")


def read_rules(source: str | os.PathLike[str]) -> Rules:
    """A TOML file, or the preset `appearance` or `clear`."""
    presets = {preset.stem: preset for preset in sorted(PRESETS.glob("*.toml"))}
    path = Path(source) if Path(source).is_file() else presets.get(os.fspath(source))
    if path is None:
        raise FlawscopeError(f"`rules` {source} is no file, nor a preset: {', '.join(presets)}")
    try:
        return Rules.model_validate(read_toml(path))
    except ValidationError as error:
        raise FlawscopeError(f"{path}: {first_problem(error)}") from error
