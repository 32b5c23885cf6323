"""`tf.lookup`: tables that map keys to values."""

from tenfold._src.state.table_initializers import (
    KeyValueTensorInitializer as KeyValueTensorInitializer,
    TextFileIndex as TextFileIndex,
    TextFileInitializer as TextFileInitializer,
)
from tenfold._src.state.tables import StaticHashTable as StaticHashTable, StaticVocabularyTable as StaticVocabularyTable
from tenfold.lookup import experimental as experimental
