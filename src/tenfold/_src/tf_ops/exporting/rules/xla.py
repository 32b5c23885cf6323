"""StableHLO modules, which are written as they were read."""

from __future__ import annotations

from typing import Any

from tenfold._src.core.tensor import Tensor
from tenfold._src.tf_ops.exporting.table import raw, rule


@rule("CallModule")
def call_module(*inputs: Tensor, module: bytes, platforms: Any, types: Any, result_shapes: Any, options: Any) -> Any:
    return raw.XlaCallModule(
        inputs, module=module, platforms=platforms, Tout=types, Sout=result_shapes, **dict(options)
    )
