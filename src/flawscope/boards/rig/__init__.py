"""A camera's rig, and how its pictures are corrected. `rig_setup` measures one."""

from flawscope.boards.rig.camera import Camera
from flawscope.boards.rig.file import read_rig, write_rig
from flawscope.boards.rig.rig import Corrected, Rig

__all__ = ["Camera", "Corrected", "Rig", "read_rig", "write_rig"]
