"""Scores into verdicts, written once for all methods.

Both thresholds are quantiles of the scores of good pictures that the scorer never saw. A fresh good
part then exceeds the k-th highest of n such scores with a chance of k / (n + 1).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from flawscope.core.arrays import Array
from flawscope.core.curves import Rate
from flawscope.core.errors import FlawscopeError
from flawscope.core.results import Verdict
from flawscope.io.modelfile import ModelFile

FALSE_REJECT = 0.01
REVIEW = 0.04


@dataclass(frozen=True)
class Thresholds:
    """Held-out scores, and the shares of good parts that are to get `fail` and `review`."""

    good: Array
    defective: Array
    parts: int
    """How many distinct good parts the scores come from."""
    false_reject: float = FALSE_REJECT
    review: float = REVIEW

    def __post_init__(self) -> None:
        check_rates(self.false_reject, self.review)
        if not 0 < self.parts <= len(self.good):
            raise FlawscopeError("its held-out scores are damaged")

    @cached_property
    def fail_above(self) -> float:
        """Higher scores fail."""
        return self._exceeded_by(self.false_reject)

    @cached_property
    def review_above(self) -> float:
        """Higher scores do not pass."""
        return self._exceeded_by(self.false_reject + self.review)

    def verdict(self, score: float) -> Verdict:
        """A score that is not a number fails."""
        if score <= self.review_above:
            return "pass"
        return "review" if score <= self.fail_above else "fail"

    def share_above(self, score: float) -> float:
        """The share of good parts that a threshold at `score` stands for."""
        ranks = np.arange(1, len(self.good) + 1) / (len(self.good) + 1)
        return round(1 - float(np.interp(score, np.sort(self.good), ranks)), 5)

    def describe(self) -> dict[str, object]:
        """The thresholds, and what the held-out pictures say of both errors."""
        rejected = Rate(int((self.good > self.fail_above).sum()), len(self.good))
        escaped = Rate(int((self.defective <= self.review_above).sum()), len(self.defective))
        asked, least = f"{100 * self.false_reject:g}%", 1 / (self.parts + 1)
        too_few = (
            f"{self.parts} good parts can back a false-reject rate of {least:.1%}, no less; "
            f"{asked} needs {int(np.ceil(1 / self.false_reject)) - 1}"
        )
        return {
            "fail_above": self.fail_above,
            "review_above": self.review_above,
            "asked_false_rejects": f"{asked}, and {100 * self.review:g}% more in review",
            "held_out_false_rejects": str(rejected),
            "held_out_escapes": str(escaped)
            if escaped.total
            else "unknown without defective parts",
            "warning": too_few if self.false_reject < least else None,
        }

    def store(self, file: ModelFile) -> None:
        """Put the scores and rates into `file`."""
        file.manifest["rates"] = (self.parts, self.false_reject, self.review)
        file.arrays |= {"good_scores": self.good, "defective_scores": self.defective}

    @classmethod
    def restore(cls, file: ModelFile) -> Self:
        """Give the thresholds that `store` put into `file`."""
        good, defective = file.array("good_scores", None), file.array("defective_scores", None)
        return cls(good, defective, *file.setting("rates", tuple[int, float, float]))

    def _exceeded_by(self, share: float) -> float:
        return float(np.quantile(self.good, 1 - share, method="weibull"))


def check_rates(false_reject: float, review: float) -> None:
    """Refuse what is no share of the good parts."""
    if not 0 < false_reject <= 0.5:
        raise FlawscopeError(
            f"`false_reject` is a share up to 0.5, such as 0.01 for 1%; not {false_reject:g}"
        )
    if not 0 <= review <= 0.5:
        raise FlawscopeError(
            f"`review` is a share from 0 to 0.5, such as 0.04 for 4%; not {review:g}"
        )
