"""`tf.lookup.experimental`: tables that can change."""

from tenfold._src.state.tables import DenseHashTable as DenseHashTable, MutableHashTable as MutableHashTable
