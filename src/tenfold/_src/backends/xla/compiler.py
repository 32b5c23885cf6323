"""From a lowered program to machine code: XLA's options, and reuse of what this or an earlier process compiled."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import hashlib
import importlib.metadata
import itertools
import math
import os
import platform
import re
import sys
import uuid
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias, cast

import jax
import numpy as np
from jax.experimental import serialize_executable
from jax.stages import Compiled, Lowered

from tenfold._src.backends.settings import Target
from tenfold._src.backends.xla.cpu import isolating, small_products
from tenfold._src.core.backend import HostArray
from tenfold._src.ir.graph import Graph
from tenfold._src.ops.control.loop import Loop
from tenfold._src.ops.stablehlo.call import CallModule
from tenfold._src.wire import disk_cache

Option: TypeAlias = tuple[str, Any]

# Without this, XLA copies the whole of a loop's buffer on each iteration that both reads and writes a slot of it.
_IN_PLACE_LOOPS = ("xla_cpu_copy_insertion_use_region_analysis", True)
# YNNPACK's products and reductions are faster than Eigen's and XLA's own. Its convolutions are slower. Its results are
# right only with the barriers of `cpu.isolating` and the forms of `cpu.reductions`.
_LIBRARY_FUSIONS = (
    "xla_cpu_experimental_ynn_fusion_type",
    "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT,LIBRARY_FUSION_TYPE_REDUCE",
)
_LIBRARY_SUMS = ("xla_cpu_experimental_ynn_fusion_type", "LIBRARY_FUSION_TYPE_REDUCE")
_LIBRARY_PRODUCTS = ("xla_cpu_experimental_ynn_fusion_type", "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT")
_NO_LIBRARY_FUSIONS = ("xla_cpu_experimental_ynn_fusion_type", "")
# XLA would use only half of each register on a processor that has AVX-512.
_WIDE_VECTORS = ("xla_cpu_prefer_vector_width", 512)
# The barriers of `cpu.fusing` and `fences` must last, and this pass of the CPU's would drop them before they had any
# effect. The rewrites of `algsimp` change results by more than rounding: `log(exp(x))` would be `x`.
_DISABLED_PASSES, _SMALL_LOOPS = "xla_disable_hlo_passes", "small-while-loop-hoisting"
_LASTING_BARRIERS = (_DISABLED_PASSES, "cse_barrier_expander")
_NO_ALGEBRA_AND_LASTING_BARRIERS = (_DISABLED_PASSES, "algsimp,cse_barrier_expander")
# No atomic additions of floats, and no choice of algorithm by timing, which could differ from process to process.
_DETERMINISTIC = ("xla_gpu_deterministic_ops", True)
# XLA's newer emitters hold a module for each kernel until all are compiled, which takes three times the memory.
_OLDER_EMITTERS = ("xla_cpu_use_fusion_emitters", False)
# The older ones serve a program of this many equations, unless it scatters many slices, which they do one at a time.
_MANY_EQUATIONS, _MANY_SCATTERED = 4000, 2**13
# They also compile in half the time, and are as fast on tiny arrays. They vectorise fewer of these functions.
_TINY, _COSTLY = 256, frozenset({"exp", "expm1", "log", "log1p", "logistic", "tanh", "erf", "pow"})
# The parts of names by which JAX's settings for the compiler are known. Its other settings show in a program's text.
_COMPILER_SETTINGS = re.compile("optimiz|effort|fitting|remat|xla_profile|pgle|partitioner")
# A program whose text is longer than this leaves the compiler with memory that is worth giving back.
_LONG_TEXT = 50_000
# The compiler's memory is also released after every eighth compilation.
_TRIMMED_EVERY, _compiled_so_far = 8, itertools.count(1)

_in_use: weakref.WeakValueDictionary[str, Compiled] = weakref.WeakValueDictionary()


def prepare(lowered: Lowered, jaxpr: Any, device: jax.Device, target: Target, graph: Graph) -> list[Option]:
    """Make the last changes to a program that JAX has lowered from `jaxpr`, and give the options that suit it."""
    updates_in_loop = any(inner.op.update for loop in graph.walk() if loop.op is Loop for inner in loop.walk())
    if target.kind == "CPU":
        isolating.isolate_reductions(lowered.compiler_ir())
    wanted = options(target, device.platform, updates_in_loop)
    if _LIBRARY_FUSIONS in wanted and any(node.op is CallModule for node in graph.walk()):
        wanted[wanted.index(_LIBRARY_FUSIONS)] = _LIBRARY_PRODUCTS  # its reductions lack the forms that YNNPACK needs
    elif _LIBRARY_FUSIONS in wanted and small_products.suit_eigen(jaxpr):
        wanted[wanted.index(_LIBRARY_FUSIONS)] = _LIBRARY_SUMS
    return wanted + [_OLDER_EMITTERS] * (target.kind == "CPU" and _suits_older_emitters(jaxpr))


def compiled(lowered: Lowered, jaxpr: Any, device: jax.Device, target: Target, graph: Graph) -> Compiled:
    """The executable of a program that JAX has lowered from `jaxpr`. Equal programs share one."""
    wanted = prepare(lowered, jaxpr, device, target, graph)
    text = lowered.as_text()
    context = (
        _machine(),
        _hardware(device),
        target,
        os.environ.get("XLA_FLAGS"),
        sorted(item for item in jax.config.values.items() if _COMPILER_SETTINGS.search(item[0])),
        wanted,
        _arguments(lowered, jaxpr),
        lowered.out_tree,
    )
    digest = hashlib.sha256(f"{context}{text}".encode())
    # Newer versions of JAX keep large constants beside the text, and not in it.
    for array in _constant_arrays(jaxpr):
        digest.update(f"{array.dtype}{array.shape}".encode() + array.tobytes())
    key = digest.hexdigest()
    executable = _in_use.get(key) or _load(key, lowered, device)
    if executable is None:
        executable = compile_with(lowered, wanted)
        _store(key, executable)
        if len(text) > _LONG_TEXT or next(_compiled_so_far) % _TRIMMED_EVERY == 0:
            _release_unused_memory()
    _in_use[key] = executable
    return executable


def options(target: Target, platform: str, updates_in_loop: bool) -> list[Option]:
    """XLA's options. A CPU that stands in for a GPU is simplified as a GPU is. Command buffers are left to XLA."""
    if target.kind == "CPU":
        return [_LIBRARY_FUSIONS, _WIDE_VECTORS, _NO_ALGEBRA_AND_LASTING_BARRIERS, *[_IN_PLACE_LOOPS] * updates_in_loop]
    stand_in: list[Option] = [_NO_LIBRARY_FUSIONS, _LASTING_BARRIERS, *[_IN_PLACE_LOOPS] * updates_in_loop]
    return [*stand_in * (platform == "cpu"), *[_DETERMINISTIC] * target.numerics.deterministic]


def _arguments(lowered: Lowered, jaxpr: Any) -> str:
    """Which arguments the program takes, and which of them it uses. Its text shows only the types of the latter."""
    given = list(jaxpr.in_avals)
    used = [str(each.location) for each in cast(Any, lowered.compiler_ir()).body.operations[0].arguments]
    names = re.findall(r"\w+\[\d+\]", "".join(used))
    # If JAX gave no names, unlike programs could look alike, so this one is not shared.
    return f"{given}{names}" if names or not given or not used else uuid.uuid4().hex


def _nested(value: Any) -> Iterator[Any]:
    """A jaxpr, open or closed, and all those within it. `value` may also be the parameter of an equation."""
    if isinstance(value, tuple | list):
        for item in value:
            yield from _nested(item)
    elif hasattr(jaxpr := getattr(value, "jaxpr", value), "eqns"):
        yield value
        yield from _nested([parameter for equation in jaxpr.eqns for parameter in equation.params.values()])


def _constant_arrays(program: Any) -> Iterator[HostArray]:
    for value in _nested(program):
        jaxpr = getattr(value, "jaxpr", value)
        yield from map(np.asarray, getattr(value, "consts", ()))
        for atom in (*(atom for equation in jaxpr.eqns for atom in equation.invars), *jaxpr.outvars):
            if hasattr(atom, "val") and atom.aval.shape:
                yield np.asarray(atom.val)


def _suits_older_emitters(program: Any) -> bool:
    equations = [equation for value in _nested(program) for equation in getattr(value, "jaxpr", value).eqns]
    indices = [equation.invars[1] for equation in equations if equation.primitive.name.startswith("scatter")]
    scattered = sum(math.prod(each.aval.shape[:-1]) for each in indices)
    return scattered < _MANY_SCATTERED and (len(equations) >= _MANY_EQUATIONS or _has_tiny_arrays(equations))


def _has_tiny_arrays(equations: list[Any]) -> bool:
    """The mean allows for a few large ones, such as the buffers that a loop fills."""
    sizes = [(each.primitive.name, math.prod(result.aval.shape)) for each in equations for result in each.outvars]
    costly = sum(size for name, size in sizes if name in _COSTLY)
    return costly <= _TINY and sum(size for _, size in sizes) <= _TINY * len(sizes)


def compile_with(lowered: Lowered, wanted: list[Option]) -> Compiled:
    try:
        return lowered.compile(dict(wanted))
    except (ValueError, RuntimeError) as error:
        # XLA makes one kernel of a loop that touches little memory, and fails if there is a barrier in that.
        passes = dict(wanted).get(_DISABLED_PASSES, _SMALL_LOOPS)
        if "opt-barrier" in str(error) and _SMALL_LOOPS not in str(passes):
            others = [option for option in wanted if option[0] != _DISABLED_PASSES]
            return compile_with(lowered, [*others, (_DISABLED_PASSES, f"{passes},{_SMALL_LOOPS}")])
        # The options are not a stable interface, so another version of XLA may refuse some. One is a promise.
        supported = [option for option in wanted if option is _DETERMINISTIC or _is_supported(option)]
        if supported == wanted:
            raise
        return lowered.compile(dict(supported))


@functools.cache
def _is_supported(option: Option) -> bool:
    try:
        jax.jit(jax.lax.optimization_barrier).lower(0).compile(dict([option]))
    except (ValueError, RuntimeError):
        return False
    return True


def _load(key: str, lowered: Lowered, device: jax.Device) -> Compiled | None:
    """Only ever after lowering, which is what registers the LAPACK routines that the program may call."""
    # Someone who asks for the compiler's dumps needs it to run.
    if jax.config.values.get("jax_dump_ir_to") or "xla_dump_to" in os.environ.get("XLA_FLAGS", ""):
        return None
    if stored := disk_cache.read(key):
        with contextlib.suppress(Exception):
            return serialize_executable.deserialize_and_load(
                stored, lowered.in_tree, lowered.out_tree, backend=device.client, execution_devices=[device]
            )
    return None


def _store(key: str, executable: Compiled) -> None:
    # With JAX's own cache on, the executable may have been loaded from there, and need not survive a second trip.
    if disk_cache.folder() and not getattr(jax.config, "jax_compilation_cache_dir", None):
        with contextlib.suppress(ValueError, RuntimeError):  # not every program can be serialised
            disk_cache.write({key: serialize_executable.serialize(executable)[0]})


def _release_unused_memory() -> None:
    """Under glibc, the compiler's threads would keep for good the memory that they have freed."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def _hardware(device: jax.Device) -> tuple[object, ...]:
    """Which device it is, its model, and the software that drives it."""
    model = str(device), device.device_kind, getattr(device, "compute_capability", None)
    return *model, device.client.platform_version, None if device.platform == "cpu" else _gpu_software()


@functools.cache
def _gpu_software() -> tuple[object, ...]:
    """The versions of JAX's plugins, of NVIDIA's libraries and of its driver."""
    installed = [(each.name or "", each) for each in importlib.metadata.distributions()]
    packages = sorted((name, each.version) for name, each in installed if re.match("jax.(cuda|rocm)|nvidia", name))
    try:
        return packages, Path("/proc/driver/nvidia/version").read_text()
    except OSError:
        return packages, None


@functools.cache
def _machine() -> tuple[object, ...]:
    """What machine code depends on besides its program. A home folder may be shared between unlike machines."""
    try:
        lines = Path("/proc/cpuinfo").read_text().partition("\n\n")[0].splitlines()
        processor = [line for line in lines if line.startswith(("model", "flags", "Features", "CPU part"))]
    except OSError:
        processor = []
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    versions = jax.__version__, importlib.metadata.version("jaxlib"), np.__version__, platform.python_version()
    return versions, platform.machine(), processor or platform.node(), cores
