"""A function with its weights inside, which is what ONNX and StableHLO files hold."""

from __future__ import annotations

import importlib.util
import os
from collections.abc import Mapping
from typing import Any

from tenfold._src.core import nest
from tenfold._src.core.op import Effect
from tenfold._src.core.specs import TensorSpec
from tenfold._src.core.tensor import Tensor
from tenfold._src.ir.graph import Graph
from tenfold._src.ops.resource import variables
from tenfold._src.runtime.passes import simplified
from tenfold._src.staging import compiler_ir
from tenfold._src.staging.concrete import ConcreteFunction
from tenfold._src.wire.paths import locate


class Frozen:
    """The inputs of `graph` are the function's own, and then one for each of `constants`."""

    def __init__(self, function: ConcreteFunction) -> None:
        self.graph = _without_writes(compiler_ir.graph_of_results(function))
        self.constants: list[Tensor] = [
            variables.read(each) if each.dtype.element else each for each in function.captured_inputs
        ]
        self.inputs = self.graph.inputs[: len(self.graph.inputs) - len(self.constants)]
        specs = [each for each in nest.flatten(function.structured_input_signature) if isinstance(each, TensorSpec)]
        if len(specs) != len(self.inputs):
            raise ValueError(f"`{function.name}` takes a sparse, ragged or other composite tensor, which has no form.")
        self.input_names = [spec.name or f"input_{position}" for position, spec in enumerate(specs)]
        results = function.structured_outputs
        is_named = isinstance(results, Mapping) and all(isinstance(each, Tensor) for each in results.values())
        numbered = [f"output_{position}" for position in range(len(self.graph.outputs))]
        self.output_names = list(map(str, nest.flatten({key: key for key in results}))) if is_named else numbered


def _without_writes(graph: Graph) -> Graph:
    """A write is dropped if no result depends on its variable, as when Keras advances a seed that it does not use."""
    writers = {id(handle): node for node in graph.nodes for handle in node.written_handles()}
    if writers.keys() - set(map(id, graph.inputs)):
        raise ValueError(f"`{graph.name}` makes variables of its own, and the file can hold no state.")
    culprits = [
        (position, next(each for each in writers[id(handle)].walk() if each.op.effect is Effect.WRITE))
        for position, handle in enumerate(graph.inputs)
        if id(handle) in writers
    ]
    for each in [graph, *(inner for node in graph.walk() for inner in node.subgraphs)]:
        each.nodes = [node for node in each.nodes if node.op.effect is not Effect.WRITE]
    graph = simplified(graph)
    used = {id(each) for node in graph.nodes for each in node.inputs}
    for position, writer in culprits:
        if id(graph.inputs[position]) in used:
            cause = f"`{graph.name}` changes a variable or draws random numbers, and the file can hold no state."
            advice = "Export a function that only computes, such as a call with `training=False`."
            raise ValueError("\n\n".join([cause, *([str(writer.source)] if writer.source else []), advice]))
    return graph


def stablehlo_of(frozen: Frozen, as_text: bool) -> bytes:
    """A portable artifact, or MLIR's text."""
    fixed = {position: each.array for position, each in enumerate(frozen.constants, len(frozen.inputs))}
    program = compiler_ir.standalone(frozen.graph, fixed=fixed)
    return program.stablehlo().encode() if as_text else program.stablehlo_serialized()


def write(path: str | os.PathLike[str], data: bytes) -> None:
    with locate(path).replacing() as file:
        file.write(data)


def onnx_of(frozen: Frozen, opset: int | None = None) -> Any:
    """The `onnx.ModelProto`."""
    if importlib.util.find_spec("onnx") is None:
        raise ImportError("Writing ONNX needs the package `onnx`. Install it with: pip install onnx")
    from tenfold._src.export.onnx.writing import model_of

    return model_of(frozen.graph, frozen.constants, frozen.input_names, frozen.output_names, opset)
