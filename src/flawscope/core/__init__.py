"""What all share: results, errors, threads, ONNX sessions, folds and curves."""
