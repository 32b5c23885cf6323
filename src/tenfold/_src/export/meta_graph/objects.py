"""The object tree, from which TensorFlow's `tf.saved_model.load` makes its objects."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tenfold._src.core import dtypes, nest
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.specs import TensorSpec
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.export.meta_graph import structures
from tenfold._src.export.meta_graph.functions import BY_KEYWORD, Concrete, Served
from tenfold._src.export.meta_graph.state import Held, HeldAsset, HeldResource, HeldTable, HeldVariable
from tenfold._src.export.meta_graph.structures import Fields, Structure
from tenfold._src.tf_ops.attributes import shape_proto
from tenfold._src.tf_ops.exporting.translating import function_of
from tenfold._src.tf_ops.exporting.writing import GraphDefWriter, outer_shape
from tenfold._src.wire import model_protos


def user_object(identifier: str) -> Fields:
    return {"user_object": {"identifier": identifier, "version": {"producer": 1, "min_consumer": 1}}}


class ObjectTree:
    """Fills a `SavedObjectGraph`. Its first `count` nodes are there from the start, to be described in any order."""

    def __init__(self, proto: Any, writer: GraphDefWriter, count: int) -> None:
        self._proto, self._writer, self.count = proto, writer, count
        self.positions: dict[Held, int] = {}
        self._replaced: dict[int, int] = {}
        self._concretes: dict[str, Concrete] = {}
        for _ in range(count):
            proto.nodes.add()

    def add(self, fields: Fields) -> int:
        self._proto.nodes.add(**fields)
        return len(self._proto.nodes) - 1

    def describe(self, position: int, fields: Fields) -> None:
        self._proto.nodes[position].MergeFrom(model_protos.SavedObject(**fields))

    def link(self, parent: int, children: Mapping[str, int]) -> None:
        self.describe(parent, {"children": [{"node_id": node, "local_name": name} for name, node in children.items()]})

    def children_of(self, position: int) -> dict[str, int]:
        return {each.local_name: each.node_id for each in self._proto.nodes[position].children}

    def replace(self, position: int, other: int) -> None:
        """Have every parent of one node lead to another, where TensorFlow has one object for both."""
        self.describe(position, user_object("_generic_user_object"))
        self._replaced[position] = other

    def functions_of(self, position: int) -> list[str]:
        node = self._proto.nodes[position]
        return [*node.function.concrete_functions, *filter(None, [node.bare_concrete_function.concrete_function_name])]

    def function(self, concretes: Sequence[Concrete], spec: Fields) -> Fields:
        return {"function": {"concrete_functions": list(map(self.name_of, concretes)), "function_spec": spec}}

    def bare_function(self, concrete: Concrete, spec: Fields, positional: int) -> Fields:
        fields = {
            "argument_keywords": concrete.names,
            "allowed_positional_arguments": positional,
            "function_spec": spec,
        }
        return {"bare_concrete_function": {"concrete_function_name": self.name_of(concrete), **fields}}

    def signatures(self, served: Mapping[str, Served]) -> dict[str, int]:
        """The children of a map of signatures. One that has a single input may be given it by position."""
        spec = structures.function_spec(BY_KEYWORD)
        return {
            key: self.add(self.bare_function(each.concrete, spec, int(len(each.concrete.names) == 1)))
            for key, each in served.items()
        }

    def name_of(self, concrete: Concrete) -> str:
        name = self._writer.function(concrete.graph, concrete.names)
        self._concretes[name] = concrete
        return name

    def finish(self, held: Sequence[Held]) -> None:
        """Describe `held`, which has all that the functions capture, and then the functions."""
        for child in (child for node in self._proto.nodes for child in node.children):
            child.node_id = self._replaced.get(child.node_id, child.node_id)
        for each in held:
            if each not in self.positions:
                self.positions[each] = self.add({})
            self._describe_held(each, self.positions[each])
        for name, concrete in self._concretes.items():
            self._describe_function(
                name, concrete.arguments, concrete.result, [self.positions[x] for x in concrete.captures]
            )
        for note, name, forward, captured in self._writer.gradients:
            assert note.graph is not None
            upstreams = tuple(map(_spec_of, note.graph.inputs[: len(note.present)]))
            given = iter(note.graph.outputs)
            result = tuple(_spec_of(next(given)) if is_present else None for is_present in note.present)
            tensors = [self.add({"captured_tensor": {"name": each, "concrete_function": forward}}) for each in captured]
            self._describe_function(name, Structure.of((upstreams, {})).fields, Structure.of(result).fields, tensors)

    def _describe_function(self, name: str, arguments: Fields, result: Fields, captures: Sequence[int]) -> None:
        described = model_protos.SavedConcreteFunction(
            bound_inputs=captures, canonicalized_input_signature=arguments, output_signature=result
        )
        self._proto.concrete_functions[name].CopyFrom(described)

    def _describe_held(self, held: Held, position: int) -> None:
        if isinstance(held, HeldAsset):
            self.describe(position, {"asset": {"asset_file_def_index": held.position}})
        elif isinstance(held, HeldVariable):
            self.describe(position, {"variable": _variable(held)})
        else:
            assert isinstance(held, HeldResource)
            self._describe_resource(held, position)

    def _describe_resource(self, held: HeldResource, position: int) -> None:
        self.describe(position, {"resource": {}})
        methods = {
            "_create_resource": self._method("create", lambda: held.create(f"resource_{position}"), [], []),
            "_initialize": self._method("initialise", held.fill, [], [held]),
            "_destroy_resource": self._method("destroy", lambda handle: None, [], [held]),
        }
        self.link(position, methods)
        if isinstance(held, HeldTable) and held.key:
            self.describe(position, {"saveable_objects": {"table": self._checkpoint_methods(held)}})

    def _checkpoint_methods(self, held: HeldTable) -> Fields:
        table = held.table

        def save(prefix: Tensor, handle: Tensor) -> list[Fields]:
            pairs = zip(("-keys", "-values"), table.export(handle), strict=True)
            return [{"name": prefix + end, "slice_spec": convert_to_tensor(""), "tensor": each} for end, each in pairs]

        def restore(keys: Tensor, values: Tensor, handle: Tensor) -> None:
            table.restore(handle, keys, values)

        stored = [TensorSpec(None, table.key_dtype), TensorSpec(None, table.value_dtype)]
        return {
            "save_function": self._method("save", save, [TensorSpec([], dtypes.string)], [held]),
            "restore_function": self._method("restore", restore, stored, [held]),
        }

    def _method(self, name: str, function: Callable[..., Any], specs: list[TensorSpec], captures: list[Held]) -> int:
        """A node for `function`, which takes tensors that fit `specs` and then the captures."""
        outline = []

        def flat(*tensors: Tensor) -> list[Tensor]:
            # TensorFlow takes the result for the op that must be run, so there must be one.
            result = convert_to_tensor(0) if (found := function(*tensors)) is None else found
            outline.append(nest.map_structure(_spec_of, result))
            return nest.flatten(result)

        operands = [*(Operand(each.dtype, each.shape._dims) for each in specs), *(each.operand for each in captures)]
        graph = function_of(name, flat, operands)
        names = [f"argument_{position}" for position in range(len(specs))]
        arguments, result = Structure.of((tuple(specs), {})), Structure.of(*outline)
        signature = inspect.Signature([inspect.Parameter(each, inspect.Parameter.POSITIONAL_ONLY) for each in names])
        concrete = Concrete(graph, captures, arguments.fields, result.fields, names)
        spec = structures.function_spec(signature)
        # TensorFlow saves a loaded model again only if each is of the kind that its own would be.
        return self.add(self.bare_function(concrete, spec, len(names)) if specs else self.function([concrete], spec))


def _spec_of(tensor: Tensor) -> TensorSpec:
    return TensorSpec(outer_shape(tensor), dtypes.as_dtype(tensor.dtype.as_datatype_enum))


def _variable(held: HeldVariable) -> Fields:
    entry = held.entry
    return {
        "dtype": dtypes.as_dtype(entry["dtype"]).as_datatype_enum,
        "shape": shape_proto(held.operand.shape),
        "trainable": entry["trainable"],
        "synchronization": f"VARIABLE_SYNCHRONIZATION_{entry['synchronization']}",
        "aggregation": f"VARIABLE_AGGREGATION_{entry['aggregation']}",
        "name": entry["name"],
    }
