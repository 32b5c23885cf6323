"""`tf.compat.v1.io`: reading records without a dataset."""

from tenfold._compat.namespaces import publish as _publish
from tenfold._src.v1.record_files import (
    TFRecordCompressionType as TFRecordCompressionType,
    tf_record_iterator as tf_record_iterator,
)

_publish(__name__)
