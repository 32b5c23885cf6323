"""`tf.compat.v1.lookup`."""

from tenfold._compat.namespaces import publish as _publish
from tenfold.lookup import StaticHashTable as StaticHashTable, StaticVocabularyTable as StaticVocabularyTable

_publish(__name__)
