"""`tf.saved_model`."""

import tenfold.pickled.saved_model as _pickled  # noqa: F401
from tenfold._compat.namespaces import publish as _publish
from tenfold._src.export.native.loading import contains_saved_model, load
from tenfold._src.export.native.options import LoadOptions, SaveOptions
from tenfold._src.export.native.saving import SERVING, save
from tenfold._src.export.native.signatures import DEFAULT_KEY as DEFAULT_SERVING_SIGNATURE_DEF_KEY
from tenfold._src.state.asset import Asset
from tenfold.saved_model import experimental

ASSETS_DIRECTORY = "assets"
VARIABLES_DIRECTORY = VARIABLES_FILENAME = "variables"
# Further tags, and the names that serving clients use by convention.
GPU, TPU, TRAINING = "gpu", "tpu", "train"
CLASSIFY_INPUTS = PREDICT_INPUTS = REGRESS_INPUTS = "inputs"
PREDICT_OUTPUTS = REGRESS_OUTPUTS = "outputs"
CLASSIFY_OUTPUT_CLASSES, CLASSIFY_OUTPUT_SCORES = "classes", "scores"
CLASSIFY_METHOD_NAME = "tensorflow/serving/classify"
PREDICT_METHOD_NAME = "tensorflow/serving/predict"
REGRESS_METHOD_NAME = "tensorflow/serving/regress"

__all__ = [
    "ASSETS_DIRECTORY",
    "CLASSIFY_INPUTS",
    "CLASSIFY_METHOD_NAME",
    "CLASSIFY_OUTPUT_CLASSES",
    "CLASSIFY_OUTPUT_SCORES",
    "DEFAULT_SERVING_SIGNATURE_DEF_KEY",
    "GPU",
    "PREDICT_INPUTS",
    "PREDICT_METHOD_NAME",
    "PREDICT_OUTPUTS",
    "REGRESS_INPUTS",
    "REGRESS_METHOD_NAME",
    "REGRESS_OUTPUTS",
    "SERVING",
    "TPU",
    "TRAINING",
    "VARIABLES_DIRECTORY",
    "VARIABLES_FILENAME",
    "Asset",
    "LoadOptions",
    "SaveOptions",
    "contains_saved_model",
    "experimental",
    "load",
    "save",
]

_publish(__name__)
