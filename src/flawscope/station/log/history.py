"""Finding and counting what the line has judged. It stays quick at millions of results."""

import json
import math
import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from flawscope.core.counts import QUARTER_S, Count, Total, totals
from flawscope.core.errors import FlawscopeError
from flawscope.core.results import BoardResult, Outcome
from flawscope.station.log.database import Database
from flawscope.station.log.entries import BRIEFS, ENTRIES, brief_of, entry_of
from flawscope.station.log.rows import Brief, Entry
from flawscope.station.log.schema import IS_A_STRETCH

_AT_ONCE = 500
_SHORTEST_INDEXED, _NEWEST_NAMED = 3, 2000
_NEWEST_FIRST = "ORDER BY results.time DESC, number DESC"
_ALL_TIME_S = 2**40
_EVERY_MODEL = "model IN (SELECT DISTINCT model FROM counts)"
"""Naming them lets SQLite use the indexes, which all begin with the model."""
_SORTS = "model, model_hash, outcome, headline, cause"
_COUNTED_FACE = """IIF(counted, number, (
    SELECT number FROM results face INDEXED BY by_part
    WHERE face.part_id = results.part_id AND face.time = results.time AND face.counted
    AND json_extract(face.result, '$.board_id') = json_extract(results.result, '$.board_id')))"""
"""The number of the result by which a row's part or board is counted, if it still is."""

_Condition = tuple[str, list[object]]


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Which of the line's results are meant. Whatever is left out does not narrow them."""

    model: str | None = None
    part_id: str | None = None
    name_has: str | None = None
    """Text anywhere in the `part_id`, in either case."""
    since: float | None = None
    until: float | None = None
    """The first moment that is left out."""
    outcome: Outcome | None = None
    headlines: Sequence[str] | None = None

    def __post_init__(self) -> None:
        if self.since is not None and self.until is not None and self.until <= self.since:
            raise FlawscopeError(
                "`until` must be later than `since`; a date alone means the start of that day"
            )


class History:
    """The line's results, newest first. Pictures that were only labelled are not among them."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def briefs(self, wanted: Selection, limit: int, *, before: str | None = None) -> list[Brief]:
        """Give one page. `before` is the id of the last result of the page before."""
        return [brief_of(row) for row in self._page(BRIEFS, wanted, limit, before)]

    def entries(
        self,
        wanted: Selection,
        limit: int,
        *,
        before: str | None = None,
        most_bytes: float = math.inf,
    ) -> list[Entry]:
        """Like `briefs`, with the whole results. It stops once their JSON is over `most_bytes`."""
        entries = []
        for row in self._page(ENTRIES, wanted, limit, before):
            entries.append(entry_of(row))
            if (most_bytes := most_bytes - len(row["result"])) < 0:
                break
        return entries

    def all_entries(self, wanted: Selection) -> Iterator[Entry]:
        """Give every one, holding only a few at a time."""
        before = None
        while page := self.entries(wanted, _AT_ONCE, before=before):
            yield from page
            before = page[-1].id

    def faces_of(self, entry: Entry) -> list[Entry]:
        """Give all the results of its board, and none of another board of the same name."""
        result = entry.result
        if not isinstance(result, BoardResult) or result.faces == 1:
            return [entry]
        # Format 1 did not give a board's faces one time, but they are still the nearest.
        rows = self._database.read_apart(
            f"{ENTRIES} WHERE number IN (SELECT number FROM results INDEXED BY by_part "
            "WHERE part_id = ?1 AND model = ?2 AND time BETWEEN ?3 - 1 AND ?3 + 1 "
            "AND json_extract(result, '$.board_id') IS ?4 ORDER BY abs(time - ?3) LIMIT ?5) "
            "ORDER BY number",
            *(entry.part_id, entry.model, entry.time, result.board_id, result.faces),
        )
        return [entry_of(row) for row in rows]

    def final_headline(self, entry: Entry) -> str:
        """Say what it counts as. For a board, the latest decision on any of its faces holds."""
        decided = [
            (decision.time, headline)
            for face in self.faces_of(entry)
            if (decision := face.own_decision) and (headline := decision.headline_for(face.result))
        ]
        return max(decided)[1] if decided else entry.result.headline

    def counts(self, wanted: Selection) -> list[Count]:
        """Count by the quarter of an hour, oldest first."""
        return self._counts(wanted, QUARTER_S)

    def totals(self, wanted: Selection, grades: Sequence[str] = ()) -> list[Total]:
        """Count by headline, the best fate first."""
        return totals(self._counts(wanted, _ALL_TIME_S), grades)

    def headlines(self, model: str) -> list[tuple[Outcome, str]]:
        """List every outcome and headline that a model has given."""
        query = "SELECT DISTINCT outcome, headline FROM counts WHERE model = ?"
        return [(row[0], row[1]) for row in self._database.read_apart(query, model)]

    def reviews(self, wanted: Selection) -> Counter[str]:
        """Count those that are `waiting`, those `decided`, and those of them `overruled`."""
        where, values = _conditions(wanted)
        [(waiting,)] = self._database.read_apart(
            f"SELECT COUNT(*) FROM results INDEXED BY waiting WHERE needs_review AND {where}",
            *values,
        )
        [(decided, overruled)] = self._database.read_apart(
            "SELECT COUNT(*), TOTAL(overrules) FROM (SELECT decided_id, overrules FROM decisions) "
            f"CROSS JOIN results ON id = decided_id WHERE {where}",
            *values,
        )
        return Counter(waiting=waiting, decided=decided, overruled=int(overruled))

    def stretches(self, wanted: Selection) -> int:
        """Count the boards that were graded with an end out of view."""
        where, values = _conditions(wanted)
        query = f"SELECT COUNT(*) FROM results WHERE {IS_A_STRETCH} AND {where}"
        return int(self._database.read_apart(query, *values)[0][0])

    def changes(self, wanted: Selection) -> Counter[str]:
        """Say by how many people's decisions raise or lower the count of each headline."""
        where, values = _conditions(wanted)
        changes: Counter[str] = Counter()
        for judged, final, number in self._database.read_apart(
            "SELECT headline, final_headline, COUNT(*) FROM ("
            f"SELECT headline, final_headline, MAX(decided), {_COUNTED_FACE} counted_face FROM "
            "(SELECT decided_id, decided, final_headline FROM decisions WHERE final_headline "
            f"IS NOT NULL) CROSS JOIN results ON id = decided_id WHERE {where} "
            "GROUP BY counted_face) WHERE counted_face IS NOT NULL GROUP BY 1, 2",
            *values,
        ):
            changes[judged] -= number
            changes[final] += number
        return changes

    def _page(
        self, select: str, wanted: Selection, limit: int, before: str | None
    ) -> list[sqlite3.Row]:
        where, values = _conditions(wanted)
        if before is not None:
            rows = self._database.read_apart(
                "SELECT time, number FROM results WHERE id = ?", before
            )
            if not rows:
                raise FlawscopeError(f"`before` must be the id of a result, and '{before}' is none")
            where, values = f"{where} AND (time, number) < (?, ?)", [*values, *rows[0]]

        def found_in(source: str, where: str, *values: object) -> list[sqlite3.Row]:
            numbers = f"SELECT number FROM {source} WHERE {where} {_NEWEST_FIRST} LIMIT ?"
            query = f"{select} WHERE number IN ({numbers}) {_NEWEST_FIRST}"
            return self._database.read_apart(query, *values, limit)

        # Going through every name takes a tenth of a second for each million.
        if (named := self._newest_named(wanted.name_has or "")) is not None:
            among = f"{where} AND number IN (SELECT value FROM json_each(?))"
            rows = found_in("results NOT INDEXED", among, *values, json.dumps(named))
            if len(rows) == limit or len(named) < _NEWEST_NAMED:
                return rows
        return found_in(_indexed(wanted), where, *values)

    def _newest_named(self, text: str) -> list[int] | None:
        """Give the numbers of results whose names hold a text, if the index of names can tell."""
        if len(text) < _SHORTEST_INDEXED or "\0" in text:
            return None
        phrase = '"' + text.replace('"', '""') + '"'
        query = "SELECT rowid FROM names WHERE names MATCH ? ORDER BY rowid DESC LIMIT ?"
        return [row[0] for row in self._database.read_apart(query, phrase, _NEWEST_NAMED)]

    def _counts(self, wanted: Selection, step_s: int) -> list[Count]:
        """Whole quarters come from the table of counts, and only the rest from the results."""
        first = -math.inf if wanted.since is None else math.ceil(wanted.since / QUARTER_S)
        last = math.inf if wanted.until is None else math.floor(wanted.until / QUARTER_S)
        since, until = first * QUARTER_S, last * QUARTER_S
        if wanted.part_id is not None or wanted.name_has or since >= until:
            return self._count_results(wanted, step_s)
        where, values = _of_a_sort(wanted)
        rows = self._database.read_apart(
            f"SELECT start / {step_s} * {step_s}, {_SORTS}, SUM(number) FROM counts "
            f"WHERE {where} AND start >= ? AND start < ? AND number GROUP BY 1, {_SORTS}",
            *(*values, since, until),
        )
        counts = [Count(*row) for row in rows]
        if wanted.since is not None and wanted.since < since:
            counts = self._count_results(replace(wanted, until=since), step_s) + counts
        if wanted.until is not None and wanted.until > until:
            counts += self._count_results(replace(wanted, since=until), step_s)
        return counts

    def _count_results(self, wanted: Selection, step_s: int) -> list[Count]:
        where, values = _conditions(wanted)
        rows = self._database.read_apart(
            f"SELECT CAST(time / {step_s} AS INTEGER) * {step_s}, {_SORTS}, COUNT(*) "
            f"FROM {_indexed(wanted)} WHERE {where} AND counted GROUP BY 1, {_SORTS}",
            *values,
        )
        return [Count(*row) for row in rows]


def _indexed(wanted: Selection) -> str:
    return f"results INDEXED BY {'by_time' if wanted.part_id is None else 'by_part'}"


def _of_a_sort(wanted: Selection) -> _Condition:
    """The conditions that hold for the table of counts too."""
    headlines = None if wanted.headlines is None else json.dumps(wanted.headlines)
    return _all_of(
        _EVERY_MODEL if wanted.model is None else "1",
        {
            "model = ?": wanted.model,
            "outcome = ?": wanted.outcome,
            "headline IN (SELECT value FROM json_each(?))": headlines,
        },
    )


def _conditions(wanted: Selection) -> _Condition:
    of_a_sort, first_values = _of_a_sort(wanted)
    where, values = _all_of(
        f"{of_a_sort} AND for_labelling = 0",
        {
            "part_id = ?": wanted.part_id,
            **(_containing(wanted.name_has) if wanted.name_has else {}),
            "time >= ?": wanted.since,
            "time < ?": wanted.until,
        },
    )
    return where, first_values + values


def _all_of(first: str, others: dict[str, object]) -> _Condition:
    given = {condition: value for condition, value in others.items() if value is not None}
    return " AND ".join([first, *given]), list(given.values())


def _containing(text: str) -> dict[str, object]:
    """LIKE is far quicker than GLOB, but knows both cases only of the English letters."""
    if text.isascii():
        literal = "".join(f"\\{letter}" if letter in "\\%_" else letter for letter in text)
        return {r"part_id LIKE ? ESCAPE '\'": f"%{literal}%"}
    return {"part_id GLOB ?": f"*{''.join(map(_in_either_case, text))}*"}


def _in_either_case(letter: str) -> str:
    cases = {one for one in (letter, letter.lower(), letter.upper()) if len(one) == 1}
    return f"[{''.join(cases)}]" if len(cases) > 1 or letter in "*?[" else letter
