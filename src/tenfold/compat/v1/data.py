"""`tf.compat.v1.data`: datasets and their iterators."""

from tenfold._compat.namespaces import publish as _publish
from tenfold._src.v1.spelling.elements import (
    get_output_classes as get_output_classes,
    get_output_shapes as get_output_shapes,
    get_output_types as get_output_types,
)

_publish(__name__)
