"""The timber network. It runs in ONNX Runtime and needs no PyTorch."""
