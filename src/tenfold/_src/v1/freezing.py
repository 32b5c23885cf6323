"""A staged function as a `GraphDef`, with its variables as inputs or as constants."""

from __future__ import annotations

import re
import warnings
from collections.abc import Collection, Sequence
from typing import Any

from tenfold._src.autodiff.custom_gradient import CustomGradient, TracedBackward
from tenfold._src.core import dtypes, nest
from tenfold._src.core.specs import TensorSpec, TypeSpec
from tenfold._src.core.tensor import EagerTensor, Tensor
from tenfold._src.ir import graph_defs
from tenfold._src.ir.editing import copy_graph
from tenfold._src.ir.graph import Graph
from tenfold._src.ops.array.identity import Identity
from tenfold._src.ops.control.replay import replay
from tenfold._src.ops.random import forking
from tenfold._src.ops.resource import variables
from tenfold._src.staging.concrete import ConcreteFunction
from tenfold._src.staging.function import Function
from tenfold._src.tf_ops.exporting.fresh_draws import use_fresh_draws
from tenfold._src.tf_ops.exporting.table import NoForm
from tenfold._src.tf_ops.exporting.translating import TranslatedGraph, translate
from tenfold._src.tf_ops.exporting.writing import GraphDefWriter, used_inputs
from tenfold._src.tf_ops.importing.graphs import ImportedGraph
from tenfold._src.tf_ops.importing.nodes import port_of
from tenfold._src.v1.elements import include
from tenfold._src.v1.graph import NamedGraph
from tenfold._src.v1.wrapping import View, WrappedFunction


def _written(
    graph: Graph, names: Sequence[str], captured: Sequence[Tensor], outputs: Sequence[int]
) -> tuple[Any, list[str], dict[str, Tensor], list[str]]:
    """The `GraphDef`, with the names of the inputs, of the placeholders for handles, and of the `outputs`."""
    translated, source = TranslatedGraph(graph.name), copy_graph(graph)
    use_fresh_draws(source)
    with translated.active():
        inputs = [translated.placeholder(each.dtype, each.dims) for each in source.parameters[: len(names)]]
        handles = {
            id(each): (translated.placeholder(each.dtype if each.dtype.element else dtypes.resource, each.dims), each)
            for each in captured
            if not each.dtype.is_numpy_compatible
        }
        results = translate(source, [*inputs, *(handles[id(x)][0] if id(x) in handles else x for x in captured)])
        translated.set_outputs([results[position] for position in outputs])
    used = used_inputs(translated)
    kept = [pair for pair in handles.values() if id(pair[0]) in used]
    translated.inputs = [*inputs, *(placeholder for placeholder, _ in kept)]
    writer = GraphDefWriter()
    nodes = writer.nodes(translated, [*names, *["resource"] * len(kept)])
    mapped = {nodes.name_of(placeholder): handle for placeholder, handle in kept}
    return writer.graph_def, list(map(nodes.name_of, inputs)), mapped, nodes.outputs


def _no_form(name: str, error: NoForm) -> str:
    cause = f"the op {error.op} {error}".rstrip() if error.op else str(error)
    return f"TensorFlow cannot run `{name}`. It has no form for {cause}." + (
        f"\n\n{error.source}" if error.source else ""
    )


def graph_def_of(graph: Graph) -> Any:
    """What it captures is a constant, or else a placeholder for a handle."""
    names, captured, outputs = graph.interface or (["input"] * len(graph.parameters), [], graph.outputs)
    places = {id(each): position for position, each in enumerate(graph.outputs)}
    try:
        return _written(
            graph, _numbered(names), captured, [places[id(each)] for each in outputs if id(each) in places]
        )[0]
    except NoForm as error:
        advice = "This `GraphDef` has tenfold's own ops, and can only be drawn."
        warnings.warn(f"{_no_form(graph.name, error)}\n\n{advice}", stacklevel=4)
        return graph_defs.as_graph_def(graph)


def frozen(func: Any) -> WrappedFunction:
    if not isinstance(func, ConcreteFunction):
        raise TypeError(f"Only a concrete function can be frozen, but got {func!r}. Call `get_concrete_function`.")
    signature = func.structured_input_signature
    leaves = nest.flatten(signature)
    specs = nest.flatten([each for each in leaves if isinstance(each, TypeSpec)], expand_composites=True)

    def flat(*tensors: Tensor) -> list[Tensor]:
        given = iter(nest.pack_sequence_as([x for x in leaves if isinstance(x, TypeSpec)], tensors, True))
        args, kwargs = nest.pack_sequence_as(signature, [next(given) if isinstance(x, TypeSpec) else x for x in leaves])
        return [
            each for each in nest.flatten(func(*args, **kwargs), expand_composites=True) if isinstance(each, Tensor)
        ]

    traced = Function(flat).get_concrete_function(*specs)
    graph, captured = copy_graph(traced.graph), traced.captured_inputs
    is_frozen = [bool(each.dtype.element) and not forking.describe_state(each.array) for each in captured]
    _read_no_variables(graph, [len(specs) + at for at, is_value in enumerate(is_frozen) if is_value])
    captured = [
        EagerTensor(each.array.read(), each.dtype.element) if is_value else each  # type: ignore[arg-type]
        for each, is_value in zip(captured, is_frozen, strict=True)
    ]
    count, names = len(traced.outputs), _numbered([each.name or "args" for each in specs])

    def view() -> View:
        try:
            graph_def, inputs, mapped, outputs = _written(graph, names, captured, range(count))
        except NoForm as error:
            raise NotImplementedError(_no_form(func.name, error)) from None
        named = NamedGraph()
        named.kept["graph_def"] = graph_def
        include(named, ImportedGraph(graph_def), "", {port_of(name): each for name, each in mapped.items()})
        return named, list(map(named.get_tensor_by_name, inputs)), list(map(named.get_tensor_by_name, outputs))

    specs = [TensorSpec(each.shape, each.dtype, name) for each, name in zip(specs, names, strict=True)]
    return WrappedFunction(func.name, lambda *xs: replay(graph, [*xs, *captured])[:count], specs, view, False)


def _numbered(names: Sequence[str]) -> list[str]:
    found: list[str] = []
    for name in names:
        stem = re.split(r"[:[]", name)[0]
        found.append(next(x for n in range(len(found) + 1) if (x := f"{stem}_{n}" if n else stem) not in found))
    return found


def _read_no_variables(graph: Graph, positions: Collection[int]) -> None:
    """Change `graph` to take values in place of the handles that are these of its parameters."""
    handles = {id(graph.parameters[position]) for position in positions}
    for node in graph.nodes:
        if not (places := [at for at, each in enumerate(node.inputs) if id(each) in handles]):
            continue
        if node.op is variables.ReadVariable:
            node.op = Identity
        elif node.op is CustomGradient:
            if places[-1] >= node.attrs["count"] + node.attrs["arity"]:
                error = LookupError("A custom gradient that reads variables cannot be frozen.")
                node.attrs = {**node.attrs, "backward": TracedBackward.failing(error)}
        elif node.subgraphs:
            for inner in node.subgraphs:
                _read_no_variables(inner, [at - len(node.inputs) for at in places])
        else:
            where = f"\n\n{node.source}" if node.source else ""
            raise ValueError(
                f"A function that changes a variable cannot be frozen, but this has {node.op.name}.{where}"
            )
