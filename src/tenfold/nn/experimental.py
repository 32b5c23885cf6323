"""`tf.nn.experimental`."""

from tenfold._src.ops.nn.dropout import general_dropout, stateless_dropout

__all__ = ["general_dropout", "stateless_dropout"]
