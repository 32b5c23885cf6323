"""Parts of `tf.distribute` that TensorFlow calls experimental."""

from tenfold._src.distribute.local import CentralStorageStrategy
from tenfold._src.distribute.multi_worker import OlderMultiWorkerMirroredStrategy as MultiWorkerMirroredStrategy
from tenfold._src.distribute.options import CommunicationImplementation, CommunicationOptions
from tenfold._src.distribute.options import CommunicationImplementation as CollectiveCommunication
from tenfold._src.distribute.values import ValueContext
from tenfold.distribute.experimental import partitioners

__all__ = [
    "CentralStorageStrategy",
    "CollectiveCommunication",
    "CommunicationImplementation",
    "CommunicationOptions",
    "MultiWorkerMirroredStrategy",
    "ValueContext",
    "partitioners",
]
