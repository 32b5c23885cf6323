"""`tf.compat.v1`: TensorFlow 1's API.

Its modules list only what is TensorFlow 1's own, and each such name once. `_compat/former.py` finds the rest: what both
versions share, other paths to the same thing, and the ops that differ only in their signatures.
"""

from tenfold._compat.namespaces import publish as _publish
from tenfold._src.v1.functions import placeholder as placeholder, wrap_function as wrap_function
from tenfold._src.wire.graph_protos import (
    AttrValue as AttrValue,
    GraphDef as GraphDef,
    NameAttrList as NameAttrList,
    NodeDef as NodeDef,
)
from tenfold._src.wire.model_protos import MetaGraphDef as MetaGraphDef, TensorInfo as TensorInfo
from tenfold.version import VERSION as _VERSION

__version__ = _VERSION

_publish(__name__)
