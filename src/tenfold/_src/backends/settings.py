"""The switches that change what is compiled, and how calls behave."""

from __future__ import annotations

import dataclasses
from typing import NamedTuple


class Numerics(NamedTuple):
    """What the compiler is told about arithmetic. Programs are compiled, and cached, for each value of this."""

    # Whether float32 products and convolutions may round their operands to TensorFloat-32 on a GPU.
    tensor_float_32: bool = True
    # Whether a GPU must give the same bits on every run.
    deterministic: bool = False


# The kind of a target for which no kernel is overridden and nothing is fenced.
PORTABLE = "portable"


class Target(NamedTuple):
    """All that lowering may depend on, besides the graph."""

    # "CPU", "GPU" or `PORTABLE`. A CPU that stands in for a GPU is a "GPU".
    kind: str
    numerics: Numerics


@dataclasses.dataclass(slots=True)
class _Settings:
    numerics: Numerics = Numerics()  # noqa: RUF009
    # Whether each call waits for an accelerator to finish. `None` is the default, which does not.
    synchronous: bool | None = None
    logs_placement: bool = False


settings = _Settings()
