"""The pictures that an evaluation did not count."""

from collections.abc import Sequence

from flawscope.report.tables import Table


def left_out_tables(seen_in_training: Sequence[str], passed_over: Sequence[str]) -> list[Table]:
    """A table for each of the two reasons, if it has any rows."""
    seen = f"Left out, as the model was trained on them or on copies ({len(seen_in_training)})"
    return [
        Table(title, (), [(line,) for line in lines])
        for title, lines in ((seen, seen_in_training), ("Passed over", passed_over))
        if lines
    ]
