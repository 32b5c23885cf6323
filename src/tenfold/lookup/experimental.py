"""`tf.lookup.experimental`: tables that can change."""

from tenfold.state.tables import DenseHashTable, MutableHashTable

__all__ = ["DenseHashTable", "MutableHashTable"]
