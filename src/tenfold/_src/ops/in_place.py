"""The base of the ops that change part of a tensor, which variables and loops run without a copy."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tenfold._src.core.op import Op
from tenfold._src.ops.rules import Array, Namespace


class InPlace(Op):
    """An op that changes part of its first input by the values in its second, at a cost set by those."""

    same_dtype = slice(2)

    @classmethod
    def kernel(cls, xp: Namespace, target: Array, *arrays: Array, **attrs: Any) -> Array:
        return cls.update(np.array(target, order="C"), *arrays, **attrs)

    @staticmethod
    def work(inputs: Any, outputs: Any, /, **attrs: Any) -> float:
        return 4 * math.prod(inputs[1])
