"""`tf.compat.v1.experimental`."""

from tenfold._compat.namespaces import publish as _publish
from tenfold._src.v1.default import output_all_intermediates as output_all_intermediates

_publish(__name__)
