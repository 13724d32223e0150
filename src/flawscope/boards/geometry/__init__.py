"""Where a board lies in its picture, and how pixels map to millimetres.

`board` finds it, by way of `locate` and then `edges`. `face` straightens it for a detector, and
`measuring` turns what was detected into millimetres.
"""
