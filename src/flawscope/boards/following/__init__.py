"""Building each board that passes a camera into one picture.

`area` follows the wood through overlapping frames: `view` corrects them, `lookout` finds the wood,
`tracking` says how far it has moved, and `stitching` turns that into the lines that a line camera
would have given. `line` takes such lines as they come. For both, `gaps` cuts them into boards, and
`follower` names those.
"""
