"""Loading a model from tenfold's own description of it."""

from __future__ import annotations

import contextlib
import functools
import inspect
import json
from collections.abc import Iterator
from typing import Any

from tenfold._src.checkpoint import model_file, model_folder
from tenfold._src.checkpoint.bundle_format import damaged
from tenfold._src.checkpoint.object_graph import CAPTURED
from tenfold._src.core import errors
from tenfold._src.core.context import graph_scope
from tenfold._src.core.specs import TensorSpec
from tenfold._src.export.native import objects, outlines, values
from tenfold._src.export.native.adopting import Adoption, restored
from tenfold._src.export.native.bodies import Body, LoadedSlot, LoadedTrace
from tenfold._src.export.native.functions import LoadedFunction, Overload
from tenfold._src.export.native.objects import LoadedObject
from tenfold._src.export.native.options import LoadOptions
from tenfold._src.export.native.resources import ResourceReader
from tenfold._src.export.native.signatures import Signature, SignatureMap
from tenfold._src.export.native.values import UnknownPart, UnregisteredSpec, checked, entry
from tenfold._src.staging.journal.journal import journalling
from tenfold._src.state.sharded_variable import ShardedVariable
from tenfold._src.state.variable import Variable
from tenfold._version import TENSORFLOW_VERSION

# What a description that has a valid checksum, but that no save wrote, can make the readers and the ops' rules raise.
MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError, errors.OpError)


def _checked_form(form: Any) -> str:
    values.decode(form)
    return json.dumps(form)


class Loader:
    """Checks the description at once, and makes its objects on request."""

    def __init__(self, contents: model_folder.Contents) -> None:
        self._description, self._model, reader, self.assets = contents
        self._bodies: dict[int, Body] = {}
        with self._reading():
            self.tags = [checked(tag, str) for tag in self._model["tags"]]
            self._resources = ResourceReader(self._model["resources"], reader, self.assets, self._model["lines"])

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            with graph_scope(None), journalling(None):
                yield
        except UnknownPart as error:
            reason = f"uses the {error.args[0]} {error.args[1]!r:.80}, which is not known"
            raise model_file.needs_newer_release(self._description, reason) from None
        except (errors.DataLossError, UnregisteredSpec):
            raise
        except MALFORMED as error:
            raise damaged(
                self._description, f"it does not describe a model ({type(error).__name__}: {error})"
            ) from error

    def root(self, options: LoadOptions, adoption: Adoption) -> Any:
        for name in ("allow_partial_checkpoint", "experimental_skip_checkpoint"):
            if getattr(options, name):
                raise NotImplementedError(f"`{name}` is supported only for models that TensorFlow saved.")
        with self._reading():
            self._adopt_variables(adoption)
            self._read_traces()
            made = self._objects(adoption)
            if 0 in adoption.given:
                adoption.attach(0, made[0], {"signatures": self._signatures(self._model)})
            else:
                self._complete_root(made, options.experimental_load_function_aliases)
        adoption.finish(made.__getitem__)
        return made[0]

    def _adopt_variables(self, adoption: Adoption) -> None:
        nodes = checked(self._model["objects"], list)
        adoption.locate([node.get("children", {}) for node in nodes])
        for number, given in adoption.given.items():
            node = nodes[number]
            if node["kind"] == "resource" and isinstance(given, Variable):
                self._resources.adopt(node["resource"], functools.partial(restored, given))
            elif node["kind"] == "sharded":
                for resource, shard in zip(node["shards"], given, strict=True):
                    self._resources.adopt(resource, functools.partial(restored, shard))

    def _read_traces(self) -> None:
        model, resources = self._model, self._resources
        graphs = resources.graphs
        self._slots = slots = [
            LoadedSlot(
                checked(slot["name"], str),
                [resources.get(number) for number in slot["tensors"]],
                [checked(case, int) for case in slot.get("lone", ())],
                {checked(case, int): _checked_form(form) for case, form in slot.get("forms", ())},
            )
            for slot in model["slots"]
        ]
        self._traces = [[LoadedTrace.read(each, slots, graphs, resources) for each in body] for body in model["bodies"]]

    def _object(self, node: dict[str, Any]) -> Any:
        return self._signatures(node) if "signatures" in node else objects.revive(node, self._resources, self._function)

    def _objects(self, adoption: Adoption) -> list[Any]:
        nodes = self._model["objects"]
        made = [
            adoption.object(number, node.get("identifier", ""), functools.partial(self._object, node))
            for number, node in enumerate(nodes)
        ]
        for number, (node, parent) in enumerate(zip(nodes, made, strict=True)):
            if "kept" in node and number not in adoption.given:
                parent._self_kept = {name: entry(self._slots, slot) for name, slot in node["kept"].items()}
            if "children" in node:
                adoption.attach(number, parent, {name: entry(made, child) for name, child in node["children"].items()})
        return made

    def _complete_root(self, made: list[Any], with_aliases: bool) -> None:
        root, attached = made[0], set(map(id, made))
        attached.update(id(shard) for each in made if isinstance(each, ShardedVariable) for shard in each)
        if isinstance(root, LoadedObject) and (
            others := [v for v in self._resources.variables() if id(v) not in attached]
        ):
            # So that `variables`, and checkpoints of the loaded model, have those that only functions use.
            vars(root).setdefault(CAPTURED, []).extend(others)
        vars(root).update(signatures=self._signatures(self._model), tensorflow_version=TENSORFLOW_VERSION)
        if with_aliases:
            vars(root)["function_aliases"] = {name: entry(made, node) for name, node in self._model["aliases"].items()}

    def _body(self, number: int, count: int, jit_compile: Any) -> Body:
        """`count` is the number of tensors in its arguments."""
        traces = entry(self._traces, number)
        if number not in self._bodies:
            if any(count + len(trace.captures) > len(trace.graph.inputs) for trace in traces):
                raise ValueError(f"the arguments of `{traces[0].name}` do not fit its graph")
            specs = [TensorSpec(each.dims, each.dtype) for each in traces[0].graph.inputs[:count]]
            self._bodies[number] = Body(traces, specs, checked(jit_compile, bool))
        if len(self._bodies[number].arguments) != count:
            raise ValueError(f"body {number} does not take {count} tensors")
        return self._bodies[number]

    def _signatures(self, holder: Any) -> SignatureMap:
        return SignatureMap({key: self._signature(key, data) for key, data in holder["signatures"].items()})

    def _signature(self, key: str, data: Any) -> Signature:
        names = [checked(name, str) for name in data["inputs"]]
        return Signature(key, self._body(data["body"], len(names), data["jit_compile"]), names)

    def _value(self, data: Any) -> Any:
        return values.decode(data, lambda kind, number: self._resources.get(number))

    def _function(self, node: dict[str, Any]) -> Any:
        kinds: Any = type(inspect.Parameter.VAR_KEYWORD)
        signature = inspect.Signature(
            [
                inspect.Parameter(
                    name, kinds[kind], default=self._value(*default) if default else inspect.Parameter.empty
                )
                for name, kind, *default in node["parameters"]
            ]
        )
        overloads = []
        for data in node["overloads"]:
            args, kwargs = self._value(data["arguments"])
            body = self._body(data["body"], len(outlines.specs_of((args, kwargs))), node["jit_compile"])
            overloads.append(Overload.of(signature, args, kwargs, body))
        function = LoadedFunction(
            checked(node["name"], str), signature, overloads, self._value(node["input_signature"]), node["jit_compile"]
        )
        return next(iter(function.concrete_functions), function) if node["kind"] == "concrete_function" else function
