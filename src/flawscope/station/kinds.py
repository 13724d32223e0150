"""The kinds of defect, or classes of part, that people can choose from."""

import ntpath
from collections.abc import Sequence

from flawscope.core.errors import FlawscopeError
from flawscope.core.results import DEFECTIVE, GOOD
from flawscope.io.labels.marks import kind_name
from flawscope.io.part_classes import may_be_good, says_good
from flawscope.io.splits import split_named
from flawscope.station.station import Station

_LONGEST_NAME = 64


def known_kinds(station: Station, model: str) -> list[str]:
    """Give a model's own kinds, and then those that people have added."""
    own = list(station.versions[model].model.kinds)
    if own == [GOOD]:
        own.append(DEFECTIVE)
    return list(dict.fromkeys([*own, *station.log.decisions.kinds(model)]))


def spelled(typed: str, known: Sequence[str]) -> str:
    """Give the one spelling of a kind, so that `Burr` and `burr` are the same.

    It must also do as the name of a folder in an exported data set.
    """
    if typed in known:
        return typed
    if len(typed) > _LONGEST_NAME or not any(letter.isalnum() for letter in typed):
        raise FlawscopeError(f"a name needs a letter or a digit, and at most {_LONGEST_NAME}")
    name = GOOD if GOOD in known and says_good(typed) else kind_name(typed)
    for kind in known:
        if any(letter.isalnum() for letter in kind) and kind_name(kind) == name:
            return kind
    if GOOD in known and may_be_good(name):
        raise FlawscopeError(
            f"'{typed}' sounds like good parts, but would count as a flaw; use '{GOOD}' for those"
        )
    if ntpath.isreserved(name) or split_named([name]):
        raise FlawscopeError(
            f"'{typed}' cannot be the name of a folder of pictures; choose another"
        )
    return name
