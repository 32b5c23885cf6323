"""Input pipelines: lazy sequences of elements, from memory, generators and files."""

from tenfold._src.data import stage as _stage
from tenfold._src.data.dataset import Dataset as Dataset, DatasetSpec as DatasetSpec
from tenfold._src.data.files import (
    FixedLengthRecordDataset as FixedLengthRecordDataset,
    TextLineDataset as TextLineDataset,
    TFRecordDataset as TFRecordDataset,
)
from tenfold._src.data.iterator import (
    Iterator as Iterator,
    IteratorSpec as IteratorSpec,
    NumpyIterator as NumpyIterator,
)
from tenfold._src.data.options import Options as Options, ThreadingOptions as ThreadingOptions
from tenfold._src.data.stage import AUTOTUNE as AUTOTUNE
from tenfold.data import experimental as experimental

INFINITE_CARDINALITY = _stage.INFINITE
UNKNOWN_CARDINALITY = _stage.UNKNOWN
