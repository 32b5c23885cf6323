"""`tf.raw_ops`. Each function is made at its first use, from the table of TensorFlow's ops."""

import typing as _typing

from tenfold._compat.cudnn import for_this_build as _for_this_build
from tenfold._compat.namespaces import publish as _publish
from tenfold._src.tf_ops.raw_functions import RawFunctions as _RawFunctions

CudnnRNNV3 = _for_this_build(_RawFunctions()["CudnnRNNV3"])

if _typing.TYPE_CHECKING:
    # In a cycle of imports, mypy would not resolve an annotation here.
    def __getattr__(name): ...  # type: ignore[no-untyped-def]


_publish(__name__, _RawFunctions())
