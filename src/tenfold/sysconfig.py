"""`tf.sysconfig`. tenfold has no headers or libraries to build ops against."""

from tenfold._compat.namespaces import publish as _publish
from tenfold._src.lib.config.environment import get_build_info as get_build_info

_publish(__name__)
