"""Parts of `tf.distribute` that TensorFlow calls experimental."""

from tenfold.distribute._local import CentralStorageStrategy
from tenfold.distribute._multi_worker import OlderMultiWorkerMirroredStrategy as MultiWorkerMirroredStrategy
from tenfold.distribute._options import CommunicationImplementation, CommunicationOptions
from tenfold.distribute._options import CommunicationImplementation as CollectiveCommunication
from tenfold.distribute._values import ValueContext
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
