"""Normal samples without XLA's sine, which is not vectorised and costs five times as much as the rest."""

from __future__ import annotations

import math

import numpy as np

from tenfold._src.ops.random import philox
from tenfold._src.ops.random.normal import polar
from tenfold._src.ops.rules import Array, Namespace


def normals(xp: Namespace, stream: Array, index: Array, width: int) -> Array:
    radius, angle = polar(xp, philox.words_at(xp, stream, index >> 1, width))
    # cos(x) = sin(x + pi / 2), and the sine is a Taylor series after reducing x to [-pi / 2, pi / 2].
    angle = angle.astype(np.float64) + xp.where(index & 1 == 1, math.pi / 2, 0)
    half_turns = xp.round(angle * (1 / math.pi))
    x, total = angle - half_turns * math.pi, 0.0
    for term in reversed(range(11 if width == 4 else 7)):
        total = total * (x * x) + (-1) ** term / math.factorial(2 * term + 1)
    return radius * (xp.where(half_turns.astype(np.int32) & 1 == 1, -x, x) * total).astype(radius.dtype)
