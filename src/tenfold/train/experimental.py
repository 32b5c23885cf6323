"""`tf.train.experimental`."""

from tenfold.state.python_state import PythonState

__all__ = ["PythonState"]
