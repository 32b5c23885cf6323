"""A graph as a program of its own, in the forms that other tools take: StableHLO and XLA's HLO."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, cast

import jax
import jax.numpy as jnp
from jax.extend.mlir import passmanager, serialize_portable_artifact
from jax.extend.mlir.dialects import stablehlo

from tenfold._src.backends import hardware
from tenfold._src.backends.settings import PORTABLE, Target, settings
from tenfold._src.backends.xla import compiler
from tenfold._src.backends.xla.error_flag import NeedsMoreDetails
from tenfold._src.backends.xla.lowering import Lowered, Lowering, Ref
from tenfold._src.core.backend import HostArray
from tenfold._src.core.placement import Device
from tenfold._src.ir.graph import Graph
from tenfold._src.ops import jax_settings

# Tools that are up to this much older than JAX can read what is written.
_COMPATIBILITY = stablehlo.StablehloCompatibilityRequirement.WEEK_12


class Standalone:
    """A graph in which every node can be compiled. Its checks raise nothing, as in any program that XLA runs.

    It takes the graph's inputs, with a variable's value for its handle, except those that `fixed` gives by position.
    It gives the graph's outputs, and then the new value of each variable that it writes.
    """

    def __init__(self, graph: Graph, device: Device, fixed: Mapping[int, HostArray] | None = None) -> None:
        self._graph, self._device, self._fixed = graph, device, fixed or {}

    def stablehlo(self) -> str:
        return self._lowered(PORTABLE)[0].as_text()

    def stablehlo_serialized(self) -> bytes:
        version = stablehlo.get_version_from_compatibility_requirement(_COMPATIBILITY)
        return serialize_portable_artifact(self._lowered(PORTABLE)[0].compiler_ir(), version)

    def hlo(self) -> str:
        return self._lowered(PORTABLE)[0].as_text("hlo")

    def hlo_serialized(self) -> bytes:
        return cast(Any, self._lowered(PORTABLE)[0].compiler_ir("hlo")).as_serialized_hlo_module_proto()

    def optimized_hlo(self) -> str:
        return self._compiled().as_text() or ""

    def optimized_hlo_serialized(self) -> bytes:
        return cast(Any, self._compiled().runtime_executable()).hlo_modules()[0].as_serialized_hlo_module_proto()

    def _compiled(self) -> jax.stages.Compiled:
        """Not from a cache, where an equal program may have been stored with its source paths."""
        lowered, jaxpr = self._lowered(self._device.kind)
        target, device = Target(self._device.kind, settings.numerics), hardware.jax_device(self._device)
        with jax_settings.for_tracing():
            return compiler.compile_with(lowered, compiler.prepare(lowered, jaxpr, device, target, self._graph))

    def _lowered(self, kind: str) -> tuple[jax.stages.Lowered, Any]:
        taken = [each for position, each in enumerate(self._graph.inputs) if position not in self._fixed]
        specs = [jax.ShapeDtypeStruct(each.dims, (each.dtype.element or each.dtype).numpy) for each in taken]

        def program(*values: jax.Array) -> list[jax.Array]:
            details = 1
            while True:
                try:
                    return self._run(Lowering(Target(kind, settings.numerics), details), values)
                except NeedsMoreDetails as more:
                    (details,) = more.args

        program.__name__ = self._graph.name
        with jax.default_device(hardware.jax_device(self._device)), jax_settings.for_tracing():
            traced = jax.jit(program, keep_unused=True).trace(*specs)
            lowered = traced.lower()
        module: Any = lowered.compiler_ir()
        passmanager.PassManager.parse("builtin.module(strip-debuginfo)", module.context).run(module.operation)
        return lowered, traced.jaxpr

    def _run(self, lowering: Lowering, values: tuple[jax.Array, ...]) -> list[jax.Array]:
        graph, given = self._graph, iter(values)
        arguments: list[Lowered] = []
        for position, each in enumerate(graph.inputs):
            value = jnp.asarray(self._fixed[position]) if position in self._fixed else next(given)
            arguments.append(Ref(value) if each.dtype.element else value)
        outputs = lowering.run(graph, arguments)
        written = {id(handle) for node in graph.nodes for handle in node.written_handles()}
        pairs = zip(graph.inputs, arguments, strict=True)
        return [*outputs, *(ref.value for each, ref in pairs if isinstance(ref, Ref) and id(each) in written)]
