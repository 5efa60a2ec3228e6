"""TensorRT engines: one code path for TensorRT 10.3 to 11 and TensorRT-RTX."""
