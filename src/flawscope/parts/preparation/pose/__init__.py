"""Finding one part on a background, and turning it to the same pose in every picture.

A picture becomes a `scene` (a thumbnail less its background), in which the `silhouette` says
roughly where the part is and whether there is just one. A `view` of it is then laid on a `template`
for the exact pose, and `cutting` gives the window. `learning` makes all that is `usual` of a part.
"""

from flawscope.parts.preparation.pose.aligner import NO_PART, Aligner, Pose, Trouble

__all__ = ["NO_PART", "Aligner", "Pose", "Trouble"]
