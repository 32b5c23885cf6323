"""`tf.compat.v1.saved_model`: the saved models of sessions."""

from tenfold._compat.namespaces import publish as _publish
from tenfold._src.export.tensorflow.into_session import load as load
from tenfold._src.v1.saving.saved_models import (
    LEGACY_INIT_OP_KEY as LEGACY_INIT_OP_KEY,
    MAIN_OP_KEY as MAIN_OP_KEY,
    Builder as Builder,
    simple_save as simple_save,
)
from tenfold._src.v1.saving.signatures import (
    build_signature_def as build_signature_def,
    build_tensor_info as build_tensor_info,
    classification_signature_def as classification_signature_def,
    get_tensor_from_tensor_info as get_tensor_from_tensor_info,
    is_valid_signature as is_valid_signature,
    predict_signature_def as predict_signature_def,
    regression_signature_def as regression_signature_def,
)
from tenfold.saved_model import contains_saved_model as contains_saved_model

_publish(__name__)
