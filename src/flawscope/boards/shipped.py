"""Where the timber model that comes with Flawscope is."""

from pathlib import Path

SHIPPED = Path(__file__).with_name("timber.flaw")
