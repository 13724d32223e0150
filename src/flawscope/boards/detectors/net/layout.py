"""What the network's output means. Training and decoding both follow this.

Each 8x8 cell answers twice: for a *spot* (a knot, or another compact defect) centred near it, and
for a *streak* (a crack, resin, pith) that runs through it. A streak is told piece by piece and the
pieces are chained afterwards, so it may be far longer than the network can see.
"""

STRIDE = 8
MULTIPLE = 16
"""Both sides of the input are multiples of this."""
HALO = 112
"""No output depends on a pixel further away than this."""
REACH = 48.0
"""A cell tells the part of a streak that lies within this many pixels."""
BOX_UNIT = 8.0

SPOT, STREAK = 0, 1
EDGES = (slice(2, 6), slice(6, 10))
"""For spots and for streaks: x0, y0, x1, y1 from the cell's centre, in `BOX_UNIT`."""
KINDS = 10
"""The first of the kind logits. Spot kinds compete with each other, as do streak kinds."""
