"""A number with its noun."""


def counted(number: int, noun: str) -> str:
    """Such as `1 board` or `1,200 boards`."""
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"
