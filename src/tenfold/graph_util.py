"""`tf.graph_util`: importing a `GraphDef`."""

from tenfold._src.v1.functions import import_graph_def as import_graph_def
