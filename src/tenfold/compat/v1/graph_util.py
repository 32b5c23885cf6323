"""`tf.compat.v1.graph_util`: taking part of a `GraphDef`."""

from tenfold._compat.namespaces import publish as _publish
from tenfold._src.v1.functions import extract_sub_graph as extract_sub_graph

_publish(__name__)
