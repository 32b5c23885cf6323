"""`tf.compat.v2`: the whole API again, under the name that libraries used while TensorFlow 1 was current."""

import sys as _sys

from tenfold._compat.namespaces import mirror as _mirror
from tenfold._src.lib.versions import enable_v2_behavior as enable_v2_behavior

_mirror(_sys.modules["tenfold"], _sys.modules[__name__])
