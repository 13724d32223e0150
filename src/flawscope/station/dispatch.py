"""From an inspection to the log and then to the PLC, which learns of no pass that is not logged."""

import logging
from collections.abc import Callable, Sequence
from uuid import uuid4

from flawscope.core.errors import FlawscopeError
from flawscope.core.results import Failure, Result
from flawscope.station.errors import Unavailable
from flawscope.station.outputs.plc.plc import Plc, Trigger
from flawscope.station.station import Inspection, Station

logger = logging.getLogger("flawscope")


class Dispatcher:
    """Hands on what a source has taken. `each` sees every result that is logged."""

    def __init__(self, station: Station, plc: Plc | None, each: Callable[[Result], None]) -> None:
        self.station, self.plc, self._each = station, plc, each

    def expect(self) -> Trigger | None:
        """Keep a place among the PLC's results, for a picture that the PLC did not ask for."""
        return self.plc.expect() if self.plc else None

    def dispatch(
        self,
        trigger: Trigger | None,
        name: str,
        inspect: Callable[[], Sequence[Inspection]],
        *,
        part_id: str | None = None,
        on_disk: bool = False,
    ) -> None:
        """Inspect, log and answer. Whatever goes wrong, the trigger gets exactly one answer."""
        results: list[Result] = []
        try:
            inspections = self._inspected(name, inspect)
            if why := self._why_the_plc_gets_nothing(trigger):
                inspections = [_withdrawn(inspections[0], why)]
            if trigger and trigger.part_number:
                part_id = str(trigger.part_number)
            model = self.station.line_model
            entries = self.station.record(model, inspections, part_id=part_id, on_disk=on_disk)
            results = [entry.result for entry in entries]
        except Unavailable as error:
            logger.error("%s has no result, as %s", name, error)
        finally:
            self.answer(trigger, results)

    def answer(self, trigger: Trigger | None, results: Sequence[Result]) -> None:
        """Tell of one board's or part's results, which are in the log."""
        if self.plc and trigger:
            judged = results and all(result.outcome != "not_judged" for result in results)
            if not self.plc.answer(trigger, results[0] if judged else None) and judged:
                logger.error("The PLC was told 'not judged' for %s.", results[0].image)
        for result in results:
            self._each(result)

    def _inspected(
        self, name: str, inspect: Callable[[], Sequence[Inspection]]
    ) -> Sequence[Inspection]:
        try:
            return inspect()
        except FlawscopeError as error:
            return [self.station.failed(self.station.line_model, name, str(error))]

    def _why_the_plc_gets_nothing(self, trigger: Trigger | None) -> str | None:
        """The log must not say pass, nor an order count pieces, where the PLC was told otherwise."""
        if trigger is None:
            return None
        if trigger.is_answered:
            return "its result came after the PLC's `deadline`"
        return next(iter(self.station.problems_of_judging()), None)


def _withdrawn(inspection: Inspection, why: str) -> Inspection:
    result = inspection.result
    if result.outcome == "not_judged":
        return inspection
    failure = Failure(
        image=result.image, bit_depth=result.bit_depth, error=f"{result.image}: {why}"
    )
    return inspection._replace(id=uuid4().hex, result=failure)
