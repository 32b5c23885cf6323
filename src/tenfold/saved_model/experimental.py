"""`tf.saved_model.experimental`."""

from tenfold._src.export.native.options import VariablePolicy
from tenfold._src.state.resource import TrackableResource

__all__ = ["TrackableResource", "VariablePolicy"]
