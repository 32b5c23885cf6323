"""`tf.types`: classes for annotations and `isinstance`."""

from tenfold._compat.namespaces import publish as _publish
from tenfold.types import experimental as experimental

_publish(__name__)
