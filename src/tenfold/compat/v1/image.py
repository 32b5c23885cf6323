"""`tf.compat.v1.image`: resizing as TensorFlow 1 samples."""

from tenfold._compat.namespaces import publish as _publish
from tenfold._src.v1.spelling.images import (
    ResizeMethod as ResizeMethod,
    resize as resize,
    resize_image_with_pad as resize_image_with_pad,
)

_publish(__name__)
