"""Telling black from never written, in files that store their pixels as they are.

Some cameras give a file its full size and then fill it, so the part not yet written reads as
zeros. Nothing in such a file says so. But a scene does not go black in the middle of a row and
stay so, and one that is masked is black before its subject as well as after.
"""

import numpy as np

from flawscope.core.arrays import Array
from flawscope.core.errors import BlankPicture, IncompletePicture

PARTLY_WRITTEN = "is only partly written"

_LARGEST_BLACK_BAND = 0.25
"""Of the rows. Where light ends exactly with a row, a band this large is taken as unwritten."""
_ROWS_COMPARED = 8
"""How many rows before a black band show where the light ought to end."""
_ALIKE = 0.9
"""The share of a row's light that the next must have, to be more of the same."""
_FAINT = 1 / 32
"""Of the brightest value. Compression leaves specks below this round a subject on black."""
_BLACK_CORNER = 32
"""In values. So few zeros at the very end may be a dark corner, and can hide nothing."""


def check_written(rows: Array) -> None:
    """Refuse rows of which some were never written. They come as stored, and in file order."""
    rows = rows.reshape(len(rows), -1)
    lit = _lit(rows)
    if lit.all():
        check_last_row(rows)
    elif not lit.any():
        raise BlankPicture("is blank: it is all black, or was never written")
    elif not _is_subject_askew(rows, lit):
        _check_black_bands(rows, lit)
        check_last_row(rows)


def check_last_row(rows: Array) -> None:
    """Refuse rows whose light ends well short of a row's end."""
    rows = rows.reshape(len(rows), -1)
    if rows[-1, -_BLACK_CORNER:].any() or not rows.any():
        return
    if _stops_short(rows[: np.flatnonzero(_lit(rows))[-1] + 1]) and not _is_drawing(rows):
        raise IncompletePicture(f"{PARTLY_WRITTEN}: it turns to zeros in the middle of a row")


def _check_black_bands(rows: Array, lit: Array) -> None:
    for start, end in _black_bands(lit):
        before, after = rows[:start], rows[end:]
        is_torn = _stops_short(before) or _stops_short(after[::-1, ::-1])
        is_large = end - start >= _LARGEST_BLACK_BAND * len(rows)
        if is_torn or (is_large and lit[0] and not _tapers(before)):
            if _is_drawing(rows):
                return
            raise IncompletePicture(
                f"{PARTLY_WRITTEN}: {end - start} of its {len(rows)} rows are all zeros. "
                "If they are meant to be black, save it as PNG"
            )


def _lit(rows: Array) -> Array:
    """Which rows hold anything. One column often settles it."""
    lit = rows[:, rows.shape[1] // 2] != 0
    return lit if lit.all() else rows.max(axis=1) != 0


def _black_bands(lit: Array) -> list[tuple[int, int]]:
    """The first row of each run of black rows, and the row after its last."""
    changes = np.flatnonzero(np.diff(lit, prepend=True, append=True)).tolist()
    return list(zip(changes[::2], changes[1::2], strict=True))


def _stops_short(rows: Array) -> bool:
    """Whether the last row begins like those before it, and then stops where they go on."""
    if len(rows) < 2 or rows[-1, -1]:
        return False
    recent = rows[-_ROWS_COMPARED - 1 :]
    lit = recent != 0
    if not lit.any(axis=1).all():
        return False
    starts, ends = lit.argmax(axis=1), lit.shape[1] - lit[:, ::-1].argmax(axis=1)
    end = ends[-1]
    if starts[-1] > starts[:-1].max() or lit[-1, :end].sum() < _ALIKE * lit[-2, :end].sum():
        return False
    faint = _FAINT * rows.max()
    if recent[-2, starts[-2] : ends[-2]].mean() < faint:
        return False
    fills_the_frame = recent[:-1, -1].min() > faint
    # A curve or a slope takes steps of like size from row to row, and not one alone.
    return bool(fills_the_frame or ends[:-1].min() - end > 3 * (np.ptp(ends[:-1]) + 1))


def _is_subject_askew(rows: Array, lit: Array) -> bool:
    """A straight edge a little askew on black ends in a part of a row, but it begins so too."""
    return not lit[0] and not lit[-1] and _stops_short(rows[lit.argmax() :][::-1, ::-1])


def _tapers(rows: Array) -> bool:
    """Whether the light fades or narrows over the last rows, as at the end of a real subject."""
    if len(rows) <= _ROWS_COMPARED:
        return False
    earlier, later = rows[-_ROWS_COMPARED - 1], rows[-2]  # the very last row may be torn
    fades = later.mean() < earlier.mean() / 2
    return bool(fades or np.count_nonzero(later) < _ALIKE * np.count_nonzero(earlier))


def _is_drawing(rows: Array) -> bool:
    """Whether it has one value besides zero, as a mask has and no camera's picture."""
    return bool(np.count_nonzero(rows) == np.count_nonzero(rows == rows.max()))
