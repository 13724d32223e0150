"""Keeping a watched folder's results in the order in which its pictures began to arrive.

Files are finished, and inspected, in another order. A PLC would then take one part's pass for
another's.
"""

from collections.abc import Container, Hashable, Sequence

from flawscope.core.results import Result
from flawscope.station.dispatch import Dispatcher
from flawscope.station.inspections import Inspection
from flawscope.station.outputs.plc.plc import Trigger


class Places:
    """Each new lot's place among the PLC's results. The PLC's deadline runs from its arrival."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self._places: dict[Hashable, Trigger] = {}

    def keep_for(self, arrived: Sequence[Hashable], waiting: Container[Hashable]) -> None:
        """Give places to the lots that have just arrived, and answer for any that have gone."""
        for key in arrived:
            if key not in self._places and (trigger := self._dispatcher.expect()):
                self._places[key] = trigger
        for key in [key for key in self._places if key not in waiting]:
            self.answer(key, [])

    def give_up(self) -> None:
        """Answer for all lots now, as the next watcher will take them for backlog."""
        self.keep_for([], waiting=())

    def as_the_plc_gets(
        self, key: Hashable, inspections: Sequence[Inspection]
    ) -> Sequence[Inspection]:
        """Give what is to be logged of a lot."""
        return self._dispatcher.as_the_plc_gets(self._places.get(key), inspections)

    def answer(self, key: Hashable, results: Sequence[Result]) -> None:
        """Hand on a lot's results. If it has no place, the PLC does not hear of them."""
        self._dispatcher.answer(self._places.pop(key, None), results)
