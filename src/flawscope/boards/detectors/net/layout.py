"""What the network's output means. Training and decoding both follow this.

Each 8x8 cell answers twice: for a *spot* (a knot, or another compact defect) centred near it, and
for a *streak* (a crack, resin, pith) that runs through it. A streak is told piece by piece and the
pieces are chained afterwards, so it may be far longer than the network can see. For each kind of
*area* (bark, stain), a cell also says how surely it lies in one.
"""

STRIDE = 8
TILE_MULTIPLE = 32
"""The network's coarsest cells. Tiles that start on their borders give the same answers."""
HALO = 224
"""No output depends on a pixel further away than this."""
REACH = 48.0
"""A cell tells the part of a streak that lies within this many pixels."""
SIDES_REACH = 8
"""It tells the streak's sides as they are within this many."""
BOX_UNIT = 8.0

SPOT, STREAK, AREA = 0, 1, 2
"""The forms that a kind may have. The first two are also the numbers of their maps."""
EDGES = (slice(2, 6), slice(6, 10))
"""For spots and for streaks: x0, y0, x1, y1 from the cell's centre, in `BOX_UNIT`."""
KINDS = 10
"""The first of the kind logits. Spot kinds compete with each other, as do streak kinds.
Each area kind stands by itself."""
