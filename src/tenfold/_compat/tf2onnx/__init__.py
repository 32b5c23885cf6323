"""What Keras's `model.export(path, format="onnx")` needs of tf2onnx, on tenfold's own writer."""

from tenfold._compat.tf2onnx import convert as convert
from tenfold._compat.tf2onnx.finding import explainer

# The release whose interface this has.
__version__ = "1.17.0"

__getattr__ = explainer("tf2onnx")
