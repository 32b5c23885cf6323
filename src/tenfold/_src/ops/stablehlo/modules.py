"""From the bytes of a module to a function that JAX can call, for one platform and one set of shapes."""

from __future__ import annotations

import dataclasses
import functools
import hashlib
import json
import subprocess
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from tenfold._src.core import errors
from tenfold._src.core.dtypes import DType
from tenfold._src.ops import jax_settings
from tenfold._src.ops.stablehlo import refining
from tenfold._src.ops.stablehlo.refining import ArrayType

# The digests of the modules that another process has refined. For other shapes, this one does it.
_sound: set[bytes] = set()


class Refined(NamedTuple):
    """A module whose shapes are all static, and whose `main` takes and gives only arrays."""

    data: bytes
    shapes: list[tuple[int, ...]]


@functools.lru_cache(64)
def refined(data: bytes, platform: int | None, inputs: tuple[ArrayType, ...], types: tuple[str, ...]) -> Refined:
    """`platform` is the index that a module for several platforms takes first. `types` are those of the results."""
    digest = hashlib.sha256(data).digest()
    verdict, module = (refining.refine if digest in _sound else _refine_apart)(data, platform, inputs, types)
    if "forbidden" in verdict:
        raise errors.UnimplementedError(
            None,
            None,
            f"The model's StableHLO module needs {verdict['forbidden']}. Only numerical work on one device is run.\n\n"
            "Export the model again without callbacks, custom kernels or sharding.",
        )
    if "unfit" in verdict:
        raise errors.invalid(f"The model's StableHLO module {verdict['unfit'].removesuffix('.')}.")
    _sound.add(digest)
    return Refined(module, list(map(tuple, verdict["shapes"])))


def _refine_apart(data: bytes, *request: Any) -> tuple[Any, bytes]:
    command, given = [sys.executable, "-P", refining.__file__], json.dumps(request).encode() + b"\n" + data
    try:
        done = subprocess.run(command, input=given, capture_output=True, check=True)
    except subprocess.CalledProcessError:
        raise errors.invalid(
            "The model's StableHLO module cannot be read.\n\n"
            f"It is damaged, or needs a newer JAX than {jax.__version__}."
        ) from None
    verdict, _, module = done.stdout.partition(b"\n")
    return json.loads(verdict), module


def platform_being_lowered() -> str:
    """By TensorFlow's name for it."""
    device: Any = jax.config.values["jax_default_device"] or jax.default_backend()
    return "CPU" if getattr(device, "platform", device) == "cpu" else "CUDA"


def call(module: Refined, types: Sequence[DType], arrays: Sequence[jax.Array]) -> Sequence[jax.Array]:
    """The module's results, within a program that JAX is tracing."""

    def stand_in(*arguments: jax.Array) -> list[jax.Array]:
        return [jnp.zeros(shape, dtype.numpy) for shape, dtype in zip(module.shapes, types, strict=True)]

    # JAX has no public constructor of `Exported`, so one with the same types is given this module.
    with jax_settings.for_tracing():
        export = jax.export.export(
            jax.jit(stand_in, keep_unused=True),
            platforms=["cpu"],
            disabled_checks=[jax.export.DisabledSafetyCheck.platform()],
        )
        like = export(*[jax.ShapeDtypeStruct(x.shape, x.dtype) for x in arrays])
    exported = dataclasses.replace(like, mlir_module_serialized=module.data)
    with jax.disable_jit(False):
        return jax.custom_batching.sequential_vmap(exported.call)(*arrays)
