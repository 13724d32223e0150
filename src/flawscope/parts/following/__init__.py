"""Finding each part that passes a freely running camera, exactly once.

In a thumbnail of each frame, `finders` give the `blobs` that stand out from the `belt`. The
`tracker` keeps their `tracks` by `matching`, and the `follower` gives each track's best frame:
after `isolating` the part, or with one of the `doubts`.

Lengths are in the thumbnail's pixels, of which a square view has 128 each way.
"""

from flawscope.parts.following.follower import PartFollower

__all__ = ["PartFollower"]
