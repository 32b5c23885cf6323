"""`tf.saved_model`."""

import tenfold.pickled.saved_model as _pickled  # noqa: F401
from tenfold._compat.namespaces import publish as _publish
from tenfold._src.export.loading import contains_saved_model as contains_saved_model, load as load
from tenfold._src.export.native import signatures as _signatures
from tenfold._src.export.native.options import LoadOptions as LoadOptions, SaveOptions as SaveOptions
from tenfold._src.export.saving import SERVING as SERVING, save as save
from tenfold._src.state.asset import Asset as Asset
from tenfold.saved_model import experimental as experimental

DEFAULT_SERVING_SIGNATURE_DEF_KEY = _signatures.DEFAULT_KEY

SAVED_MODEL_FILENAME_PB, SAVED_MODEL_FILENAME_PBTXT = "saved_model.pb", "saved_model.pbtxt"
SAVED_MODEL_SCHEMA_VERSION = 1
ASSETS_DIRECTORY, ASSETS_KEY = "assets", "saved_model_assets"
DEBUG_DIRECTORY, DEBUG_INFO_FILENAME_PB = "debug", "saved_model_debug_info.pb"
VARIABLES_DIRECTORY = VARIABLES_FILENAME = "variables"
# Further tags, and the names that serving clients use by convention.
GPU, TPU, TRAINING = "gpu", "tpu", "train"
CLASSIFY_INPUTS = PREDICT_INPUTS = REGRESS_INPUTS = "inputs"
PREDICT_OUTPUTS = REGRESS_OUTPUTS = "outputs"
CLASSIFY_OUTPUT_CLASSES, CLASSIFY_OUTPUT_SCORES = "classes", "scores"
CLASSIFY_METHOD_NAME = "tensorflow/serving/classify"
PREDICT_METHOD_NAME = "tensorflow/serving/predict"
REGRESS_METHOD_NAME = "tensorflow/serving/regress"


_publish(__name__)
