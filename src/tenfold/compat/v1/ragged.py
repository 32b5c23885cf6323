"""`tf.compat.v1.ragged`."""

from tenfold._compat.namespaces import publish as _publish
from tenfold._src.lib.test.values import RaggedTensorValue as RaggedTensorValue
from tenfold._src.v1.placeholders import ragged_placeholder as _placeholder

placeholder = _placeholder

_publish(__name__)
