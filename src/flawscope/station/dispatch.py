"""From an inspection to the log and then to the PLC, which learns of no pass that is not logged."""

import logging
from collections.abc import Callable, Sequence

from flawscope.core.errors import FlawscopeError
from flawscope.core.results import Failure, Result
from flawscope.station.errors import Unavailable
from flawscope.station.inspections import Inspection
from flawscope.station.outputs.plc.plc import Plc, Trigger
from flawscope.station.station import Station

logger = logging.getLogger("flawscope")


class Dispatcher:
    """Hands on what a source has taken. `each` sees every result that is logged."""

    def __init__(self, station: Station, plc: Plc | None, each: Callable[[Result], None]) -> None:
        self.station, self.plc, self._each = station, plc, each

    def expect(self) -> Trigger | None:
        """Keep a place among the PLC's results, for a picture that the PLC did not ask for."""
        return self.plc.expect() if self.plc else None

    def alive(self) -> None:
        """Keep the PLC's heartbeat going while no pictures come."""
        if self.plc:
            self.plc.alive()

    def dispatch(
        self,
        trigger: Trigger | None,
        name: str,
        inspect: Callable[[], Sequence[Inspection]],
        *,
        on_disk: bool = False,
    ) -> None:
        """Inspect, log and answer. Whatever goes wrong, the trigger gets exactly one answer."""
        results: list[Result] = []
        try:
            inspections = self.as_the_plc_gets(trigger, self._inspected(name, inspect))
            part_id = str(trigger.part_number) if trigger and trigger.part_number else None
            model = self.station.line_model
            entries = self.station.record(model, inspections, part_id=part_id, on_disk=on_disk)
            results = [entry.result for entry in entries]
        except Unavailable as error:
            logger.error("%s has no result: %s", name, error)
        finally:
            self.answer(trigger, results)

    def as_the_plc_gets(
        self, trigger: Trigger | None, inspections: Sequence[Inspection]
    ) -> Sequence[Inspection]:
        """The log must not say pass, nor an order count pieces, if the PLC is told otherwise."""
        if not (self.plc and trigger and inspections):
            return inspections
        why = (
            trigger.why_undelivered
            or next(iter(self.station.problems_of_judging()), None)
            or self.plc.objection_to(inspections[0].result)
        )
        return [_withdrawn(inspection, why) for inspection in inspections] if why else inspections

    def refuse(self, trigger: Trigger | None, name: str, why: str) -> None:
        """Log and answer that there was no picture to inspect."""
        self.dispatch(trigger, name, lambda: [self.station.failed(name, why)])

    def answer(self, trigger: Trigger | None, results: Sequence[Result]) -> None:
        """Tell of one part's or board's results, which are in the log. Faces share an outcome."""
        if self.plc and trigger:
            is_judged = bool(results) and all(one.outcome != "not_judged" for one in results)
            if not self.plc.answer(trigger, results[0] if is_judged else None) and is_judged:
                why = trigger.why_undelivered
                logger.error("The PLC did not get the result for %s: %s", results[0].image, why)
        for result in results:
            self._each(result)

    def _inspected(
        self, name: str, inspect: Callable[[], Sequence[Inspection]]
    ) -> Sequence[Inspection]:
        try:
            return inspect()
        except FlawscopeError as error:
            return [self.station.failed(name, str(error))]


def _withdrawn(inspection: Inspection, why: str) -> Inspection:
    result = inspection.result
    if result.outcome == "not_judged":
        return inspection
    error = f"{result.image} got no result to the PLC: {why}"
    failure = Failure(image=result.image, bit_depth=result.bit_depth, error=error)
    return inspection._replace(result=failure)
