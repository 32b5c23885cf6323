"""Writing a function as an ONNX model."""
