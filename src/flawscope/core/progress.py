"""How long jobs say how far they are."""

from collections.abc import Callable, Iterable, Iterator

Progress = Callable[[str, float], None]
"""Called with the name of the stage and the share of it that is done."""


def silent(stage: str, done: float) -> None:
    """Show nothing."""


def track[T](items: Iterable[T], total: int, stage: str, progress: Progress) -> Iterator[T]:
    """`items`, reporting each one."""
    progress(stage, 0.0)
    for count, item in enumerate(items, 1):
        progress(stage, count / total)
        yield item
