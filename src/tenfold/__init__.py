"""TensorFlow 2's programming model, on JAX and XLA."""

from tenfold._exports.core import *  # noqa: F403
from tenfold._exports.math import *  # noqa: F403
from tenfold._exports.array import *  # noqa: F403
from tenfold._exports.linalg import *  # noqa: F403
from tenfold._exports.nn import *  # noqa: F403
from tenfold._exports.random import *  # noqa: F403
from tenfold._exports.state import *  # noqa: F403
from tenfold._exports.staging import *  # noqa: F403
from tenfold._exports.strings import *  # noqa: F403
from tenfold._exports.ragged import *  # noqa: F403
from tenfold._exports.image import *  # noqa: F403
from tenfold._exports.io import *  # noqa: F403
from tenfold._exports.data import *  # noqa: F403
from tenfold._exports.keras import *  # noqa: F403
from tenfold._exports.tools import *  # noqa: F403
