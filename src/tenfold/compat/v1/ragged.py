"""`tf.compat.v1.ragged`."""

from tenfold._compat.namespaces import publish as _publish
from tenfold._src.lib.test.values import RaggedTensorValue as RaggedTensorValue
from tenfold._src.v1.placeholders import ragged_constant_value as _constant_value, ragged_placeholder as _placeholder

constant_value = _constant_value
placeholder = _placeholder

_publish(__name__)
