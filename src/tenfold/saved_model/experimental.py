"""`tf.saved_model.experimental`."""

from tenfold.saving.model.options import VariablePolicy
from tenfold.state.resource import TrackableResource

__all__ = ["TrackableResource", "VariablePolicy"]
