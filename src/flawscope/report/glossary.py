"""What the terms in the reports mean."""

import re
from collections.abc import Collection
from typing import NamedTuple

from flawscope.core.results import Job


class Term(NamedTuple):
    """A term, and the pattern in lower case by which it is known in a text."""

    name: str
    pattern: str
    meaning: str
    job: Job | None = None


# fmt: off
_TERMS = (
    Term("95% interval", "95% interval",
         "Where the true figure is likely to lie. More pictures make it narrower."),
    Term("Accepted", "accepted", "Passed, or given any grade but reject."),
    Term("AP50, mAP50", "ap50",
         "How well defects are found and placed, however sure the model is made to be: from 0 "
         "to 1, the best. mAP50 is the mean over the kinds of defect."),
    Term("AUROC", "auroc",
         "How often a defective part looks worse to the model than a good one. "
         "1 is always, and 0.5 is luck."),
    Term("Balanced error", "balanced error",
         "The share judged wrongly if every class were equally common."),
    Term("Borderline", "borderline",
         "A doubtful defect, or a size close to a limit, could change the grade."),
    Term("Candidate", "candidate",
         "A dark patch that is picked out, for a classifier to call a knot or not.", "boards"),
    Term("Dictionary", "dictionary",
         "The set of small patterns, or words, by which a patch of wood is described."),
    Term("Escape", "escape", "A defective part that passes.", "parts"),
    Term("F1", r"\bf1\b", "Finding much and being right, in one figure: from 0 to 1, the best.",
         "boards"),
    Term("False alarm", "false alarm", "A finding where nobody labelled a defect."),
    Term("False reject", "false.reject", "A good part that fails."),
    Term("FN rate", "fn rate", "The share of the labelled defects that were missed."),
    Term("Fold", r"\bfolds?\b",
         "One of the portions of the pictures. Each is tested by a model that learned from the "
         "others."),
    Term("Grey levels", "grey levels",
         "At how many steps of brightness a picture is cut into black and white shapes."),
    Term("Hash", "hash",
         "A fingerprint of the model's file. Any change to the model gives another."),
    Term("Held back", "held back", "Rejected, sent to review, or not judged."),
    Term("Held-out", "held.out",
         "Kept from the model while it learned, so that it meets them as new, as on the line."),
    Term("IoU", r"\biou\b",
         "How far a finding must overlap a labelled defect to count: the area that their boxes "
         "share, over the area that they cover."),
    Term("Label", r"\blabel",
         "A box or outline that someone drew round a defect. It is taken as the truth.", "boards"),
    Term("Listed", r"\blisted\b",
         "Described, with no pass or grade, as there were no rules to decide by."),
    Term("Method", r"\bmethod",
         "The way in which a model learns: net is a neural network, and bow and bow-paper count "
         "small patterns in the wood.", "boards"),
    Term("Method", r"\bmethod",
         "The way in which a model learns: patch compares small areas with good parts; sfd, sgf "
         "and spec measure light and dark shapes; auto and thorough combine these.", "parts"),
    Term("Model", "model", "What Flawscope has learned from example pictures, kept in one file."),
    Term("Not judged", "not judged",
         "Not seen well enough to decide. It is never a pass or a grade."),
    Term("On grade", "on grade", "Given the same grade as the one that is taken to be right."),
    Term("On value", "on value",
         "What the planned pieces are really worth, as a share of the best possible plan."),
    Term("p", "wilcoxon",
         "From Wilcoxon's test: how often luck alone would give so large a difference. "
         "Below 0.05, it is taken to be real."),
    Term("Precision", "precision", "The share of the model's findings that are labelled defects."),
    Term("Recall", "recall", "The share of the labelled defects that the model finds."),
    Term("Review", "review", "Left for a person to decide."),
    Term("Score", "score", "How sure the model is of a defect, from 0 to 1.", "boards"),
    Term("Score", "score", "How unlike a usual good part a picture is. Higher is worse.", "parts"),
    Term("Split", r"\bsplits?\b",
         "A portion of a data set: train is meant for learning, and val or test for checking."),
    Term("Threshold", "threshold", "The score from which a defect is reported.", "boards"),
    Term("Threshold", "threshold(?! stack)",
         "The score above which a part no longer passes, or above which it fails.", "parts"),
    Term("Yield", "yield", "The share of the boards' length that ends up in pieces.", "boards"),
)
# fmt: on


def terms_in(text: str, jobs: Collection[Job]) -> list[Term]:
    """Give the terms that a text uses, and those that their meanings use in turn."""
    possible = [term for term in _TERMS if term.job is None or term.job in jobs]

    def used_in(words: str) -> list[Term]:
        lowered = words.lower()
        return [term for term in possible if re.search(term.pattern, lowered)]

    used = used_in(text)
    needed = {*used, *used_in(" ".join(term.meaning for term in used))}
    names = [term.name for term in needed]
    return [
        term._replace(name=f"{term.name} ({term.job})") if names.count(term.name) > 1 else term
        for term in possible
        if term in needed
    ]
