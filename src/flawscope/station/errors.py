"""The errors that are particular to a station."""

from flawscope.core.errors import FlawscopeError


class Unavailable(FlawscopeError):
    """Its log or its model cannot be used. The picture is not at fault, and may be sent again."""


class Conflict(FlawscopeError):
    """Someone else has got there first."""


class PictureGone(FlawscopeError):
    """A result's picture is no longer anywhere."""

    def __init__(self) -> None:
        super().__init__("this picture is no longer kept")
