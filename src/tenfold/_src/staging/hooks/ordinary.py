"""Telling quickly, by its class, that a value is none of those which the hooks treat in a way of their own."""

from __future__ import annotations

import functools
import types
import weakref

import numpy as np

from tenfold._src.core.specs import CompositeTensor
from tenfold._src.core.tensor import Tensor
from tenfold._src.staging.conversion.origins import is_library_class
from tenfold._src.staging.hooks import library_data, opaque
from tenfold._src.staging.journal.class_caches import cached_by_class
from tenfold._src.staging.journal.host_scalar import HostScalar
from tenfold._src.staging.journal.places import CONTAINERS, class_attribute
from tenfold._src.staging.values.arrays import StagedArray
from tenfold._src.staging.values.number import StagedNumber
from tenfold._src.staging.values.proxies import Proxy, StagedText
from tenfold._src.staging.values.staged_shape import StagedShape

_STAND_INS = (Proxy, StagedNumber, StagedArray, StagedText, StagedShape, HostScalar)
_HOLDERS = (*CONTAINERS, tuple, np.ndarray, types.SimpleNamespace, *opaque.TYPES)
_OWN_LOOKUP = (Tensor, type, types.ModuleType, functools.partial, super)


@cached_by_class
def is_real(kind: type) -> bool:
    """Whether an object of this class is what it seems: no stand-in for a run's value, and no proxy for another."""
    is_disguised = kind in weakref.ProxyTypes or class_attribute(kind, "__class__") is not vars(object)["__class__"]
    return not is_disguised and not issubclass(kind, _STAND_INS)


@cached_by_class
def has_no_contents(kind: type) -> bool:
    """Whether it is real, and neither a container nor an array or the like, whose contents would need guards."""
    return is_real(kind) and not issubclass(kind, _HOLDERS) and not library_data.is_data_class(kind)


@cached_by_class
def is_ordinary(kind: type) -> bool:
    """Whether it has no contents, and its attributes are found by the usual rules for an instance."""
    is_own_composite = issubclass(kind, CompositeTensor) and is_library_class(kind)
    return has_no_contents(kind) and not issubclass(kind, _OWN_LOOKUP) and not is_own_composite
