"""`tf.saved_model.save`."""

from __future__ import annotations

import contextlib
import os
import warnings
from collections.abc import Collection, Mapping
from typing import Any

from tenfold._src.autodiff.host_calls import HostCall
from tenfold._src.checkpoint import chief, model_file, model_folder, object_graph
from tenfold._src.checkpoint.snapshot import Snapshot, between_steps
from tenfold._src.core.collector import gc_paused
from tenfold._src.core.context import graph_scope
from tenfold._src.export.meta_graph.model import MetaGraphWriter
from tenfold._src.export.native import objects, signatures as serving
from tenfold._src.export.native.announcing import Announcements
from tenfold._src.export.native.exporting import FunctionWriter, sources_of
from tenfold._src.export.native.functions import LoadedConcrete, LoadedFunction
from tenfold._src.export.native.keras_calls import ModelCall, default_signature
from tenfold._src.export.native.objects import Tree
from tenfold._src.export.native.options import SaveOptions
from tenfold._src.export.native.resources import ResourceWriter
from tenfold._src.export.native.signatures import SignatureMap
from tenfold._src.export.native.values import NotSavable
from tenfold._src.ops.resource.variables import VariableStorage
from tenfold._src.staging.concrete import ConcreteFunction
from tenfold._src.staging.failure import cannot_stage
from tenfold._src.staging.function import Function
from tenfold._src.staging.prebuilding import FirstCallLost
from tenfold._src.state.scopes import inside_function
from tenfold._src.state.sharded_variable import ShardedVariable
from tenfold._src.state.trackable import SavedDataset, SavedFunction, Trackable
from tenfold._src.state.variable import Variable
from tenfold._src.wire.paths import as_path
from tenfold._version import __version__

SERVING = "serve"


def save(obj: Any, export_dir: Any, signatures: Any = None, options: SaveOptions | None = None) -> None:
    """Write `obj` to the folder `export_dir`, with the variables, tables, assets and staged functions that it holds.

    A function is saved for its `input_signature`, or else for each kind of arguments that it has been traced for,
    together with all that it uses. `signatures` is a concrete function or a dictionary of them, to be served by name.
    Without it, the only function of `obj` that could be a signature, if there is just one, is "serving_default".
    """
    save_tree(obj, export_dir, signatures, options)


def save_tree(obj: Any, export_dir: Any, signatures: Any, options: SaveOptions | None) -> Tree:
    """`save`, which gives the objects in the order in which the file numbers them."""
    if inside_function():
        cannot_stage("A model is saved eagerly. Move this call out of the staged function.")
    path, options = as_path(export_dir), options or SaveOptions()
    root = object_graph.resolved(obj)
    if not isinstance(root, Trackable):
        raise ValueError(
            f"`tf.saved_model.save` takes a `tf.Module`, a Keras model or another trackable object, but got "
            f"{obj!r:.200}. Make a function or a container an attribute of a `tf.Module`."
        )
    with graph_scope(None):
        # Tracing reads the values that functions keep, and tables are copied as they are met, so all of it is paused.
        with between_steps(root), gc_paused():
            tree, model, resources, meta_graph = _described(root, signatures, options)
            snapshot = Snapshot(root)
            meta_graph.attach_rest(snapshot)
            for key, tensor in resources.tensors():
                snapshot.add(key, tensor)
        if chief.writes([root]):
            chief.leave(snapshot.arrays(), os.path.join(path, model_file.NAME))
        else:
            model_folder.write(path, model, snapshot.arrays(), resources.assets, meta_graph.proto)
    for problem in meta_graph.problems:
        warnings.warn(problem, stacklevel=3)
    return tree


class _Walker:
    """Lists the objects as often as is needed. Those that are made for saving, and their traces, are made once."""

    def __init__(self, root: Any) -> None:
        self.root, self.announced = root, Announcements()
        self._cache: dict[Any, Any] = {}

    def children(self) -> dict[str, Any]:
        with self.announced.listening():
            return objects.saved_children(self.root, self._cache)

    def tree(self, left_out: Collection[int] = ()) -> Tree:
        with self.announced.listening():
            return objects.walk(self.root, self._cache, left_out)


def _described(
    root: Any, signatures: Any, options: SaveOptions
) -> tuple[Tree, dict[str, Any], ResourceWriter, MetaGraphWriter]:
    walker = _Walker(root)
    children, early = walker.children(), walker.announced.traces
    if not isinstance(children.get("signatures", SignatureMap({})), SignatureMap):
        raise ValueError("The attribute `signatures` is where a loaded model has its signatures. Give it another name.")
    default = default_signature(root, children) if signatures is None else None
    served = _named_signatures(root, signatures if default is None else default)
    aliases = dict(options.function_aliases or {})
    tree = _built_tree(walker, [*served.values(), *aliases.values()])
    if left_out := _unsavable_datasets(tree) | _unrunnable_functions(root, tree) | _private_host_calls(tree):
        tree = walker.tree(left_out)
    walked = tree[:]
    alias_nodes = {name: len(tree) + offset for offset, name in enumerate(aliases)}
    tree += [(function, name, {}) for name, function in aliases.items()]
    if not isinstance(default, Function) or "__call__" in tree[0][2]:
        writer, resources = _traced(tree, served, early)
    else:
        writer, resources = _traced_with_call(tree, served, default)
    if signatures is None and not served:
        served = _only_candidate([tree[position][0] for position in tree[0][2].values()], writer)
    model = {
        "saved_by": __version__,
        "tags": [SERVING, *(options.extra_tags or ())],
        "signatures": _signatures(served, writer),
        "aliases": alias_nodes,
        "objects": [_node(*each, writer, resources) for each in tree],
        **writer.tables(),
        "resources": resources.entries,
    }
    return walked, model, resources, MetaGraphWriter(tree, served, alias_nodes, model["tags"], writer, resources)


def _named_signatures(root: Any, signatures: Any) -> dict[str, Any]:
    loaded = vars(root).get("signatures")
    if signatures is None:
        return loaded.runnable() if isinstance(loaded, SignatureMap) else {}
    return serving.by_key(signatures)


def _functions_in(tree: Tree) -> list[Any]:
    nested = [each for value, _, _ in tree if isinstance(value, SignatureMap) for each in value.runnable().values()]
    return [value for value, _, _ in tree if isinstance(value, SavedFunction)] + nested


def _traced(tree: Tree, served: dict[str, Any], early: Mapping[Any, Any]) -> tuple[FunctionWriter, ResourceWriter]:
    resources = ResourceWriter(_checkpoint_keys(tree[0][0]))
    return FunctionWriter([*_functions_in(tree), *served.values()], resources, early), resources


def _traced_with_call(tree: Tree, served: dict[str, Any], default: Any) -> tuple[FunctionWriter, ResourceWriter]:
    """Give a Keras model a `__call__`. One that cannot be saved for training is still saved for inference."""
    root, path, edges = tree[0]
    tree[0] = root, path, edges | {"__call__": len(tree)}
    tree.append((ModelCall(root, default, (False, True)), "__call__", {}))
    try:
        return _traced(tree, served, {})
    except Exception as error:
        reason = str(error)
    tree[-1] = ModelCall(root, default, (False,)), "__call__", {}
    found = _traced(tree, served, {})
    warnings.warn(f"The model is saved without a trace for `training=True`. {reason}", stacklevel=5)
    return found


def _unsavable_datasets(tree: Tree) -> set[int]:
    """The identities of those attributes. One that a function uses is an error when that function is saved."""
    found, trial = set(), ResourceWriter({})
    for value, path, _ in tree:
        if isinstance(value, SavedDataset):
            try:
                objects.describe(value, trial)
            except (NotSavable, ValueError) as error:
                found.add(id(value))
                cause = f"It holds {error}, which cannot be saved." if isinstance(error, NotSavable) else error
                warnings.warn(f"The dataset `{path}` is left out. {cause}", stacklevel=5)
    return found


def _unrunnable_functions(root: Any, tree: Tree) -> set[int]:
    """The identities of the loaded functions that have no trace which tenfold can run, as for want of an op."""
    named: list[tuple[Any, str]] = []
    for value, path, _ in [(vars(root).get("signatures"), "signatures", {}), *tree]:
        if isinstance(value, SignatureMap):
            named += [(function, f"{path}[{key!r}]") for key, function in value.items()]
        elif isinstance(value, LoadedFunction | LoadedConcrete):
            named.append((value, path))
    faulty = [(function, path, faults[0]) for function, path in named if (faults := function.faults())]
    if faulty:
        lines = "".join(f"\n  {path}: {fault}" for _, path, fault in faulty)
        warnings.warn(f"The model is saved without the traces that cannot run:{lines}", stacklevel=5)
    return {id(each) for each, _, _ in faulty if isinstance(each, LoadedConcrete) or not each._calls_to_save()}


def _private_host_calls(tree: Tree) -> set[int]:
    """The identities of the private functions that call Python, such as the step with which Keras adapts a layer."""
    found = set()
    for value, path, _ in tree:
        name = path.rpartition(".")[2]
        if isinstance(value, Function) and name.startswith("_") and not name.endswith("__") and _calls_python(value):
            found.add(id(value))
            warnings.warn(f"The private function `{path}` is left out, since it calls Python.", stacklevel=5)
    return found


def _calls_python(function: Function) -> bool:
    try:
        graphs = [each.graph for each in function._list_all_concrete_functions()]
    except Exception:
        return False  # If it can never be traced, saving will say why.
    return any(issubclass(node.op, HostCall) for graph in graphs for node in graph.walk())


def _built_tree(walker: _Walker, others: list[Any]) -> Tree:
    """The objects, once each function has made what its first call would, as `get_concrete_function` has it do."""
    built: set[Any] = set()
    while True:
        tree = walker.tree()
        pending = [
            staged
            for staged in (*_functions_in(tree), *others)
            if not isinstance(staged, ConcreteFunction) and staged.input_signature is not None and staged not in built
        ]
        if not pending:
            return tree
        for staged in pending:
            built.add(staged)
            try:
                staged.get_concrete_function()
            except FirstCallLost:
                raise
            except Exception:
                continue  # It may need what another function stores. If it can never be traced, saving will say why.


def _checkpoint_keys(root: Any) -> dict[VariableStorage, dict[str, Any]]:
    """Where the checkpoint has each variable: under a key and, for a shard, in some of its rows."""
    places: dict[VariableStorage, dict[str, Any]] = {}
    for value, path, _ in object_graph.walk(root):
        key = f"{path}/.ATTRIBUTES/VARIABLE_VALUE"
        if isinstance(value, Variable):
            places[value._storage] = {"key": key}
        elif isinstance(value, ShardedVariable):
            places |= {shard._storage: {"key": key, "rows": [start, stop]} for shard, start, stop in value._spans()}
    return places


def _only_candidate(children: list[Any], writer: FunctionWriter) -> dict[str, Any]:
    candidates = []
    for child in filter(serving.can_be_signature, children):
        with contextlib.suppress(ValueError):
            _signature("", child, writer)
            candidates.append(child)
    return {serving.DEFAULT_KEY: candidates[0]} if len(candidates) == 1 else {}


def _signatures(functions: Mapping[str, Any], writer: FunctionWriter) -> dict[str, Any]:
    return {key: _signature(key, function, writer) for key, function in functions.items()}


def _signature(key: str, function: Any, writer: FunctionWriter) -> dict[str, Any]:
    (source,) = sources_of(function)
    for trace in writer.traces_of(source):
        serving.require_flat(key, trace.result)
    return {
        "body": writer.body_of(source),
        "inputs": serving.input_names(source),
        "jit_compile": source.function.jit_compile,
    }


def _node(value: Any, path: str, edges: dict[str, int], writer: FunctionWriter, resources: ResourceWriter) -> Any:
    if isinstance(value, SignatureMap):
        return {"kind": "dict", "signatures": _signatures(value.runnable(), writer)}
    node = writer.describe(value, path) if isinstance(value, SavedFunction) else objects.describe(value, resources)
    if node["kind"] == "object" and (kept := writer.attributes_kept_by(value)):
        node["kept"] = kept
    return node | {"children": edges} if edges else node
