"""`tf.compat.v1.graph_util`: taking part of a `GraphDef`."""

from tenfold._compat.namespaces import publish as _publish
from tenfold._src.v1.functions import extract_sub_graph as extract_sub_graph
from tenfold._src.v1.saving.graph_tools import (
    convert_variables_to_constants as convert_variables_to_constants,
    remove_training_nodes as remove_training_nodes,
)

_publish(__name__)
