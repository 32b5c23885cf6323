"""Input pipelines: lazy sequences of elements, from memory, generators and files."""

from tenfold._src.data.dataset import Dataset, DatasetSpec
from tenfold._src.data.files import FixedLengthRecordDataset, TextLineDataset, TFRecordDataset
from tenfold._src.data.iterator import Iterator, IteratorSpec, NumpyIterator
from tenfold._src.data.options import Options, ThreadingOptions
from tenfold._src.data.stage import AUTOTUNE
from tenfold._src.data.stage import INFINITE as INFINITE_CARDINALITY
from tenfold._src.data.stage import UNKNOWN as UNKNOWN_CARDINALITY
from tenfold.data import experimental

__all__ = [
    "AUTOTUNE",
    "INFINITE_CARDINALITY",
    "UNKNOWN_CARDINALITY",
    "Dataset",
    "DatasetSpec",
    "FixedLengthRecordDataset",
    "Iterator",
    "IteratorSpec",
    "NumpyIterator",
    "Options",
    "TFRecordDataset",
    "TextLineDataset",
    "ThreadingOptions",
    "experimental",
]
