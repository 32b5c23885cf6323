"""`tf.lookup`: tables that map keys to values."""

from tenfold.lookup import experimental
from tenfold.state.table_initializers import KeyValueTensorInitializer, TextFileIndex, TextFileInitializer
from tenfold.state.tables import StaticHashTable, StaticVocabularyTable

__all__ = [
    "KeyValueTensorInitializer",
    "StaticHashTable",
    "StaticVocabularyTable",
    "TextFileIndex",
    "TextFileInitializer",
    "experimental",
]
