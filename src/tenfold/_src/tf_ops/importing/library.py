"""The functions of a `FunctionDefLibrary`, as functions of tenfold's tensors."""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from tenfold._src.core import errors
from tenfold._src.core.dtypes import DType
from tenfold._src.tf_ops import attributes as attribute_values, signatures
from tenfold._src.tf_ops.importing import resources
from tenfold._src.tf_ops.importing.decoding import Decoder
from tenfold._src.tf_ops.importing.gradients import Gradients
from tenfold._src.tf_ops.importing.nodes import MAX_DEPTH, Node, Port, damaged, needed, nodes_by_name
from tenfold._src.tf_ops.importing.planning import ROUTING_OPS, plan_of
from tenfold._src.tf_ops.importing.running import as_tensor, dereferenced
from tenfold._src.tf_ops.importing.steps import Plan
from tenfold._src.tf_ops.signatures import Argument, Signature
from tenfold._src.tf_ops.table import entries

# How many nodes there may be once all calls are put in line.
MAX_NODES = 1_000_000
_WITHOUT_ENTRIES = resources.VARIABLE_OPS | ROUTING_OPS
# Stateful ops that change nothing, and so need not run for their own sake.
_ONLY_LOOK = frozenset({"ReadVariableOp", "ResourceGather", "VarHandleOp", "VarIsInitializedOp", "VariableShape"})


class Survey(NamedTuple):
    """What running some nodes would take, with all the functions that they call."""

    missing: frozenset[str]
    size: int
    depth: int


def missing_ops_error(ops: Collection[str], what: str) -> errors.OpError:
    message = f"{what} needs ops that tenfold does not have: {', '.join(sorted(ops))}."
    return errors.also_as(errors.NotFoundError(None, None, message), errors.UnimplementedError)


class Library:
    """Nothing of a function is read until it is asked for, so one that is damaged does not spoil the others."""

    def __init__(self, library: Any) -> None:
        self.proto = library
        self.definitions = {each.signature.name: each for each in library.function}
        self.resources = resources.Resources()
        self.attributes_of = Decoder(self.function).attributes_of
        self.gradients = Gradients(self)
        self._functions: dict[str, Function] = {}
        self._surveys: dict[str, Survey] = {}

    def __contains__(self, name: str) -> bool:
        return name in self.definitions

    def function(self, name: str) -> Function:
        if name not in self._functions:
            if name not in self.definitions:
                raise damaged(f"The graph calls the function `{name}`, which is not in its library.")
            self._functions[name] = Function(self, self.definitions[name])
        return self._functions[name]

    def call(self, name: str, inputs: Sequence[Any]) -> list[Any]:
        """The outputs of a function. Its inputs include those that it captured."""
        if missing := self.missing_ops(name):
            raise missing_ops_error(missing, f"The function `{name}`")
        return [as_tensor(each) for each in self.function(name)(*inputs)]

    def missing_ops(self, name: str) -> set[str]:
        """The ops without an entry among the nodes that a call must run."""
        return set(self._survey_function(name, ()).missing)

    def signature_of(self, op: str) -> Signature:
        return self.function(op).signature if op in self.definitions else signatures.signature_of(op)

    def is_known(self, op: str) -> bool:
        return op in self.definitions or signatures.is_listed(op)

    def survey(self, nodes: Iterable[Node], callers: tuple[str, ...] = ()) -> Survey:
        """Raises if the nodes are past a limit."""
        missing: set[str] = set()
        size = depth = 0
        for node in nodes:
            called = [node.op] if node.op in self.definitions else []
            if not called and node.op not in entries() and node.op not in _WITHOUT_ENTRIES:
                missing.add(node.op)
            if not called and (not signatures.is_listed(node.op) or _takes_functions(node.op)):
                called = list(node.functions())
            inner = [self._survey_function(name, callers) for name in called]
            missing.update(*(each.missing for each in inner))
            # Gradients are traced too, but the ops that they lack matter only to those who ask for them.
            gradients = [self.gradients.function_of(node), *map(self.gradients.by_function.get, called)]
            inner += [self._survey_function(name, callers) for name in gradients if name]
            # A loop's body is traced again until its shapes are stable.
            size += (1 + sum(each.size for each in inner)) << (node.loop_depth + node.op.endswith(("While", "For")))
            depth = max([depth, *(each.depth + 1 for each in inner)])
            if size > MAX_NODES:
                raise damaged(f"With its calls put in line, the graph has over {MAX_NODES} nodes, at the {node}.")
            if depth > MAX_DEPTH:
                raise damaged(f"Functions are nested over {MAX_DEPTH} deep, at the {node}.")
        return Survey(frozenset(missing), size, depth)

    def _survey_function(self, name: str, callers: tuple[str, ...]) -> Survey:
        if name not in self._surveys:
            if name in callers:
                raise damaged(f"The function `{name}` calls itself. A graph cannot be recursive.")
            if len(callers) > MAX_DEPTH:
                raise damaged(f"Functions are nested over {MAX_DEPTH} deep, at `{name}`.")
            self._surveys[name] = self.survey(self.function(name).needed_nodes, (*callers, name))
        return self._surveys[name]


@functools.cache
def _takes_functions(op: str) -> bool:
    return not {"func", "list(func)"}.isdisjoint(signatures.signature_of(op).attributes.values())


class Function:
    """What an entry gets for an attribute that names a function. It takes tensors by position, and gives a list."""

    def __init__(self, library: Library, definition: Any) -> None:
        self.library, self.definition = library, definition
        self.name: str = definition.signature.name
        self.parameters: list[Port] = [(each.name, 0) for each in definition.signature.input_arg]

    def __repr__(self) -> str:
        return f"<function {self.name} of an imported graph>"

    def __call__(self, *inputs: Any) -> list[Any]:
        if len(inputs) != len(self.parameters):
            raise damaged(f"The function `{self.name}` takes {len(self.parameters)} inputs, but got {len(inputs)}.")
        results = [dereferenced(x) for x in self._plan.run(dict(zip(self.parameters, inputs, strict=True)), self.name)]
        gradients = self.library.gradients
        return gradients.attached_to_call(self.name, inputs, results) if self.name in gradients.by_function else results

    @functools.cached_property
    def signature(self) -> Signature:
        def arguments(protos: Any) -> tuple[Argument, ...]:
            return tuple(Argument(each.name, self._dtype_of(each), None, False, False) for each in protos)

        own = self.definition.signature
        return Signature(arguments(own.input_arg), arguments(own.output_arg), {}, {}, own.is_stateful)

    def _dtype_of(self, argument: Any) -> DType:
        try:
            return attribute_values.read_dtype(argument.type)
        except TypeError:
            raise damaged(f"`{argument.name}` of the function `{self.name}` has no dtype that tenfold knows.") from None

    @functools.cached_property
    def nodes(self) -> dict[str, Node]:
        nodes = nodes_by_name(self.definition.node_def, self.name)
        for node in nodes.values():
            node.inputs = [port for each in node.written_inputs for port in self._ports(each, nodes)]
            kept = self.library.gradients.kept_by(node)
            if kept and all(port[0] in nodes or port in self.parameters for port in kept):
                node.inputs, node.kept_for_gradient = node.inputs + kept, len(kept)
        return nodes

    @property
    def needed_nodes(self) -> list[Node]:
        """Those that a call runs, in order."""
        return self._parts[0]

    @property
    def _plan(self) -> Plan:
        return self._parts[1]

    @functools.cached_property
    def _parts(self) -> tuple[list[Node], Plan]:
        nodes, returned = self.nodes, dict(self.definition.ret)
        names = [each.name for each in self.definition.signature.output_arg]
        outputs = [port for name in names if name in returned for port in self._ports(returned[name], nodes)]
        if len(outputs) != len(names):
            raise damaged(f"The function `{self.name}` does not return one tensor for each of its outputs.")
        given = set(self.parameters)
        roots = [port[0] for port in outputs if port not in given] + list(self.definition.control_ret.values())
        if unknown := [name for name in roots if name not in nodes]:
            raise damaged(f"The function `{self.name}` returns `{unknown[0]}`, but has no such node.")
        roots += [name for name, node in nodes.items() if self._has_effect(node)]
        found = needed(nodes, roots, given)
        return found, plan_of(self.library, found, outputs, given)

    @functools.cached_property
    def passed_on(self) -> frozenset[int]:
        """The positions at which it gives back its input. A loop with this body need not carry those."""
        pairs = enumerate(zip(self.parameters, self._plan.outputs, strict=False))
        return frozenset(position for position, (given, port) in pairs if self._origin(port) == given)

    def _origin(self, port: Port) -> Port:
        while (node := self.nodes.get(port[0])) is not None and port[1] < len(node.inputs):
            is_loop = node.op in ("While", "StatelessWhile")
            if node.op != "Identity" and not (
                is_loop and port[1] in self.library.attributes_of(node)["body"].passed_on
            ):
                break
            port = node.inputs[port[1]]
        return port

    def _has_effect(self, node: Node) -> bool:
        if node.op in _ONLY_LOOK or not self.library.is_known(node.op):
            return False
        return self.library.signature_of(node.op).is_stateful

    def _ports(self, written: str, nodes: dict[str, Node]) -> list[Port]:
        """A function writes a tensor as "node:output:1", all of one output as "node:output", or a parameter's name."""
        name, output, index = [*written.split(":", 2), "", ""][:3]
        if not output or name not in nodes:
            return [(name, 0)]
        node = nodes[name]
        if not self.library.is_known(node.op):
            return [(name, 0)]
        signature, start = self.library.signature_of(node.op), 0
        for argument in signature.outputs:
            if index == "0" and argument.name == output:
                return [(name, start)]
            count = len(signature.dtypes_of(argument, self.library.attributes_of(node))) if argument.is_list else 1
            if argument.name == output and not index:
                return [(name, start + place) for place in range(count)]
            if argument.name == output and index.isdecimal() and len(index) < 10 and int(index) < count:
                return [(name, start + int(index))]
            start += count
        raise damaged(f"The {node} has no output `{written}`.")
