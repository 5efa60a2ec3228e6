"""From a checkpoint to a bundle: exact savings, reduced precision, and ONNX."""
