"""`tf.compat.v1.initializers`: those that have no name at the top level."""

from tenfold._compat.namespaces import publish as _publish
from tenfold._src.v1.spelling import initializers as _initializers
from tenfold._src.v1.spelling.initializers import (
    he_normal as he_normal,
    he_uniform as he_uniform,
    lecun_normal as lecun_normal,
    lecun_uniform as lecun_uniform,
)

identity = _initializers.Identity

_publish(__name__)
