"""Numbers, times and lists as a report words them."""

from collections.abc import Callable, Iterable
from datetime import datetime

from flawscope.core.curves import Rate
from flawscope.core.errors import with_settings_as

Reword = Callable[[str], str]
"""Turns the settings that a message names in backticks into what its reader knows them by."""

_WORDS = {
    "mm_per_px": "mm per pixel",
    "keep_days": "days that pictures are kept",
    "min_score": "lowest score",
    "false_reject": "share of good parts that may fail",
    "review": "share for review",
    "escapes": "share of defective parts that may pass",
    "roi": "region to look at",
    "sheet": "calibration sheet",
    "empty": "empty belt",
    "ruler": "printed ruler",
    "since": "From",
    "until": "To",
}


def in_plain_words(message: str) -> str:
    """The `Reword` for a reader who has used no flags."""
    return with_settings_as(message, lambda name: f"“{_WORDS.get(name) or name.replace('_', ' ')}”")


def were(number: int) -> str:
    """Such as `1 was` or `2 were`."""
    return f"{number:,} {'was' if number == 1 else 'were'}"


def listed(items: Iterable[str]) -> str:
    """Such as `a, b and c`."""
    *others, last = [*items] or [""]
    return f"{', '.join(others)} and {last}" if others else last


def percent(share: float | None) -> str:
    """One decimal, which never rounds a few to none, or nearly all to all."""
    if share is None:
        return "-"
    if 0 < share < 0.001:
        return "<0.1%"
    return ">99.9%" if 0.999 < share < 1 else f"{share:.1%}"


def likely_range(rate: Rate) -> str:
    """Its 95% interval, such as `71% to 88%`."""
    low, high = rate.interval
    return f"{low:.0%} to {high:.0%}"


def moment(seconds: float) -> str:
    """A time since 1970 on this PC's clock, such as `2027-01-08 15:20:11 UTC+01:00`."""
    return f"{datetime.fromtimestamp(seconds).astimezone():%Y-%m-%d %H:%M:%S UTC%:z}"
