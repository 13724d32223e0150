"""Export YOLO26n, untrained, to ONNX. Run in the peers' own environment.

usage: python peer_yolo.py HEIGHT WIDTH
"""

import json
import os
import sys

os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="false", ORT_DISABLE_TELEMETRY="1")

from ultralytics import YOLO

size = (int(sys.argv[1]), int(sys.argv[2]))
print(json.dumps(os.path.abspath(YOLO("yolo26n.yaml").export(format="onnx", imgsz=size))))
