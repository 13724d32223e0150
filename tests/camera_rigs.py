"""Cameras to test with. Each writes a frame's number into it, and notes when it was exposed."""

import socket
import subprocess
import threading
import time
from collections import deque
from contextlib import contextmanager
from types import SimpleNamespace

import cv2
import numpy as np
from helpers import needs_program

now = time.perf_counter
BITS = 12


def numbered(number):
    """Bars for the bits, in BGR, over a red stripe."""
    bars = np.repeat([255 * (number >> bit & 1) for bit in range(BITS)], 16).astype(np.uint8)
    picture = np.tile(bars[None, :, None], (48, 1, 3))
    picture[32:] = (0, 0, 255)
    return picture


def number_in(pixels):
    bars = pixels[8, 8::16].reshape(BITS, -1)[:, 0].astype(int)
    assert (abs(bars - 128) > 64).all(), "the frame is smeared"
    return sum(1 << bit for bit in range(BITS) if bars[bit] > 128)


def until(condition, timeout_s=10):
    deadline = now() + timeout_s
    while not (result := condition()):
        assert now() < deadline, "waited in vain"
        time.sleep(0.005)
    return result


class Webcam:
    """Stands for `cv2.VideoCapture`. As in Video4Linux, full buffers keep the oldest frames."""

    PERIOD_S = 0.01
    BUFFERS = 4

    def __init__(self):
        self.plugged_in = True
        self.reads = threading.Event()
        """While this is clear, a read hangs, and frames wait in the driver."""
        self.reads.set()
        self.exposures = {cv2.CAP_V4L2: (1, 5000), cv2.CAP_DSHOW: (-11, -2)}
        self.captures = []
        self._start = now()

    def exposed_at(self, number):
        return self._start + number * self.PERIOD_S

    def newest(self):
        """A frame takes one period to expose and one to send."""
        return int((now() - self._start) / self.PERIOD_S) - 2

    def __call__(self, index, backend):
        self.captures.append(_Capture(self, index == 0 and self.plugged_in, backend))
        return self.captures[-1]


class _Capture:
    def __init__(self, webcam, opened, backend):
        self.webcam, self.opened = webcam, opened
        self.limits = {
            cv2.CAP_PROP_FRAME_WIDTH: (160, 1280),
            cv2.CAP_PROP_FRAME_HEIGHT: (120, 720),
            cv2.CAP_PROP_FPS: (5, 30),
            cv2.CAP_PROP_GAIN: (0, 100),
            cv2.CAP_PROP_AUTO_EXPOSURE: (0, 3),
            cv2.CAP_PROP_EXPOSURE: webcam.exposures[backend],
        }
        self.values = {name: high for name, (_, high) in self.limits.items()}
        self.waiting, self.seen = deque(), max(webcam.newest(), 0)

    def isOpened(self):
        return self.opened

    def release(self):
        self.opened = False

    def set(self, name, value):
        if name == cv2.CAP_PROP_EXPOSURE and self.values[cv2.CAP_PROP_AUTO_EXPOSURE] == 3:
            return False
        if name in self.limits:
            self.values[name] = float(np.clip(value, *self.limits[name]))
        return True

    def get(self, name):
        if name == cv2.CAP_PROP_POS_MSEC:
            return 1000 * self.webcam.exposed_at(self.number)
        return self.values.get(name, -1)

    def grab(self):
        self.webcam.reads.wait()
        while self.webcam.plugged_in:
            newest = max(self.webcam.newest(), self.seen)
            room = self.webcam.BUFFERS - len(self.waiting)
            self.waiting.extend(range(self.seen + 1, newest + 1)[:room])
            self.seen = newest
            if self.waiting:
                self.number = self.waiting.popleft()
                return True
            time.sleep(0.001)
        return False

    def retrieve(self):
        return True, numbered(self.number)


def _enumeration(name, *entries):
    listed = "".join(
        f'<EnumEntry Name="{entry}"><Value>{value}</Value></EnumEntry>'
        for value, entry in enumerate(entries)
    )
    return f'<Enumeration Name="{name}">{listed}<Value>0</Value></Enumeration>'


# Width lives in the camera's memory, so that reading it fails once the camera is gone.
_DESCRIPTION = f"""<?xml version="1.0" encoding="utf-8"?>
<RegisterDescription ModelName="Rig" VendorName="Tests" StandardNameSpace="None"
  SchemaMajorVersion="1" SchemaMinorVersion="1" SchemaSubMinorVersion="0"
  MajorVersion="1" MinorVersion="0" SubMinorVersion="0"
  ProductGuid="00000000-0000-0000-0000-000000000001"
  VersionGuid="00000000-0000-0000-0000-000000000002"
  xmlns="http://www.genicam.org/GenApi/Version_1_1">
<Category Name="Root"><pFeature>Width</pFeature></Category>
<Integer Name="Width"><pValue>W</pValue><Min>16</Min><pMax>Room</pMax><Inc>16</Inc></Integer>
<IntReg Name="W"><Address>0</Address><Length>1</Length><AccessMode>RW</AccessMode>
  <pPort>Device</pPort><Sign>Unsigned</Sign><Endianess>LittleEndian</Endianess></IntReg>
<IntSwissKnife Name="Room"><pVariable Name="X">OffsetX</pVariable><Formula>240-X</Formula>
  </IntSwissKnife>
<Integer Name="OffsetX"><Value>0</Value><Min>0</Min><pMax>Spare</pMax></Integer>
<IntSwissKnife Name="Spare"><pVariable Name="X">W</pVariable><Formula>240-X</Formula>
  </IntSwissKnife>
<Integer Name="Height"><Value>48</Value><Min>1</Min><Max>48</Max></Integer>
<Float Name="ExposureTime"><Value>5000</Value><Min>20</Min><Max>100000</Max></Float>
<Integer Name="GainRaw"><Value>0</Value><Min>0</Min><Max>500</Max></Integer>
{_enumeration("ExposureAuto", "Continuous", "Off")}
{_enumeration("PixelFormat", "Mono8", "YUV422_8")}
{_enumeration("TriggerSelector", "LineStart", "FrameStart")}
{_enumeration("TriggerMode", "Off", "On")}
{_enumeration("TriggerSource", "Software", "Line1", "Line2")}
<Command Name="TriggerSoftware"><pValue>T</pValue><CommandValue>1</CommandValue></Command>
<IntReg Name="T"><Address>1</Address><Length>1</Length><AccessMode>WO</AccessMode>
  <pPort>Device</pPort><Sign>Unsigned</Sign><Endianess>LittleEndian</Endianess></IntReg>
<Port Name="Device"/>
</RegisterDescription>"""


class TriggeredCamera:
    """Stands for harvesters, with a real GenApi node map. The simulated camera has no triggers."""

    PADDING = 3

    def __init__(self):
        self.plugged_in = True
        self.delay_s = 0.005
        self.incomplete = 0
        """How many of the next frames arrive only in part."""
        self.widest = 240
        """It takes a greater width without complaint, and keeps this."""
        self.exposed_at = {}
        self.sent = deque()
        self.device_info_list = [SimpleNamespace(property_dict={"serial_number": "42"})]
        self.data_streams, self.min_num_buffers = [self], 1

    def expose(self, *, arrives=True):
        number = len(self.exposed_at) + 1
        self.exposed_at[number] = now()
        if arrives:
            self.sent.append((now() + self.delay_s, number, self.incomplete > 0))
            self.incomplete -= 1

    @contextmanager
    def searched(self, cti):
        yield self

    @contextmanager
    def create(self, device):
        from genicam import genapi

        camera, memory = self, bytearray([240, 0])

        class Port(genapi.AbstractPort):
            def is_open(self):
                return True

            def get_access_mode(self):
                return genapi.EAccessMode.RW if camera.plugged_in else genapi.EAccessMode.NA

            def read(self, address, size):
                if not camera.plugged_in:
                    raise genapi.TimeoutException("gone")
                return bytes(memory[address : address + size])

            def write(self, address, value):
                if address == 0:
                    memory[0] = min(value[0], camera.widest)
                elif camera.nodes.TriggerMode.value == "On":
                    camera.expose()

        self.nodes, port = genapi.NodeMap(), Port()
        self.nodes.load_xml_from_string(_DESCRIPTION)
        self.nodes.connect(port, "Device")
        self.remote_device = SimpleNamespace(node_map=self.nodes)
        yield self

    def start(self):
        self.expose()  # As if left over from the last program.

    def stop(self):
        self.sent.clear()

    @property
    def num_awaiting_delivery(self):
        return int(bool(self.sent) and self.sent[0][0] <= now())

    def try_fetch(self, *, timeout, is_raw):
        _, number, is_incomplete = self.sent.popleft()
        if is_incomplete:
            return None
        data = bytes(5) + np.pad(numbered(number)[..., 0], ((0, 0), (0, self.PADDING))).tobytes()
        return SimpleNamespace(
            raw_buffer=data,
            image_offset=5,
            size_filled=len(data),
            padding_x=self.PADDING,
            width=16 * BITS,
            height=48,
            delivered_image_height=48,
            frame_id=number,
            payload_type=1,
            parent=SimpleNamespace(queue_buffer=lambda buffer: None),
        )


def _free_port(kind):
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class NetworkCamera:
    """MediaMTX on loopback, serving numbered frames that OpenCV encodes as they are exposed."""

    PASSWORD = "s3cret"
    RATE = 50

    def __init__(self, folder):
        self._program = needs_program("mediamtx")
        self.port, self._feed_port = _free_port(socket.SOCK_STREAM), _free_port(socket.SOCK_DGRAM)
        self.url = f"rtsp://line:{self.PASSWORD}@127.0.0.1:{self.port}/belt"
        self.exposed_at = {}
        self._config = folder / "mediamtx.yml"
        self._config.write_text(
            f"logLevel: error\nrtspAddress: 127.0.0.1:{self.port}\nrtspTransports: [tcp]\n"
            "rtmp: no\nhls: no\nwebrtc: no\nsrt: no\n"
            "authInternalUsers:\n"
            f"- {{user: line, pass: {self.PASSWORD}, permissions: [{{action: read}}]}}\n"
            f"paths: {{belt: {{source: 'udp+mpegts://127.0.0.1:{self._feed_port}'}}}}\n"
        )
        self._stopping = threading.Event()
        self._feeder = threading.Thread(target=self._feed)

    def __enter__(self):
        self.start()
        self._feeder.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._feeder.join()
        self.kill()

    def start(self):
        self.server = subprocess.Popen([self._program, self._config], cwd=self._config.parent)

    def kill(self):
        self.server.kill()
        self.server.wait()

    def _feed(self):
        address, codec = f"udp://127.0.0.1:{self._feed_port}/a.ts", cv2.VideoWriter.fourcc(*"mp4v")
        writer = cv2.VideoWriter(address, cv2.CAP_FFMPEG, codec, self.RATE, (16 * BITS, 48))
        start, number = now(), 0
        while not self._stopping.wait(start + number / self.RATE - now()):
            self.exposed_at[number] = start + number / self.RATE
            writer.write(numbered(number))
            number += 1
        writer.release()
