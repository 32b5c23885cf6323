"""`tf.lookup.experimental`: tables that can change."""

from tenfold._src.state.tables import DenseHashTable, MutableHashTable

__all__ = ["DenseHashTable", "MutableHashTable"]
