"""Fake quantization."""

from __future__ import annotations

import functools

from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.math.quantization import QuantizationRange
from tenfold._src.tf_ops.exporting.kernels import by_kernel
from tenfold._src.tf_ops.exporting.table import raw, rule
from tenfold._src.tf_ops.table import rank

rule("QuantizationRange")(functools.partial(by_kernel, QuantizationRange.kernel))


@rule("FakeQuantize")
def fake_quantize(x: Tensor, low: Tensor, high: Tensor, *, steps: tuple[int, int]) -> Tensor:
    quantize = raw.FakeQuantWithMinMaxVarsPerChannel if rank(low) else raw.FakeQuantWithMinMaxVars
    return quantize(x, low, high, num_bits=steps[1].bit_length(), narrow_range=bool(steps[0]))
