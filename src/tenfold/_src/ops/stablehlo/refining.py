"""Checks an untrusted module, and makes its shapes static.

Damage can crash or hang MLIR. So this file also runs as a process of its own, and imports nothing of tenfold's.
"""

from __future__ import annotations

import faulthandler
import json
import re
import signal
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from jax.extend import mlir
from jax.extend.mlir import ir, passmanager
from jax.extend.mlir.dialects import func, stablehlo
from jax.interpreters.mlir import dtype_to_ir_type, make_ir_context, module_to_bytecode

# The name of a dtype, and a shape.
ArrayType = tuple[str, tuple[int, ...]]
# The process ends after this much time on the processor, and a second more for each 64 KiB of the module.
_SECONDS = 3
_OPS = re.compile(
    r"builtin\.module|func\.(func|call|return)|chlo\.\w+|sdy\.(mesh|sharding_constraint)"
    r"|stablehlo\.(?!(infeed|outfeed|send|recv)$)\w+"
)
# Linear algebra, sorting, random bits and notes for the compiler. Any other may reach outside the computation.
_CUSTOM_CALLS = re.compile(
    r"lapack_[sdcz][a-z]+_ffi|cusolver_[a-z]+_ffi|hipsolver_[a-z]+_ffi|cusparse_gtsv2_ffi"
    r"|(cu|hip)_(lu_pivots_to_permutation|threefry2x32_ffi)"
    r"|Eigh|Qr|LuDecomposition|ProductOfElementaryHouseholderReflectors|ApproxTopK|mhlo\.(topk|erf|tan)"
    r"|stablehlo\.dynamic_(approx_top_k|reduce_window|rng_bit_generator|top_k)"
    r"|shape_assertion|Sharding|xla\.sdy\.FuncResultSharding"
)


class Unfit(Exception):
    """The module does not suit its node or its inputs. The message goes on from "The module"."""


def refine(data: bytes, platform: int | None, inputs: Sequence[ArrayType], types: Sequence[str]) -> tuple[Any, bytes]:
    """A verdict, which has one of the keys "forbidden", "unfit" and "shapes", and with the last the new module."""
    with make_ir_context(), ir.Location.unknown():
        module: Any = mlir.deserialize_portable_artifact(data)
        module.operation.verify()
        if forbidden := _forbidden(module):
            return {"forbidden": ", ".join(forbidden[:10])}, b""
        passmanager.PassManager.parse("builtin.module(strip-debuginfo)").run(module.operation)
        try:
            _wrap_main(module, platform, inputs, types)
            module = _static(module, inputs)
        except Unfit as error:
            return {"unfit": str(error)}, b""
        verdict = {"shapes": [each.shape for each in _main(module).type.results]}
        return verdict, mlir.serialize_portable_artifact(module, stablehlo.get_current_version(), True)


def _static(module: Any, inputs: Sequence[ArrayType]) -> Any:
    try:
        found = mlir.refine_polymorphic_shapes(
            module_to_bytecode(module), enable_shape_assertions=True, validate_static_shapes=True
        )
    except (ValueError, RuntimeError) as error:
        given = ", ".join(str(tuple(shape)) for _, shape in inputs)
        raise Unfit(f"does not take the shapes {given}: {' '.join(str(error).split())[:600]}") from None
    return ir.Module.parse(found)


def _forbidden(module: Any) -> list[str]:
    found = set()

    def visit(operation: Any) -> Any:
        if not _OPS.fullmatch(operation.name):
            found.add(f"the op {operation.name!r}")
        elif operation.name == "stablehlo.custom_call":
            target = ir.StringAttr(operation.attributes["call_target_name"]).value
            if not _CUSTOM_CALLS.fullmatch(target):
                found.add(f"the custom call {target[:100]!r}")
        return ir.WalkResult.ADVANCE

    module.operation.walk(visit)
    attributes = module.operation.attributes
    for name in ("mhlo.num_partitions", "mhlo.num_replicas"):
        if name in attributes and ir.IntegerAttr(attributes[name]).value != 1:
            found.add("several devices")
    return sorted(found)


def _main(module: Any) -> Any:
    table = ir.SymbolTable(module.operation)
    if "main" not in table or not isinstance(table["main"], func.FuncOp) or table["main"].is_external:
        raise Unfit("has no `main` function")
    return table["main"]


def _wrap_main(module: Any, platform: int | None, inputs: Sequence[ArrayType], types: Sequence[str]) -> None:
    """Put a `main` with static shapes around the module's own, which supplies its platform index and its tokens."""
    inner = _main(module)
    taken = [each for each in inner.type.inputs if not _is_token(each)]
    index_type = taken.pop(0) if platform is not None and taken else None
    results = [each for each in inner.type.results if not _is_token(each)]
    given = [ir.RankedTensorType.get(shape, dtype_to_ir_type(np.dtype(dtype))) for dtype, shape in inputs]
    if len(given) != len(taken) or not all(map(_fits, given, taken)):
        raise Unfit(f"takes {_listed(taken)}, but got {_listed(given)}")
    elements = [dtype_to_ir_type(np.dtype(dtype)) for dtype in types]
    if [each.element_type if isinstance(each, ir.RankedTensorType) else None for each in results] != elements:
        raise Unfit(f"gives {_listed(results)}, where its node declares {_listed(elements)}")
    if platform is not None and str(index_type) not in ("tensor<i32>", "tensor<i64>"):
        raise Unfit("is for several platforms, but takes no index of one")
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


if __name__ == "__main__":
    # Each way there is a line of JSON, and then a module.
    request, given = json.loads(sys.stdin.buffer.readline()), sys.stdin.buffer.read()
    allowed = _SECONDS + len(given) / 2**16
    if sys.platform == "win32":  # It has no timer of the processor's time, so this leaves room for a busy machine.
        faulthandler.dump_traceback_later(10 * allowed, exit=True)
    else:
        signal.setitimer(signal.ITIMER_PROF, allowed)
    answer, refined = refine(given, *request)
    sys.stdout.buffer.write(json.dumps(answer).encode() + b"\n" + refined)
