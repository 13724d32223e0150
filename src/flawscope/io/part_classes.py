"""Which of a data set's class folders hold good parts. Where that is in doubt, it is an error."""

import re
from collections.abc import Collection
from pathlib import Path

from flawscope.core.errors import FlawscopeError
from flawscope.core.results import GOOD

NO_GOOD = "none"

_GOOD_WORDS = {"good", "ok", "normal"}
_BAD_WORDS = {
    *("bad", "ng", "nok", "ko", "fail", "failed", "reject", "rejected", "faulty"),
    *("def", "defect", "defects", "defective", "abnormal", "anomaly", "anomalous"),
}
_NEGATIONS = {"no", "non", "not", "n", "without", "free"}
_MAYBE_GOOD = {
    *("pass", "passed", "accept", "accepted", "okay", "flawless", "intact", "free"),
    *("unlabeled", "unlabelled", "unsorted"),
}


def class_name(label: str) -> str:
    """The class that an operator means by `label`: any name for the good one becomes `good`."""
    return GOOD if label.casefold() in _GOOD_WORDS else label


def says_good(name: str, good: str | None = None) -> bool:
    """Whether a folder is one that `good` names, or has a name such as `OK` or `2_good`."""
    words = _words(name)
    return name.casefold() in _named_by(good) or (len(words) == 1 and words[0] in _GOOD_WORDS)


def says_bad(name: str) -> bool:
    """Whether a folder has a name such as `NG` or `not_ok`."""
    words = set(_words(name))
    if words & _NEGATIONS:
        return bool(words & _GOOD_WORDS) and words <= _GOOD_WORDS | _NEGATIONS
    return len(words) == 1 and words <= _BAD_WORDS


def may_be_good(name: str) -> bool:
    """Whether a name suggests good parts, as `ok_front`, `no_defect` and `unsorted` do."""
    words = set(_words(name))
    if words & _NEGATIONS and words & (_GOOD_WORDS | _BAD_WORDS):
        return bool(words & _BAD_WORDS)
    return bool(words & _GOOD_WORDS) or (len(words) == 1 and words <= _MAYBE_GOOD)


def good_classes(
    names: Collection[str], in_any_split: Collection[str], good: str | None, data: Path
) -> set[str]:
    """Those of one split's class folders that are good. `good` may name them, parted by commas."""
    if good == NO_GOOD and good not in names:
        return set()
    if good:
        _check_all_are_classes(good, in_any_split, data)
        found = {name for name in names if name.casefold() in _named_by(good)}
        is_in_doubt = not found
    else:
        found = {n for n in names if says_good(n) or _is_good_of_a_pair(n, in_any_split)}
        hints = any(says_bad(name) or _MAYBE_GOOD.intersection(_words(name)) for name in names)
        needs_good = hints or len(names) < 3
        is_in_doubt = (needs_good and not found) or any(map(may_be_good, set(names) - found))
    if is_in_doubt:
        raise FlawscopeError(
            f"which class in {data} is the good one? Name it with `good` (several, parted by "
            f"commas), or give `good` {NO_GOOD} only to tell classes apart; "
            f"the classes are: {', '.join(sorted(names))}"
        )
    return found


def _check_all_are_classes(good: str, classes: Collection[str], data: Path) -> None:
    """A class whose name is mistyped would be taken for a defect."""
    known = {name.casefold() for name in classes}
    if good.strip().casefold() in known:  # a folder's name may hold a comma
        return
    for name in filter(None, map(str.strip, good.split(","))):
        if name.casefold() not in known:
            raise FlawscopeError(
                f"`good` names '{name}', but {data} has no such class; "
                f"the classes are: {', '.join(sorted(classes))}"
            )


def _is_good_of_a_pair(name: str, names: Collection[str]) -> bool:
    """`ok_front` is good beside `def_front`; `normal_wear` beside `scratch` need not be."""
    words = set(_words(name))
    if not words & _GOOD_WORDS or words & (_NEGATIONS | _BAD_WORDS):
        return False
    others = [set(_words(other)) for other in names if other != name]
    return not others or any(
        other & _BAD_WORDS and other - _BAD_WORDS == words - _GOOD_WORDS for other in others
    )


def _named_by(good: str | None) -> set[str]:
    return {name.strip().casefold() for name in [good, *good.split(",")]} if good else set()


def _words(name: str) -> list[str]:
    parted = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name)
    return re.findall(r"[^\W\d_]+", parted.casefold())
