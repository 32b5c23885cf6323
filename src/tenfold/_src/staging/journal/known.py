"""What one trace has found out about functions and classes, so that its hooks need not find it out again."""

from __future__ import annotations

import enum
from collections.abc import Callable
from typing import Any

from tenfold._src.core.dtypes import DType
from tenfold._src.core.shapes import TensorShape
from tenfold._src.core.tensor import EagerTensor
from tenfold._src.ir.symbolic import SymbolicTensor
from tenfold._src.staging.journal.places import ATOMS

# The journal need not know whether the trace has made a value of one of these types.
UNTRACKED: frozenset[Any] = ATOMS | {SymbolicTensor, EagerTensor, DType, TensorShape}


class Lookup(enum.Enum):
    OWN = enum.auto()
    METHOD = enum.auto()
    FIXED_METHOD = enum.auto()
    PROPERTY = enum.auto()
    GENERAL = enum.auto()


class Known:
    """Functions are listed by identity, each with itself to keep it alive."""

    def __init__(self) -> None:
        # The converted forms of the installed functions that have been called.
        self.converted: dict[int, tuple[object, Callable[..., object]]] = {}
        # For the unconverted ones that need no care if their arguments need none: what makes the call.
        self.natives: dict[int, tuple[object, Callable[..., object]]] = {}
        # The classes whose instances need no such care, and those whose instances are what they seem to `isinstance`.
        self.inert: dict[type, bool] = dict.fromkeys(UNTRACKED, True)
        self.real: set[object] = {*ATOMS, DType, TensorShape, list, dict}
        self.lookups: dict[tuple[type, str], tuple[Lookup, Any]] = {}
        # The functions, classes and dtypes of libraries, by the identity of the module and the name.
        self.of_modules: dict[tuple[int, str], object] = {}
        # By an object's identity and a name, the object, once a package has worked out that attribute for it.
        self.memos: dict[tuple[int, str], object] = {}

    def clear(self) -> None:
        for table in vars(self).values():
            table.clear()
