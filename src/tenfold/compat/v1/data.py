"""`tf.compat.v1.data`: datasets and their iterators."""

from tenfold._compat.namespaces import publish as _publish
from tenfold._src.v1.iterators import (
    Iterator as Iterator,
    make_initializable_iterator as make_initializable_iterator,
    make_one_shot_iterator as make_one_shot_iterator,
)
from tenfold._src.v1.spelling.elements import (
    get_output_classes as get_output_classes,
    get_output_shapes as get_output_shapes,
    get_output_types as get_output_types,
)
from tenfold.data import (
    Dataset as Dataset,
    FixedLengthRecordDataset as FixedLengthRecordDataset,
    TextLineDataset as TextLineDataset,
    TFRecordDataset as TFRecordDataset,
)

_publish(__name__)
