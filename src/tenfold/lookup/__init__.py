"""`tf.lookup`: tables that map keys to values."""

from tenfold._src.state.table_initializers import KeyValueTensorInitializer, TextFileIndex, TextFileInitializer
from tenfold._src.state.tables import StaticHashTable, StaticVocabularyTable
from tenfold.lookup import experimental

__all__ = [
    "KeyValueTensorInitializer",
    "StaticHashTable",
    "StaticVocabularyTable",
    "TextFileIndex",
    "TextFileInitializer",
    "experimental",
]
