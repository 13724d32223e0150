"""From a station's settings to its camera and its source."""

from flawscope.station.dispatch import Dispatcher
from flawscope.station.sources.cameras.camera import Camera, Trigger
from flawscope.station.sources.cameras.opening import open_camera
from flawscope.station.sources.cameras.recorded import Playback, Replay
from flawscope.station.sources.cameras.settings import CameraSettings
from flawscope.station.sources.continuous import Continuous
from flawscope.station.sources.settings import ReplaySettings, VideoSettings
from flawscope.station.sources.source import Source
from flawscope.station.sources.triggered import TriggeredByCamera, TriggeredByPlc


def camera_for(settings: CameraSettings | ReplaySettings | VideoSettings) -> Camera:
    """Give the camera, or what stands in for one. It is yet to be entered."""
    if isinstance(settings, CameraSettings):
        return open_camera(settings)
    return Replay(settings) if isinstance(settings, ReplaySettings) else Playback(settings)


def source_for(trigger: Trigger, camera: Camera, dispatcher: Dispatcher) -> Source:
    """Give the source that works a camera by this kind of trigger."""
    if trigger == "plc":
        return TriggeredByPlc(camera, dispatcher)
    if trigger == "camera":
        return TriggeredByCamera(camera, dispatcher)
    return Continuous(camera, dispatcher)
