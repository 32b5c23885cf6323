"""`tf.compat.v2`: the whole API again, under the name that libraries used while TensorFlow 1 was current."""

import sys as _sys

from tenfold.compat._namespaces import mirror as _mirror


def enable_v2_behavior() -> None:
    """Asks for TensorFlow 2's behaviour, which is always on."""


_mirror(_sys.modules["tenfold"], _sys.modules[__name__])
