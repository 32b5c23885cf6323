"""`tf.raw_ops`. Each function is made at its first use, from the table of TensorFlow's ops."""

from typing import TYPE_CHECKING as _TYPE_CHECKING, Any as _Any

from tenfold._compat.cudnn import for_this_build as _for_this_build
from tenfold._compat.namespaces import publish as _publish
from tenfold._src.tf_ops.raw_functions import RawFunctions as _RawFunctions

CudnnRNNV3 = _for_this_build(_RawFunctions()["CudnnRNNV3"])

if _TYPE_CHECKING:

    def __getattr__(name: str) -> _Any: ...


_publish(__name__, _RawFunctions())
