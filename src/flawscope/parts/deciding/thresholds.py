"""Scores into verdicts, written once for all methods.

Both thresholds are quantiles of the scores of good pictures that the scorer never saw. A fresh good
part then exceeds the k-th highest of n such scores with a chance of k / (n + 1). In the same way a
fresh defective part scores below the k-th lowest of n defective ones, which is how `escapes` lowers
the review threshold.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
from pydantic import NonNegativeInt

from flawscope.core.arrays import Array
from flawscope.core.curves import Rate
from flawscope.core.errors import FlawscopeError
from flawscope.core.plurals import counted
from flawscope.core.results import Verdict
from flawscope.io.modelfile import ModelFile

FALSE_REJECT = 0.01
REVIEW = 0.04

Escapes = float | Literal["none"] | None
"""A new share of defective parts that may pass. "none" lifts the limit, and None keeps it."""

_MOST_FALSE_REJECTS = 0.5
_SCORE_STEP = 0.001  # scores are rounded to this
_ROUNDING = 1e-9  # so that 5% of 20 counts as a whole 1


@dataclass(frozen=True)
class Thresholds:
    """Held-out scores, and the shares of good parts that are to get `fail` and `review`."""

    good: Array
    defective: Array
    parts: int
    """How many distinct good parts the scores come from."""
    false_reject: float = FALSE_REJECT
    review: float = REVIEW
    escapes: float | None = None
    """The most that may pass of the defective parts, if there is such a limit."""
    defective_parts: int = 0
    by_hand: tuple[float, float] | None = None
    """The review and fail thresholds, if a person or an SVM set them. The rates then follow."""

    def __post_init__(self) -> None:
        check_rates(self.false_reject, self.review, self.escapes)
        if not 0 < self.parts <= len(self.good):
            raise FlawscopeError("its held-out scores are damaged")
        check_escapes_can_be_set(self.escapes, len(self.defective))
        if self.by_hand and not self.by_hand[0] <= self.by_hand[1]:
            raise FlawscopeError("the threshold for review cannot lie above that for failing")

    @cached_property
    def fail_above(self) -> float:
        """Higher scores fail."""
        return self.by_hand[1] if self.by_hand else self._exceeded_by(self.false_reject)

    @cached_property
    def review_above(self) -> float:
        """Higher scores do not pass."""
        if self.by_hand:
            return self.by_hand[0]
        return min(self._exceeded_by(self.false_reject + self.review), self._escapes_limit)

    @property
    def is_set_by_escapes(self) -> bool:
        """Whether `escapes` puts the review threshold lower than `review` would."""
        return self.review_above == self._escapes_limit

    @property
    def escaped(self) -> Rate:
        """The held-out defective pictures that pass."""
        return Rate(int((self.defective <= self.review_above).sum()), len(self.defective))

    @property
    def rejected(self) -> Rate:
        """The held-out good pictures that fail."""
        return Rate(int((self.good > self.fail_above).sum()), len(self.good))

    @property
    def held_back(self) -> Rate:
        """The held-out good pictures that do not pass."""
        return Rate(int((self.good > self.review_above).sum()), len(self.good))

    @property
    def in_review(self) -> Rate:
        """The held-out good pictures that get `review`."""
        return Rate(self.held_back.hits - self.rejected.hits, len(self.good))

    def verdict(self, score: float) -> Verdict:
        """A score that is not a number fails."""
        if score <= self.review_above:
            return "pass"
        return "review" if score <= self.fail_above else "fail"

    def with_rates(
        self,
        false_reject: float | None = None,
        review: float | None = None,
        escapes: Escapes = None,
    ) -> Self:
        """Give the thresholds for other rates. One that is not given stays as it is."""
        if escapes is None:
            escapes = self.escapes
        return replace(
            self,
            false_reject=self.false_reject if false_reject is None else false_reject,
            review=self.review if review is None else review,
            escapes=None if escapes == "none" else escapes,
            by_hand=None,
        )

    def moved_to(self, review_above: float, fail_above: float) -> Self:
        """Give exactly these thresholds, with the nearest rates, which retraining then aims at.

        Raising the review threshold past what `escapes` allows lifts that limit.
        """
        failing = min(self._share_above(fail_above), _MOST_FALSE_REJECTS)
        review = max(self._share_above(review_above) - failing, 0)
        if abs(review_above - self._escapes_limit) <= _SCORE_STEP:
            review = min(self.review, review)
        lifts_the_limit = review_above > self._escapes_limit
        nearest = self.with_rates(failing, review, "none" if lifts_the_limit else None)
        return replace(nearest, by_hand=(review_above, fail_above))

    def at_the_boundary(self, score: float) -> Self:
        """Let a classifier decide: above its boundary a part fails, and none goes to review."""
        return replace(self.moved_to(round(score, 3), round(score, 3)), review=0)

    def describe(self, *, svm_decides: bool = False) -> dict[str, object]:
        """The thresholds, and what the held-out pictures say of both errors."""
        asked = f"{percent(self.false_reject)}, and {percent(self.review)} more in review"
        if svm_decides:
            asked = f"none: the SVM's own boundary decides, at about {percent(self.false_reject)}"
        elif self.by_hand:
            asked = f"set by hand, at about {asked}"
        unknown = "unknown without defective parts"
        return {
            "distinct_parts": {"good": self.parts, "defective": self.defective_parts},
            "fail_above": self.fail_above,
            "review_above": self.review_above,
            "asked_false_rejects": asked,
            "asked_escapes": self._describe_escapes(),
            "held_out_false_rejects": str(self.rejected),
            "held_out_good_in_review": str(self.in_review),
            "held_out_escapes": str(self.escaped) if len(self.defective) else unknown,
            "warning": "\n".join(self.warnings()) or None,
        }

    def warnings(self) -> list[str]:
        """Say which of the asked rates there are too few parts to back."""
        warnings = []
        if self.parts < (needed := parts_to_back(self.false_reject)):
            warnings.append(
                f"{self.parts} good parts can back a false-reject rate of "
                f"{1 / (self.parts + 1):.1%}, no less; {percent(self.false_reject)} needs {needed}"
            )
        if self.escapes and self.defective_parts < (needed := parts_to_back(self.escapes)):
            warnings.append(
                f"{counted(self.defective_parts, 'defective part')} can back an escape rate of "
                f"{1 / (self.defective_parts + 1):.1%}, no less; {percent(self.escapes)} needs "
                f"{needed}. Until then the review threshold lies below every defective picture"
            )
        return warnings

    def store(self, file: ModelFile) -> None:
        """Put the scores and rates into `file`."""
        file.manifest["rates"] = (self.parts, self.false_reject, self.review)
        file.manifest |= {"escapes": self.escapes, "defective_parts": self.defective_parts}
        file.manifest["thresholds_by_hand"] = self.by_hand
        file.arrays |= {"good_scores": self.good, "defective_scores": self.defective}

    @classmethod
    def restore(cls, file: ModelFile) -> Self:
        """Give the thresholds that `store` put into `file`."""
        good, defective = file.array("good_scores", None), file.array("defective_scores", None)
        parts, false_reject, review = file.setting("rates", tuple[int, float, float])
        escapes = file.setting("escapes", float | None)
        # Older models did not count their defective parts.
        defective_parts = file.setting("defective_parts", NonNegativeInt | None) or len(defective)
        by_hand = file.setting("thresholds_by_hand", tuple[float, float] | None)
        return cls(good, defective, parts, false_reject, review, escapes, defective_parts, by_hand)

    @cached_property
    def _escapes_limit(self) -> float:
        """The highest review threshold that `escapes` allows."""
        if self.escapes is None:
            return math.inf
        rank = 1
        if self.defective_parts >= parts_to_back(self.escapes):
            rank = max(math.floor(self.escapes * (len(self.defective) + 1) + _ROUNDING), 1)
        return float(np.sort(self.defective)[rank - 1]) - _SCORE_STEP / 2

    def _describe_escapes(self) -> str | None:
        if self.escapes is None:
            return None
        return (
            f"at most {percent(self.escapes)}, which takes {parts_to_back(self.escapes)} distinct "
            f"defective parts to back; {self.in_review.value:.1%} of good parts go to review"
        )

    def _share_above(self, score: float) -> float:
        """The share of good parts that a threshold at `score` stands for."""
        ranks = np.arange(1, len(self.good) + 1) / (len(self.good) + 1)
        return round(1 - float(np.interp(score, np.sort(self.good), ranks)), 5)

    def _exceeded_by(self, share: float) -> float:
        """Weibull's quantile. `np.quantile` would import masked arrays, which takes time."""
        count, below = len(self.good), max(1 - share, 0)
        return float(np.interp(count * below + below - 1, np.arange(count), np.sort(self.good)))


def parts_to_back(rate: float) -> int:
    """How many distinct parts it takes to set a threshold that errs no more often than this."""
    return math.ceil(1 / rate - _ROUNDING) - 1


def percent(share: float) -> str:
    """A share that someone asked for, such as `0.5%`."""
    return f"{100 * share:g}%"


def check_escapes_can_be_set(escapes: float | None, defective_pictures: int) -> None:
    """Refuse a limit on escapes where there is nothing to set it by."""
    if escapes is not None and not defective_pictures:
        raise FlawscopeError(
            f"`escapes` is set by pictures of defective parts beside good ones, and there are "
            f"none. {percent(escapes)} takes {parts_to_back(escapes)} distinct defective parts: "
            "train with them, or leave `escapes` out"
        )


def check_rates(false_reject: float, review: float, escapes: float | None) -> None:
    """Refuse what is no share of the parts."""
    if not 0 < false_reject <= _MOST_FALSE_REJECTS:
        raise FlawscopeError(
            f"`false_reject` is a share up to 0.5, such as 0.01 for 1%; not {false_reject:g}"
        )
    if not 0 <= review < 1:
        raise FlawscopeError(
            f"`review` is a share from 0 to below 1, such as 0.04 for 4%; not {review:g}"
        )
    if escapes is not None and not 0 < escapes <= 0.5:
        raise FlawscopeError(
            f"`escapes` is a share above 0 and up to 0.5, such as 0.05 for 5%; not {escapes:g}"
        )
