"""`tf.saved_model.experimental`."""

from tenfold._src.export.native.options import VariablePolicy as VariablePolicy
from tenfold._src.state.resource import TrackableResource as TrackableResource
