"""Times as people write them, and shifts. All are in this PC's own time zone."""

import re
import time
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from datetime import time as time_of_day

from flawscope.core.errors import FlawscopeError

USUAL_SHIFTS = ("06:00", "14:00", "22:00")

_UNITS_S = {"s": 1, "m": 60, "h": 3600, "d": 86_400}
_DAYS_AGO = {"today": 0, "yesterday": 1}


def parse_moment(text: str | None, setting: str) -> float | None:
    """Give seconds since 1970. Errors name the `setting`."""
    if not (text := (text or "").strip()):
        return None
    if (days := _DAYS_AGO.get(text.casefold())) is not None:
        return _at(date.today() - timedelta(days), "00:00")
    if ago := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([smhd])", text):
        return time.time() - float(ago[1]) * _UNITS_S[ago[2]]
    try:
        if re.fullmatch(r"\d\d?:\d\d(:\d\d)?", text):
            return _at(date.today(), text)
        if re.fullmatch(r"(0|\d{9,10})(\.\d+)?", text):
            return float(text)
        # In an address, the plus of a time zone arrives as a space.
        return datetime.fromisoformat(re.sub(r"(:[\d.]+) (\d\d:\d\d)$", r"\1+\2", text)).timestamp()
    except ValueError, OverflowError, OSError:
        raise FlawscopeError(
            f"`{setting}` must be a time such as 2027-01-31, 2027-01-31T06:00, 06:00, today, "
            f"yesterday or 8h (ago), or seconds since 1970; not '{text}'"
        ) from None


def as_local(moment: float) -> str:
    """Such as `2027-01-31T06:00:00+01:00`."""
    return datetime.fromtimestamp(moment).astimezone().isoformat(timespec="seconds")


def parse_shifts(text: str) -> tuple[str, ...]:
    """Give the times at which shifts start, in their order, from such as `6:00, 14:00`."""
    try:
        starts = {f"{_time_of_day(start):%H:%M}" for start in re.findall(r"[^\s,;]+", text)}
    except ValueError:
        starts = set()
    if not starts:
        raise FlawscopeError("write the times at which shifts start like this: 06:00, 14:00, 22:00")
    return tuple(sorted(starts))


def shift_at(moment: float, starts: Sequence[str]) -> tuple[float, float]:
    """Give the start and the end of the shift in which a moment lies."""
    day = date.fromtimestamp(moment)
    changes = [_at(day + timedelta(days), start) for days in (-1, 0, 1) for start in starts]
    return max(one for one in changes if one <= moment), min(one for one in changes if one > moment)


def _at(day: date, text: str) -> float:
    return datetime.combine(day, _time_of_day(text)).timestamp()


def _time_of_day(text: str) -> time_of_day:
    return time_of_day.fromisoformat(re.sub(r"^(\d)\b", r"0\1", text).replace(".", ":"))
