"""What Keras's `model.export(path, format="onnx")` needs of tf2onnx, on tenfold's own writer."""

from tenfold._compat.tf2onnx import convert as convert

# The release whose interface this has.
__version__ = "1.17.0"
