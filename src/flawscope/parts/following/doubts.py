"""Why something that passed the camera is not judged, and what to do about it."""

TOUCHING = (
    "Parts touch each other, or this is much larger than a part. Feed them with a gap between."
)
CUT_OFF = (
    "The part was never seen whole and by itself. "
    "Guide parts through the middle of the view, and apart from each other."
)
OUT_OF_PLACE = (
    "No frame shows the part where the training pictures have it. "
    "Guide parts through that place, and slow the belt or raise the frame rate."
)
ENDLESS = (
    "What passes is longer than the view, so parts cannot be told apart. "
    "Leave gaps between them, or use a trigger."
)
LOST_FRAMES = (
    "Frames were lost, and a part may have passed unseen. "
    "Check the camera's connection and the computer's load."
)
NO_BELT = (
    "The empty belt has not been seen yet, so parts cannot be counted. "
    "Clear the view once. If the belt looks like the parts, or never shows, use a trigger."
)
