"""The forms that ops have in ONNX."""
