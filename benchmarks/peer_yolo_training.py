"""Train YOLO26n from scratch at its defaults, and list its findings. Run in the peers' environment.

usage: python peer_yolo_training.py DATA EPOCHS
"""

import json
import os
import sys
import time
from pathlib import Path

os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=os.getcwd())

from ultralytics import YOLO, utils

utils.torch_utils.NUM_THREADS = 1
(utils.USER_CONFIG_DIR / "Arial.ttf").touch()  # or it downloads a font for plots
data, settings = Path(sys.argv[1]), {"imgsz": 256, "device": "cpu", "verbose": False}
model = YOLO("yolo26n.yaml")
model.train(
    data=data / "data.yaml",
    epochs=int(sys.argv[2]),
    flipud=0.5,
    cache="ram",
    val=False,
    plots=False,
    project=os.getcwd(),
    **settings,
)
minutes = time.process_time() / 60
found = {
    Path(result.path).stem: [
        (result.names[int(box.cls)], box.xyxyn[0].tolist(), float(box.conf)) for box in result.boxes
    ]
    for result in model.predict(
        data / "images" / "val", conf=0.005, agnostic_nms=True, stream=True, **settings
    )
}
print(json.dumps({"minutes": minutes, "found": found}))
