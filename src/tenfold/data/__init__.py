"""Input pipelines: lazy sequences of elements, from memory, generators and files."""

from tenfold.data import experimental
from tenfold.data._dataset import Dataset, DatasetSpec
from tenfold.data._files import FixedLengthRecordDataset, TextLineDataset, TFRecordDataset
from tenfold.data._iterator import Iterator, IteratorSpec, NumpyIterator
from tenfold.data._options import Options, ThreadingOptions
from tenfold.data._stage import AUTOTUNE
from tenfold.data._stage import INFINITE as INFINITE_CARDINALITY
from tenfold.data._stage import UNKNOWN as UNKNOWN_CARDINALITY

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
