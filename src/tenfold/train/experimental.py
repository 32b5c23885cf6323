"""`tf.train.experimental`."""

from tenfold._src.state.python_state import PythonState as PythonState
