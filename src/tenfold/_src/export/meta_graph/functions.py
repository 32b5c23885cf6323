"""Functions and signatures as TensorFlow's loader knows them: a concrete function for each kind of arguments."""

from __future__ import annotations

import inspect
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from tenfold._src.core.specs import TensorSpec
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.export.meta_graph import bodies, structures
from tenfold._src.export.meta_graph.bodies import Body
from tenfold._src.export.meta_graph.state import Held, State
from tenfold._src.export.meta_graph.structures import Fields, Structure
from tenfold._src.export.native import outlines, signatures
from tenfold._src.export.native.exporting import FunctionWriter
from tenfold._src.export.native.tracing import Source
from tenfold._src.tf_ops.exporting.table import NoForm
from tenfold._src.tf_ops.exporting.translating import TranslatedGraph, call, function_of

BY_KEYWORD = inspect.signature(lambda **kwargs: None)


class Concrete(NamedTuple):
    """Its graph takes the tensors of `arguments`, which have `names`, and then `captures`."""

    graph: TranslatedGraph
    captures: Sequence[Held]
    arguments: Fields
    result: Fields
    names: Sequence[str] = ()


class Served(NamedTuple):
    """A signature. `outputs` has the spec of each, in the order in which the graph gives their tensors."""

    concrete: Concrete
    outputs: dict[str, Any]


class Translator:
    """`problems` has a message for each reason why TensorFlow cannot run a function."""

    def __init__(self, writer: FunctionWriter, state: State) -> None:
        self._writer, self._state = writer, state
        self._bodies: dict[Hashable, Body] = {}
        self.problems: dict[Hashable, str] = {}
        # Whether the function in hand is one that only its owner calls.
        self.is_private = False

    def concrete(self, source: Source, signature: inspect.Signature) -> Concrete | None:
        """`None` if TensorFlow cannot describe its arguments."""
        args, kwargs = structures.numbered(source.call[:2])
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        try:
            arguments = Structure.of((bound.args, bound.kwargs))
        except NoForm as error:
            self._report(source, error)
            return None
        specs, body = outlines.specs_of(source.call[:2]), self._body(source)
        takes_variables = any(spec.dtype.element for spec in specs)
        names = [f"argument_{i}" for i in range(len(specs))] if takes_variables else signatures.input_names(source)
        result = Structure.of(structures.numbered(body.result))
        return _wrapped(body.graph.name, body, arguments, result, [names[each] for each in arguments.order])

    def served(self, key: str, source: Source) -> Served:
        body, names = self._body(source), signatures.input_names(source)
        specs = [TensorSpec(each.dims, each.dtype, name) for name, each in zip(names, body.graph.inputs, strict=False)]
        arguments = Structure.of(((), structures.numbered(dict(zip(names, specs, strict=True)))))
        outputs = {
            name: TensorSpec.from_spec(spec, name) if type(spec) is TensorSpec else spec
            for name, spec in (signatures.named_outputs(body.result) if body.result is not None else {}).items()
        }
        result = Structure.of(structures.numbered(outputs))
        return Served(
            _wrapped(f"signature_{key}", body, arguments, result, sorted(names)), dict(sorted(outputs.items()))
        )

    def _body(self, source: Source) -> Body:
        number = self._writer.body_of(source)
        if number not in self._bodies:
            name, specs = source.function.name, outlines.specs_of(source.call[:2])
            traces, result = self._writer.traces_of(source), None
            try:
                Structure.of(traces[0].result)
                result = traces[0].result
                self._bodies[number] = bodies.translated(name, specs, traces, self._state)
            # Whatever a rule raises, the model can still be saved for tenfold.
            except Exception as error:
                self._bodies[number] = bodies.failing(name, specs, result, self._report(source, error))
        return self._bodies[number]

    def _report(self, source: Source, error: Exception) -> str:
        """Gives the message for the file, which has no path of the user's."""
        op, line = getattr(error, "op", None), getattr(error, "source", None)
        if isinstance(error, NoForm):
            cause = f"It has no form for {f'the op {op} {error}'.rstrip() if op else error}."
        else:
            cause = (
                f"Writing it in TensorFlow's ops failed with {type(error).__name__}: {getattr(error, 'message', error)}"
            )
        message = f"TensorFlow cannot run `{source.function.name}`. {cause}"
        advice = "The model is saved, and tenfold can load and call this function. In TensorFlow the call will fail."
        if not self.is_private:
            cause_at = (cause, str(line)) if line else message
            self.problems.setdefault(cause_at, "\n\n".join([message, *([str(line)] if line else []), advice]))
        return message


def _wrapped(name: str, body: Body, arguments: Structure, result: Structure, names: Sequence[str]) -> Concrete:
    """It calls `body`, and takes and gives tensors in TensorFlow's order."""
    count = len(arguments.order)

    def reordered(*tensors: Tensor) -> list[Tensor]:
        by_position = dict(zip(arguments.order, tensors, strict=False))
        outputs = call(body.graph, [*(by_position[position] for position in range(count)), *tensors[count:]])
        return [outputs[position] for position in result.order]

    inputs = [*(body.graph.inputs[position] for position in arguments.order), *body.graph.inputs[count:]]
    graph = function_of(name, reordered, [Operand(each.dtype, each.dims) for each in inputs])
    return Concrete(graph, body.captures, arguments.fields, result.fields, names)
