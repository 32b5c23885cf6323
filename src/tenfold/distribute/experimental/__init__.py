"""Parts of `tf.distribute` that TensorFlow calls experimental."""

from tenfold._src.distribute import multi_worker as _multi_worker
from tenfold._src.distribute.local import CentralStorageStrategy as CentralStorageStrategy
from tenfold._src.distribute.options import (
    CommunicationImplementation as CommunicationImplementation,
    CommunicationOptions as CommunicationOptions,
)
from tenfold._src.distribute.values import ValueContext as ValueContext
from tenfold.distribute.experimental import partitioners as partitioners

CollectiveCommunication = CommunicationImplementation
MultiWorkerMirroredStrategy = _multi_worker.OlderMultiWorkerMirroredStrategy
