"""The `patch` method: small flaws, and where they are.

Five signals come from a pretrained network's patch features: a memory of good patches, another of
their wider surroundings, a head that learned to spot flaws (painted ones, and real ones if there
are any), one for fine cracks, and, given defective pictures, a classifier of the whole picture.
A sixth comes from the picture's colours.
"""
