"""`tf.xla`: asking for compilation."""

from tenfold._compat.namespaces import publish as _publish
from tenfold.xla import experimental as experimental

_publish(__name__)
