"""Where a board lies in its picture, and how pixels map to millimetres.

`board` finds each, by way of `locate`, `edges` and `seams`. `face` straightens it for a detector,
and `measuring` turns what was detected into millimetres.
"""
