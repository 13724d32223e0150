"""Inspecting on a thread of its own, so that the camera is not kept waiting."""

import math
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self


class Worker:
    """A context manager that does what it is given in turn, and all of it before it is left."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "inspecting")
        self._in_hand: deque[Future[None]] = deque()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._thread:
            self.catch_up(most_in_hand=0)

    def give(self, work: Callable[[], None]) -> None:
        """Have it done after what was given before."""
        self._in_hand.append(self._thread.submit(work))

    def catch_up(self, *, most_in_hand: float = math.inf) -> None:
        """Raise what has gone wrong so far, and wait until no more than so many are left."""
        while self._in_hand and (len(self._in_hand) > most_in_hand or self._in_hand[0].done()):
            self._in_hand.popleft().result()
