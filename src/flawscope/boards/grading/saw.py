"""How the cross-cut saw works."""

from dataclasses import dataclass

from flawscope.core.errors import FlawscopeError


@dataclass(frozen=True)
class Saw:
    """In millimetres: the blade's cut, what comes off each end, and the room left round defects."""

    kerf: float = 4.0
    trim: float = 10.0
    margin: float = 5.0

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not 0 <= value <= 10_000:
                raise FlawscopeError(f"`{name}` must be from 0 to 10000 mm, not {value}")
