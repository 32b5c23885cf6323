"""`tf.compat.v1.app`: starting a program with flags."""

from tenfold._compat.namespaces import publish as _publish
from tenfold._src.v1.spelling.programs import run as run

_publish(__name__)
