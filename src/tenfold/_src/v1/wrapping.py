"""Functions that run part of a named graph."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Sequence
from typing import Any

from tenfold._src.core import errors, nest
from tenfold._src.core.context import graph_scope
from tenfold._src.core.conversion import convert_like, convert_to_tensor
from tenfold._src.core.specs import TensorSpec, TypeSpec
from tenfold._src.core.tensor import Tensor
from tenfold._src.ir.symbolic import SymbolicTensor
from tenfold._src.staging.concrete import ConcreteFunction
from tenfold._src.staging.function import Function
from tenfold._src.staging.signature import Flattened
from tenfold._src.staging.stager import Request
from tenfold._src.state import creators
from tenfold._src.tf_ops.attributes import shape_proto
from tenfold._src.tf_ops.importing.graphs import ImportedGraph
from tenfold._src.v1.elements import NamedTensor, Part, include
from tenfold._src.v1.graph import NamedGraph
from tenfold._src.v1.operations import Operation
from tenfold._src.v1.placeholders import placeholder
from tenfold._src.v1.selection import Selection
from tenfold._src.wire import graph_protos

# A graph, with a function's inputs and its structured outputs in it.
View = tuple[NamedGraph, Sequence[Tensor], Any]


class WrappedFunction(ConcreteFunction):
    """It takes tensors by position or by their nodes' names. Its `graph` has named nodes, and can be pruned."""

    def __init__(
        self, name: str, run: Callable[..., Any], specs: Sequence[TensorSpec], view: Callable[[], View], any_shape: bool
    ) -> None:
        def call(*tensors: Tensor) -> Any:
            return run(*tensors)

        call.__name__ = name
        self._specs, self._view, self._takes_any_shape = specs, functools.cache(view), any_shape
        function = Function(call)
        super().__init__(function._stager, Request(function, None, tuple(specs), {}, Flattened(specs, {})))

    @property
    def graph(self) -> NamedGraph:
        return self._view()[0]

    @property
    def inputs(self) -> list[Tensor]:
        return list(self._view()[1])

    @property
    def structured_outputs(self) -> Any:
        return self._view()[2]

    @property
    def outputs(self) -> list[Tensor]:
        return [each for each in super().outputs if isinstance(each, Tensor)]

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        values, rest = (
            nest.flatten(args, expand_composites=True) if len(args) < len(self._specs) else list(args),
            dict(kwargs),
        )
        for spec in self._specs[len(values) :]:
            names = [each for each in (spec.name, re.sub(r"\W", "_", spec.name or "")) if each in rest]
            values += [rest.pop(name) for name in names[:1]]
        if rest or len(values) != len(self._specs):
            found = f"{len(args)} by position and {sorted(kwargs)} by name"
            raise TypeError(f"`{self.name}` takes the tensors {[each.name for each in self._specs]}, but got {found}.")
        tensors = [convert_like(value, spec.dtype) for value, spec in zip(values, self._specs, strict=True)]
        for tensor, spec in zip(tensors, self._specs, strict=True):
            if tensor.dtype != spec.dtype:
                message = f"The input `{spec.name}` must be {spec.dtype.name}, but is {tensor.dtype.name}."
                raise errors.also_as(errors.invalid(message), TypeError)
        # As in TensorFlow, the shape that an imported placeholder states does not bind.
        if self._takes_any_shape and not all(map(TensorSpec.is_compatible_with, self._specs, tensors)):
            return self._request.function(*tensors)
        return super().__call__(*tensors)

    def prune(self, feeds: Any, fetches: Any, name: str | None = None, input_signature: Any = None) -> WrappedFunction:
        """A function from `feeds` to `fetches`, which are nests of the graph's tensors or of their names.

        It runs only what they need. An operation may be fetched too, and gives `None`. `input_signature` is ignored.
        """
        return pruned(self.graph, feeds, fetches, name or "pruned")


def pruned(graph: NamedGraph, feeds: Any, fetches: Any, name: str, all_effects: bool = False) -> WrappedFunction:
    inputs = list(map(graph.as_graph_element, nest.flatten(feeds, expand_composites=True)))
    if operations := [each for each in inputs if isinstance(each, Operation)]:
        raise ValueError(f'Only tensors can be fed, but got {operations[0]!r}. Write "{operations[0].name}:0".')
    elements = [x if x is None else graph.as_graph_element(x) for x in nest.flatten(fetches, expand_composites=True)]
    outputs = [each for each in elements if isinstance(each, Tensor)]
    selection = Selection(graph, inputs, outputs, [x for x in elements if isinstance(x, Operation)], all_effects)

    def packed(tensors: Sequence[Any]) -> Any:
        found = iter(tensors)
        flat = [next(found) if isinstance(each, Tensor) else None for each in elements]
        return nest.pack_sequence_as(fetches, flat, expand_composites=True)

    def view() -> View:
        if (
            all_effects
            or selection.has_own_nodes
            or not _is_imported(graph)
            or not all(isinstance(x, NamedTensor) for x in inputs + outputs)
        ):
            return graph, inputs, packed(outputs)
        smaller, names = _only_selected(graph, selection, inputs)
        find = lambda tensor: smaller.get_tensor_by_name(names.get(tensor.name, tensor.name))  # noqa: E731
        return smaller, list(map(find, inputs)), packed(list(map(find, outputs)))

    specs = [TensorSpec(each.dims, each.dtype, each.name.rpartition(":")[0]) for each in inputs]
    return WrappedFunction(name, lambda *xs: packed(selection(xs)), specs, view, not selection.has_own_nodes)


def _is_imported(graph: NamedGraph) -> bool:
    parts = [each for each in graph.steps if isinstance(each, Part)]
    return not graph.nodes and all(isinstance(each, NamedTensor) for part in parts for each in part.mapped.values())


def _only_selected(graph: NamedGraph, selection: Selection, feeds: Sequence[Any]) -> tuple[NamedGraph, dict[str, str]]:
    """A graph of the nodes that run, in which the feeds are placeholders. Also the new name of each feed."""
    whole = graph.as_graph_def()
    kept = {part.operations[node.name].name for part, nodes in selection.imported_nodes.items() for node in nodes}
    graph_def, names = graph_protos.GraphDef(library=whole.library, versions=whole.versions), {}
    for feed in feeds:
        is_free = feed.op.name not in kept and not feed.value_index
        name = feed.op.name if is_free else graph.unique_name(f"{feed.op.name}_{feed.value_index}", False)
        described = {"dtype": {"type": feed.dtype.as_datatype_enum}, "shape": {"shape": shape_proto(feed.dims)}}
        graph_def.node.add(name=name, op="Placeholder", attr=described)
        names[feed.name] = f"{name}:0"
    for node in whole.node:
        if node.name in kept:
            inputs = [x for x in node.input if not x.startswith("^") or x[1:] in kept]
            node.input[:] = [names.get(x if ":" in x else f"{x}:0", x).removesuffix(":0") for x in inputs]
            node.attr.pop("_class", None)
            graph_def.node.append(node)
    imported, smaller = ImportedGraph(graph_def), NamedGraph()
    for part in list(selection.imported_nodes)[-1:]:
        imported.library.resources = part.imported.library.resources
    include(smaller, imported, "", {})
    return smaller, names


def wrap_function(fn: Callable[..., Any], signature: Sequence[Any], name: str | None = None) -> WrappedFunction:
    graph = NamedGraph()
    graph.name, graph.building_function = name or "wrapped_function", True

    def stand_in(leaf: Any) -> Any:
        if not isinstance(leaf, TensorSpec):
            return leaf
        return placeholder(leaf.dtype, leaf.shape._dims, leaf.name)

    def lifted(make: Callable[..., Any], **request: Any) -> Any:
        """A variable outlives the call, and has its value from the start."""
        value = request["initial_value"]
        with graph_scope(None):
            if isinstance(value, SymbolicTensor):
                (value,) = Selection(graph, [], [value], [])([])
            return make(**{**request, "initial_value": value})

    with graph.as_default(), creators.variable_creator_scope(lifted):
        arguments = [
            nest.map_structure(stand_in, each, expand_composites=True) if _has_specs(each) else each
            for each in signature
        ]
        feeds = [x for x in nest.flatten(arguments, expand_composites=True) if getattr(x, "graph", None) is graph]
        result = nest.map_structure(functools.partial(_as_element, graph), fn(*arguments), expand_composites=True)
    return pruned(graph, feeds, result, graph.name, all_effects=True)


def _has_specs(argument: Any) -> bool:
    return any(isinstance(each, TypeSpec) for each in nest.flatten(argument))


def _as_element(graph: NamedGraph, leaf: Any) -> Any:
    return leaf if leaf is None or isinstance(leaf, Operation) else graph.local(convert_to_tensor(leaf))
