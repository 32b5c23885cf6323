"""Names for pickles of models that TensorFlow saved. Loading one imports this."""

from tenfold._compat.namespaces import publish as _publish
from tenfold._src.export.tensorflow.holders import LoadedOptimizer, Saveable, SelfSavingObject
from tenfold._src.export.tensorflow.routines import GraphRun, LibraryCall, restore_graph
from tenfold._src.export.tensorflow.sessions import SessionModel
from tenfold._src.export.tensorflow.signatures import ImportedSignature
from tenfold._src.export.tensorflow.traces import ImportedTrace, Resource, UnloadableTrace

_publish(__name__)
