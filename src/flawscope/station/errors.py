"""The error of a station that cannot work just now."""

from flawscope.core.errors import FlawscopeError


class Unavailable(FlawscopeError):
    """Its log or its model cannot be used. The picture is not at fault, and may be sent again."""
