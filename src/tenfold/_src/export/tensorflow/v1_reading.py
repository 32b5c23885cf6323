"""The models of TensorFlow 1: one graph, with named tensors for the inputs and outputs of its signatures."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any

from tenfold._src.core import dtypes, nest
from tenfold._src.core.specs import TensorSpec
from tenfold._src.export.native.bodies import Body
from tenfold._src.export.native.options import LoadOptions
from tenfold._src.export.native.signatures import SignatureMap
from tenfold._src.export.tensorflow import structures
from tenfold._src.export.tensorflow.files import Folder
from tenfold._src.export.tensorflow.restoring import Saver, restore_by_names
from tenfold._src.export.tensorflow.routines import GraphRun, ModelGraph
from tenfold._src.export.tensorflow.screening import Screening
from tenfold._src.export.tensorflow.signatures import ImportedSignature
from tenfold._src.export.tensorflow.traces import ImportedTrace, Resource
from tenfold._src.export.tensorflow.v1_model import SessionModel
from tenfold._src.ops.sparse.sparse_tensor import SparseTensorSpec
from tenfold._src.state.asset import Asset
from tenfold._src.state.variable import Variable
from tenfold._src.tf_ops.attributes import read_dtype, read_shape
from tenfold._src.tf_ops.importing.nodes import port_of
from tenfold._src.tf_ops.importing.resources import VARIABLE_OPS
from tenfold._src.wire.model_protos import VariableDef

_OF_VARIABLES = ("variables", "trainable_variables", "local_variables", "model_variables", "global_step")
MAX_FED_ASSETS = 200_000
# These keys of signatures name an op, and no function.
_INIT_KEY, _TRAIN_KEY = "__saved_model_init_op", "__saved_model_train_op"


class SessionReader:
    """`assets` has the path for each tensor that stands for one."""

    def __init__(self, folder: Folder, meta_graph: Any, assets: Mapping[str, str], options: LoadOptions) -> None:
        self._folder, self._meta_graph, self._options = folder, meta_graph, options
        self._graph = ModelGraph(meta_graph.graph_def)
        if len(assets) * len(meta_graph.signature_def) > MAX_FED_ASSETS:
            raise ValueError(f"its assets times its signatures are over {MAX_FED_ASSETS}")
        self._assets = {name: Asset(path) for name, path in assets.items()}
        self._restoring, self._initializing = self._setups = Resource(()), Resource(list(assets.values()))

    def root(self) -> SessionModel:
        saver_def, variables = self._meta_graph.saver_def, self._variables()
        saver = Saver(self._graph, saver_def.restore_op_name, saver_def.filename_tensor_name)
        root = SessionModel(saver, self._setups, self._collections())
        self._set_up(saver, variables)
        saved = self._meta_graph.signature_def
        signatures = {key: self._signature(key, saved[key]) for key in sorted(saved.keys() - {_INIT_KEY, _TRAIN_KEY})}
        vars(root).update(
            variables=variables,
            trainable_variables=[each for each in variables if each.trainable],
            asset_paths=list(self._assets.values()),
            signatures=SignatureMap(signatures),
        )
        return root

    def _set_up(self, saver: Saver, variables: list[Variable]) -> None:
        restores = not self._options.experimental_skip_checkpoint
        if restores and saver.name:
            self._restoring.pending = [saver.step(self._folder.checkpoint())]
        elif restores and (saved := self._variable_defs("variables")):
            restore_by_names([(self._variable(each.variable_name), each) for each in saved], self._folder.checkpoint())
        initializer = self._trace("its initializer", [], [], None, self._initializers())
        self._initializing.pending = [dataclasses.replace(initializer, setups=[self._restoring])]
        screening = Screening()
        for each in self._setups:
            screening.set_up(each)
        if waiting := [each for each in self._setups if not each.is_ready and not each.missing_ops]:
            for variable in variables:
                variable._storage.on_first_use = waiting[-1].set_up

    def _collection(self, name: str) -> Any:
        collections = self._meta_graph.collection_def
        kind = name in collections and collections[name].WhichOneof("kind")
        return getattr(collections[name], kind).value if kind else []

    def _collections(self) -> dict[str, list[Any]]:
        """Those that hold variables, tensors or operations."""
        saved = self._meta_graph.collection_def
        found = {key: list(saved[key].node_list.value) for key in sorted(saved) if saved[key].HasField("node_list")}
        for key in _OF_VARIABLES:
            if key in saved:
                found[key] = [self._variable(each.variable_name) for each in self._variable_defs(key)]
        return found

    def _variable_defs(self, *collections: str) -> list[Any]:
        """The oldest models have only the variables' names."""
        saved = [each for name in collections for each in self._collection(name)]
        return [VariableDef(variable_name=x) if isinstance(x, str) else VariableDef.FromString(x) for x in saved]

    def _variables(self) -> list[Variable]:
        """Those of the graph's collections or, if it has none, all."""
        for saved in self._variable_defs("trainable_variables"):
            self._variable(saved.variable_name)._storage.trainable = True
        listed = [each.variable_name for each in self._variable_defs("variables", "local_variables")]
        names = listed or [name for name, node in self._graph.nodes.items() if node.op in VARIABLE_OPS]
        return list({id(each): each for each in map(self._variable, names)}.values())

    def _variable(self, name: str) -> Variable:
        node = self._graph.nodes[port_of(name)[0]]
        # Any other node would be run, with all that it needs.
        if node.op not in VARIABLE_OPS or node.inputs:
            raise ValueError(f"the {node} is no variable")
        variable: Variable = self._graph.resource_of(node.name)
        return variable

    def _initializers(self) -> list[str]:
        """The nodes that a session runs once it has restored the variables."""
        if _INIT_KEY in self._meta_graph.signature_def:
            return [each.name for each in self._meta_graph.signature_def[_INIT_KEY].outputs.values()]
        named = self._collection("saved_model_main_op") or self._collection("legacy_init_op")
        local = [each.initializer_name for each in self._variable_defs("local_variables")]
        return list(named) or [*local, *self._collection("table_initializer")]

    def _trace(self, name: str, feeds: list[str], fetches: list[str], result: Any, targets: Any = ()) -> ImportedTrace:
        """Assets are always fed, since the graph has the paths that they had when it was built."""
        fed = set(map(port_of, feeds))
        assets = {tensor: asset for tensor, asset in self._assets.items() if port_of(tensor) not in fed}
        routine = GraphRun(self._graph, name, [*feeds, *assets], fetches, targets)
        return ImportedTrace([], [], result, list(assets.values()), routine, self._setups)

    def _signature(self, key: str, saved: Any) -> ImportedSignature:
        specs, feeds = {}, []
        for name in sorted(saved.inputs):
            spec, tensors = self._described(saved.inputs[name])
            parts = nest.flatten(spec, expand_composites=True)
            for suffix, part in zip(_suffixes(spec, len(parts)), parts, strict=True):
                specs[name + suffix] = TensorSpec.from_spec(part, name + suffix)
            feeds += tensors
        outputs = {name: self._described(saved.outputs[name]) for name in sorted(saved.outputs)}
        fetches = [tensor for _, tensors in outputs.values() for tensor in tensors]
        trace = self._trace(key, feeds, fetches, {name: spec for name, (spec, _) in outputs.items()})
        body = Body([trace], [TensorSpec(each.shape, each.dtype) for each in specs.values()], False)
        return ImportedSignature(
            key, body, specs, {name: structures.tensor(each) for name, each in saved.defaults.items()}
        )

    def _described(self, info: Any) -> tuple[Any, list[str]]:
        """The spec of what a `TensorInfo` describes, and the names of its tensors."""
        if info.HasField("composite_tensor"):
            composite = info.composite_tensor
            return structures.type_spec(composite.type_spec), [each.name for each in composite.components]
        if info.HasField("coo_sparse"):
            sparse = info.coo_sparse
            names = [sparse.indices_tensor_name, sparse.values_tensor_name, sparse.dense_shape_tensor_name]
            return SparseTensorSpec(read_shape(info.tensor_shape), read_dtype(info.dtype)), names
        return self._spec_of(info), [info.name]

    def _spec_of(self, info: Any) -> TensorSpec:
        """The graph's own word counts, since a signature that was written by hand may leave out or misstate a shape."""
        name, index = port_of(info.name)
        node = self._graph.nodes[name]
        written, dtype = node.proto.attr, read_dtype(info.dtype) if info.dtype else dtypes.float32
        if node.op.startswith("Placeholder"):
            shape = read_shape(written["shape"].shape) if "shape" in written else None
            # Before version 22 of graphs, an unknown shape was written as a scalar's.
            is_unknown = shape == () and self._graph.proto.versions.producer < 22
            return TensorSpec(None if is_unknown else shape, read_dtype(written["dtype"].type))
        noted = written["_output_shapes"].list.shape if "_output_shapes" in written else ()
        if index < len(noted):
            return TensorSpec(read_shape(noted[index]), dtype)
        return TensorSpec(read_shape(info.tensor_shape) if info.HasField("tensor_shape") else None, dtype)


def _suffixes(spec: Any, count: int) -> list[str]:
    """What follows the name of an input, in those of its tensors."""
    if isinstance(spec, SparseTensorSpec):
        return ["_indices", "_values", "_dense_shape"]
    return [""] if isinstance(spec, TensorSpec) else [f"_component_{place}" for place in range(count)]
