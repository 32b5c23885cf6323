"""Names for pickles of loaded models. `tf.saved_model` imports this."""

from tenfold._compat.namespaces import publish as _publish
from tenfold._src.export.native.bodies import Body, LoadedSlot, _unpickled_trace as restore_trace
from tenfold._src.export.native.copying import LoadedDataset
from tenfold._src.export.native.first_release import Constructed
from tenfold._src.export.native.functions import LoadedConcrete, LoadedFunction, Overload
from tenfold._src.export.native.objects import CallableLoadedObject, LoadedObject, NamedList
from tenfold._src.export.native.signatures import Signature, SignatureMap, _BadInput as BadInput
from tenfold._src.export.native.values import Opaque, extension_spec
from tenfold._src.export.tensorflow.holders import LoadedOptimizer, LoadedResource, Saveable, SelfSavingObject
from tenfold._src.export.tensorflow.restoring import Saver
from tenfold._src.export.tensorflow.routines import GraphRun, LibraryCall, restore_graph
from tenfold._src.export.tensorflow.signatures import ImportedSignature
from tenfold._src.export.tensorflow.traces import ImportedTrace, Resource, UnloadableTrace
from tenfold._src.export.tensorflow.v1_model import SessionModel
from tenfold._src.staging.calls_seen import AnyNumber, AnyVariable, Call

_publish(__name__)
