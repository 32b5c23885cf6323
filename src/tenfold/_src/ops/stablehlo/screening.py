"""Checks an untrusted module. This file runs as a process of its own, since damage can crash or hang MLIR's parser.

It reads the module from its input. It writes either a clean copy, or else the reason for refusing it.
"""

from __future__ import annotations

import re
import sys
from typing import Any

from jax.extend.mlir import deserialize_portable_artifact, ir, passmanager, serialize_portable_artifact
from jax.extend.mlir.dialects import stablehlo
from jax.interpreters.mlir import make_ir_context

REFUSED = 3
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


def main() -> int:
    with make_ir_context():
        module: Any = deserialize_portable_artifact(sys.stdin.buffer.read())
        module.operation.verify()
        if forbidden := _forbidden(module):
            sys.stdout.buffer.write(", ".join(forbidden[:10]).encode())
            return REFUSED
        passmanager.PassManager.parse("builtin.module(strip-debuginfo)").run(module.operation)
        sys.stdout.buffer.write(serialize_portable_artifact(module, stablehlo.get_current_version(), True))
    return 0


if __name__ == "__main__":
    sys.exit(main())
