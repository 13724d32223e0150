"""Messages as the page shows them, where nobody knows a setting by its name in a file."""

from flawscope.core.errors import with_settings_as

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


def for_the_page(message: str) -> str:
    """Put the settings that a message names into words."""
    return with_settings_as(message, lambda name: f"“{_WORDS.get(name) or name.replace('_', ' ')}”")
