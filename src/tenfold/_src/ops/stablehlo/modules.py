"""From the bytes of a module to a function that JAX can call, for one platform and one set of shapes."""

from __future__ import annotations

import dataclasses
import functools
import re
import subprocess
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend import mlir
from jax.extend.mlir import ir
from jax.extend.mlir.dialects import func, stablehlo
from jax.interpreters.mlir import dtype_to_ir_type, make_ir_context, module_to_bytecode

from tenfold._src.core import errors
from tenfold._src.core.dtypes import DType
from tenfold._src.ops import jax_settings
from tenfold._src.ops.stablehlo import screening

# Reading a module may take this long, and a second more for each megabyte.
_SECONDS = 20
ArrayType = tuple[DType, tuple[int, ...]]


class Refined(NamedTuple):
    """A module whose shapes are all static, and whose `main` takes and gives only arrays."""

    data: bytes
    shapes: list[tuple[int, ...]]


def _damaged(detail: str) -> errors.OpError:
    return errors.invalid(
        f"The model's StableHLO module {detail}.\n\nThe file is damaged, or needs a newer JAX than {jax.__version__}."
    )


@functools.lru_cache(32)
def _screened(data: bytes) -> bytes:
    try:
        command, limit = [sys.executable, "-P", screening.__file__], _SECONDS + len(data) / 2**20
        done = subprocess.run(command, input=data, capture_output=True, timeout=limit, check=False)
    except subprocess.TimeoutExpired:
        raise _damaged("takes too long to read") from None
    if done.returncode == screening.REFUSED:
        raise errors.UnimplementedError(
            None,
            None,
            f"The model's StableHLO module needs {done.stdout.decode()}. Only numerical work on one device is run.\n\n"
            "Export the model again without callbacks, custom kernels or sharding.",
        )
    if done.returncode:
        raise _damaged("cannot be read")
    return done.stdout


@functools.lru_cache(64)
def refined(data: bytes, platform: int | None, inputs: tuple[ArrayType, ...], types: tuple[DType, ...]) -> Refined:
    """`platform` is the index that a module for several platforms takes first. `types` are those of the results."""
    clean = _screened(data)
    with make_ir_context(), ir.Location.unknown():
        module: Any = mlir.deserialize_portable_artifact(clean)
        _wrap_main(module, platform, inputs, types)
        try:
            static = mlir.refine_polymorphic_shapes(
                module_to_bytecode(module), enable_shape_assertions=True, validate_static_shapes=True
            )
        except (ValueError, RuntimeError) as error:
            given = ", ".join(str(shape) for _, shape in inputs)
            reason = re.sub(r"\s+", " ", str(error))[:600]
            raise errors.invalid(f"The model's StableHLO module does not take the shapes {given}: {reason}") from None
        module = ir.Module.parse(static)
        shapes = [tuple(each.shape) for each in _main(module).type.results]
        return Refined(mlir.serialize_portable_artifact(module, stablehlo.get_current_version(), True), shapes)


def _main(module: Any) -> Any:
    table = ir.SymbolTable(module.operation)
    if "main" not in table or not isinstance(table["main"], func.FuncOp) or table["main"].is_external:
        raise _damaged("has no `main` function")
    return table["main"]


def _wrap_main(module: Any, platform: int | None, inputs: Sequence[ArrayType], types: Sequence[DType]) -> None:
    """Put a `main` with static shapes around the module's own, which supplies its platform index and its tokens."""
    inner = _main(module)
    taken = [each for each in inner.type.inputs if not _is_token(each)]
    index_type = taken.pop(0) if platform is not None and taken else None
    results = [each for each in inner.type.results if not _is_token(each)]
    given = [ir.RankedTensorType.get(shape, dtype_to_ir_type(dtype.numpy)) for dtype, shape in inputs]
    if len(given) != len(taken) or not all(map(_fits, given, taken)):
        raise errors.invalid(f"The model's StableHLO module takes {_listed(taken)}, but got {_listed(given)}.")
    elements = [dtype_to_ir_type(dtype.numpy) for dtype in types]
    if [each.element_type if isinstance(each, ir.RankedTensorType) else None for each in results] != elements:
        raise _damaged(f"gives {_listed(results)}, where its node declares {_listed(elements)}")
    if platform is not None and str(index_type) not in ("tensor<i32>", "tensor<i64>"):
        raise _damaged("is for several platforms, but takes no index of one")
    name = "main_of_module"
    while name in ir.SymbolTable(module.operation):
        name += "_"
    inner.attributes["sym_name"], inner.attributes["sym_visibility"] = map(ir.StringAttr.get, (name, "private"))
    with ir.InsertionPoint(module.body):
        outer = func.FuncOp("main", (given, results), visibility="public")
    with ir.InsertionPoint(outer.add_entry_block()):
        arrays = [stablehlo.convert(wanted, each) for wanted, each in zip(taken, outer.arguments, strict=True)]
        if index_type is not None:
            index = stablehlo.constant(ir.DenseElementsAttr.get(np.array(platform, np.int32)))
            arrays.insert(0, stablehlo.convert(index_type, index))
        arguments = [stablehlo.create_token() if _is_token(each) else arrays.pop(0) for each in inner.type.inputs]
        func.return_([each for each in func.CallOp(inner, arguments).results if not _is_token(each.type)])


def _is_token(kind: Any) -> bool:
    return kind == stablehlo.TokenType.get()


def _fits(given: Any, taken: Any) -> bool:
    if not isinstance(taken, ir.RankedTensorType) or (given.element_type, given.rank) != (
        taken.element_type,
        taken.rank,
    ):
        return False
    return all(taken.is_dynamic_dim(axis) or size == taken.shape[axis] for axis, size in enumerate(given.shape))


def _listed(kinds: Sequence[Any]) -> str:
    return f"({', '.join(map(str, kinds))})"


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
