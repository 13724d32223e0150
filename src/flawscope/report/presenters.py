"""Which module presents each job's results."""

from collections.abc import Sequence
from typing import Protocol

from flawscope.core.results import Job, Result
from flawscope.report.boards import results as board_results
from flawscope.report.parts import results as part_results
from flawscope.report.tables import Table


class _Presenter(Protocol):
    """A module that presents one job's results."""

    def table(self, results: Sequence[Result]) -> Table: ...
    def headlines(self, results: Sequence[Result]) -> dict[str, int | str]: ...
    def files(self, results: Sequence[Result]) -> dict[str, str]: ...


PRESENTERS: dict[Job, _Presenter] = {"boards": board_results, "parts": part_results}


def headlines(job: Job, results: Sequence[Result]) -> dict[str, int | str]:
    """The batch in a few figures, with how many results were judged and how many were not."""
    not_judged = sum(result.outcome == "not_judged" for result in results)
    figures = {"judged": len(results) - not_judged, **PRESENTERS[job].headlines(results)}
    return figures | ({"not judged": not_judged} if not_judged else {})
