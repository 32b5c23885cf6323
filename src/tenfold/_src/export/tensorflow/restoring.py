"""Restoring a graph of TensorFlow 1. Its saver's ops say what goes where, but none of them opens a file."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

from tenfold._src.checkpoint import slices
from tenfold._src.checkpoint.bundle_reader import CheckpointReader
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.tensor import EagerTensor, Tensor
from tenfold._src.export.tensorflow.routines import GraphRun, ModelGraph
from tenfold._src.export.tensorflow.traces import ImportedTrace
from tenfold._src.state.variable import Variable
from tenfold._src.tf_ops.importing.nodes import Node, Port, port_of
from tenfold._src.tf_ops.importing.planning import plan_of


@dataclasses.dataclass
class Saver:
    """A routine that does what the restore op `name` does. Its inputs are the results of its `RestoreV2` nodes."""

    graph: ModelGraph
    name: str
    filename_tensor: str

    def step(self, reader: CheckpointReader) -> ImportedTrace:
        """It holds the values, which have been read and checked."""
        whole = _reading_once(reader)
        values = [_slice_of(key, whole(key), spec) for key, spec in self._wanted().values()]
        return ImportedTrace([], [], None, values, self)

    def nodes(self) -> list[Node]:
        before, _, inner = self._parts()
        return [node for node in (*before, *inner) if node.op != "RestoreV2"]

    def __call__(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        library, (before, call, inner) = self.graph.library, self._parts()
        given: dict[Port, Any] = {port_of(self.filename_tensor): convert_to_tensor("")}
        if call is not None:
            arguments = plan_of(library, before, call.inputs, given).run(given)
            given = dict(zip(library.attributes_of(call)["f"].parameters, arguments, strict=True))
        given.update(zip(self._wanted(), inputs, strict=True))
        return plan_of(library, [node for node in inner if node.op != "RestoreV2"], (), given).run(given)

    def _parts(self) -> tuple[Sequence[Node], Node | None, Sequence[Node]]:
        """TensorFlow 2 restores in a function. For that: the nodes before its call, the call, and its own nodes."""
        nodes = GraphRun(self.graph, self.name, [self.filename_tensor], [], [self.name]).nodes()
        if nodes and nodes[-1].op.endswith("PartitionedCall"):
            return nodes[:-1], nodes[-1], self.graph.library.attributes_of(nodes[-1])["f"].needed_nodes
        return (), None, nodes

    def _wanted(self) -> dict[Port, tuple[str, str]]:
        """The key and the slice for each input."""
        by_name, wanted = {node.name: node for node in self._parts()[2]}, dict[Port, tuple[str, str]]()
        for node in by_name.values():
            if node.op == "RestoreV2":
                keys, specs = (self._texts(by_name[port[0]]) for port in node.inputs[1:])
                wanted |= {(node.name, index): each for index, each in enumerate(zip(keys, specs, strict=True))}
        return wanted

    def _texts(self, constant: Node) -> list[str]:
        if constant.op != "Const":
            raise ValueError(f"its saver takes names from the {constant}")
        return [each.decode() for each in self.graph.library.attributes_of(constant)["value"].array.ravel()]


def restore_by_names(variables: Sequence[tuple[Variable, Any]], reader: CheckpointReader) -> None:
    """For a graph without a saver, as in TensorFlow Hub's old modules. Each variable comes with its `VariableDef`."""
    whole = _reading_once(reader)
    for variable, saved in {id(pair[0]): pair for pair in variables}.values():
        part = saved.save_slice_info_def
        key = part.full_name or port_of(saved.variable_name)[0]
        extents = list(zip(part.var_offset, part.var_shape, strict=True))
        place = slices.subscript(extents, whole(key).dims) if extents else ()
        variable.assign(EagerTensor(whole(key).array[(*place, ...)], whole(key).dtype))


def _reading_once(reader: CheckpointReader) -> Callable[[str], Any]:
    return functools.cache(lambda key: EagerTensor(reader.read(key), reader.dtype_of(key)))


def _slice_of(key: str, whole: EagerTensor, spec: str) -> Tensor:
    shape, place = slices.described_by(spec) if spec else (whole.dims, ())
    if shape != whole.dims:
        raise ValueError(f"{key!r:.200} has another shape than its saver expects")
    return EagerTensor(whole.array[(*place, ...)], whole.dtype)
