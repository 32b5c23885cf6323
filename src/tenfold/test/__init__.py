"""Tools for testing programs: a test case that understands tensors, and a check of gradients."""

from tenfold._compat.namespaces import publish as _publish
from tenfold._src.lib.test.benchmarks import Benchmark as Benchmark, benchmark_config as benchmark_config
from tenfold._src.lib.test.case import (
    TestCase as TestCase,
    disable_with_predicate as disable_with_predicate,
    main as main,
)
from tenfold._src.lib.test.gradients import compute_gradient as compute_gradient
from tenfold._src.lib.test.platform import (
    gpu_device_name as gpu_device_name,
    is_built_with_cuda as is_built_with_cuda,
    is_built_with_gpu_support as is_built_with_gpu_support,
    is_built_with_rocm as is_built_with_rocm,
    is_built_with_xla as is_built_with_xla,
    is_gpu_available as is_gpu_available,
)
from tenfold.test import experimental as experimental

_publish(__name__)
