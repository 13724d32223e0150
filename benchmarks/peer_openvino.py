"""A peer's forward pass in OpenVINO, in 8-bit integers. Run in the peers' own environment.

usage: python peer_openvino.py YOLO26n|PatchCore THREADS

It runs one pass for each line that it reads, and answers with a line, so that it can take turns
with Flawscope. The weights are random, which does not change how long a pass takes.
"""

import os
import sys
from contextlib import redirect_stdout
from pathlib import Path

# OpenVINO sends no telemetry where it finds this.
os.environ.update(CI="true", YOLO_OFFLINE="1", YOLO_AUTOINSTALL="false")

import numpy as np
import openvino

SHAPES = {"YOLO26n": (1, 3, 5824, 256), "PatchCore": (1, 3, 256, 256)}
"""A 4 m board at Flawscope's working scale; and anomalib's default."""
_MEMORY = (10_240, 384)
"""A tenth of the patches of 100 pictures, which is anomalib's default."""
_CALIBRATION_PICTURES = 4


def yolo() -> openvino.Model:
    from ultralytics import YOLO

    exported = YOLO("yolo26n.yaml").export(format="onnx", imgsz=SHAPES["YOLO26n"][2:])
    return openvino.convert_model(exported)


def patchcore() -> openvino.Model:
    """Only as far as each patch's distance, and with the search in a form that stays in integers.

    anomalib's own export also ranks and blurs, and searches in floats, so it is far slower.
    """
    import torch
    from anomalib.models import Patchcore

    class Distances(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.peer = Patchcore(backbone="resnet18", pre_trained=False).model
            self.closeness = torch.nn.Conv2d(_MEMORY[1], _MEMORY[0], 1)

        def forward(self, picture: torch.Tensor) -> torch.Tensor:
            layers = self.peer.feature_extractor(picture)
            pooled = {name: self.peer.feature_pooler(layer) for name, layer in layers.items()}
            patches = self.peer.generate_embedding(pooled)
            return patches.square().sum(dim=1) - self.closeness(patches).amax(dim=1)

    torch.onnx.export(Distances().eval(), (torch.rand(SHAPES["PatchCore"]),), "patchcore.onnx")
    return openvino.convert_model("patchcore.onnx")


def in_8_bits(name: str) -> Path:
    """Quantise as both peers' own exports do, with NNCF; once for each folder that it runs in."""
    file = Path(f"{name}-int8.xml")
    if not file.exists():
        import nncf

        pictures = np.random.default_rng(0).random((_CALIBRATION_PICTURES, *SHAPES[name]), "f4")
        model = {"YOLO26n": yolo, "PatchCore": patchcore}[name]()
        openvino.save_model(nncf.quantize(model, nncf.Dataset(list(pictures))), file)
    return file


def main(name: str, threads: int) -> None:
    with redirect_stdout(sys.stderr):
        file = in_8_bits(name)
    settings = {"INFERENCE_NUM_THREADS": threads, "PERFORMANCE_HINT": "LATENCY"}
    request = openvino.compile_model(file, "CPU", settings).create_infer_request()
    picture = np.random.default_rng(1).random(SHAPES[name], "f4")
    for _ in sys.stdin:
        request.infer(picture, share_inputs=True, share_outputs=True)
        print(flush=True)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
