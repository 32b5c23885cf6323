"""Tools for testing programs: a test case that understands tensors, and a check of gradients."""

from tenfold._compat.namespaces import publish as _publish
from tenfold._src.lib.test.case import TestCase, disable_with_predicate, main
from tenfold._src.lib.test.gradients import compute_gradient
from tenfold._src.lib.test.platform import (
    gpu_device_name,
    is_built_with_cuda,
    is_built_with_gpu_support,
    is_built_with_rocm,
    is_built_with_xla,
    is_gpu_available,
)
from tenfold.test import experimental

__all__ = [
    "TestCase",
    "compute_gradient",
    "disable_with_predicate",
    "experimental",
    "gpu_device_name",
    "is_built_with_cuda",
    "is_built_with_gpu_support",
    "is_built_with_rocm",
    "is_built_with_xla",
    "is_gpu_available",
    "main",
]

_publish(__name__)
