"""Gradients that the user writes."""

from __future__ import annotations

import functools
import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tenfold._introspection import signature_of
from tenfold._src.autodiff.backward import PASSES, Cotangents, Gradient, Upstreams, rule_for, zero_filled
from tenfold._src.autodiff.sources import flatten_gradients
from tenfold._src.autodiff.tape import GradientTape
from tenfold._src.core import nest
from tenfold._src.core.context import call_followed, context, graph_scope
from tenfold._src.core.conversion import convert_like, convert_to_tensor, is_tensor
from tenfold._src.core.dispatch import apply_many
from tenfold._src.core.dtypes import DType
from tenfold._src.core.op import Effect, Op, Record
from tenfold._src.core.shapes import Shape
from tenfold._src.core.sharded import is_variable_like
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ir.editing import copy_graph
from tenfold._src.ir.graph import Graph, current_graph
from tenfold._src.ops.array.identity import Together, identity
from tenfold._src.ops.control.failing import DeadEnd
from tenfold._src.ops.control.replay import replay
from tenfold._src.ops.partial import PartialGradient
from tenfold._src.ops.resource.variables import VariableStorage, read, storage_of
from tenfold._src.ops.rules import Array, Namespace
from tenfold._src.state.variable import Variable, variable_of

# A gradient function may call the function that it belongs to, so tracing it ahead of time needs a limit.
MAX_TRACED_ORDER = 4


class CustomGradient(Op, name="CustomGradient"):
    """Passes on its first `count` inputs. The next `arity` get their gradients from `backward`, which uses the rest."""

    multiple_results = any_rank = kernel_checks_shapes = forwards_inputs = takes_buffers = True
    extra_attributes = ("arity", "backward")

    @staticmethod
    def kernel(xp: Namespace, *arrays: Array, count: int, **attrs: object) -> Sequence[Array]:
        return arrays[:count]

    @staticmethod
    def dtype(*operands: Operand, count: int, **attrs: object) -> Sequence[DType]:
        return [operand.dtype for operand in operands[:count]]

    @staticmethod
    def shape(*operands: Operand, count: int, **attrs: object) -> Sequence[Shape]:
        return [operand.shape for operand in operands[:count]]


@rule_for(CustomGradient)
def _custom_gradient(record: Record, upstreams: Upstreams, needed: list[bool], cotangents: Cotangents) -> None:
    first, end = record.attrs["count"], record.attrs["count"] + record.attrs["arity"]
    if any(needed[first:end]):
        found = record.attrs["backward"](zero_filled(upstreams, record.outputs), record.inputs[end:])
        for tensor, wanted, gradient in zip(record.inputs[first:end], needed[first:end], found, strict=True):
            if wanted:
                cotangents.add(tensor, gradient)


def _has_gradient(record: Record, position: int) -> bool:
    order, backward = position - record.attrs["count"], record.attrs["backward"]
    return 0 <= order < record.attrs["arity"] and (not hasattr(backward, "present") or backward.present[order])


PASSES[CustomGradient] = _has_gradient


class _Depth(threading.local):
    order = 0
    # How many tapes were open when the innermost gradient function began to be traced.
    tapes = 0


_depth = _Depth()


class NeedsOuterGraph(BaseException):
    """Raised by code that cannot be traced into a nested graph by itself, such as a meeting of replicas."""


def _limit_of_staging(message: str) -> Exception:
    error = NotImplementedError(message)
    # This marks an error that eager code would not raise, so a function that is being traced falls back.
    error.unknown_tensor = None  # type: ignore[attr-defined]
    return error


class TracedBackward:
    """A gradient function as a graph, so that it can be copied and saved with its node."""

    # If it could not be traced ahead: by each tape that was open, the function and the graph in which it can be called.
    _untraced: Mapping[Any, tuple[Callable[..., Any], Graph | None]] = {}

    def __init__(self, backward: Callable[..., list[Gradient | None]], results: Sequence[Tensor]) -> None:
        graph = Graph("gradient", current_graph())
        upstreams = [graph.placeholder(y.dtype, y.dims) if y.dtype.is_differentiable else None for y in results]
        self.error: Exception | None = None
        self.captured: list[Tensor] = []
        journal = context.journal
        first_store = journal.position if journal else 0
        tapes, _depth.tapes, _depth.order = _depth.tapes, context.open_tapes, _depth.order + 1
        try:
            if _depth.order > MAX_TRACED_ORDER:
                raise _limit_of_staging(f"Staged custom gradients go only to order {MAX_TRACED_ORDER}.")
            with graph.active():
                found = [None if each is None else convert_to_tensor(each) for each in backward(upstreams, ())]
            self.present = [each is not None for each in found]
            graph.set_outputs([each for each in found if each is not None])
            self.graph, self.captured = copy_graph(graph), graph.captured
        except NeedsOuterGraph:
            self.error = _limit_of_staging("A custom gradient in which replicas meet needs its tape in the same graph.")
            # The function holds tensors of this trace, so it must not outlive the tapes.
            self._untraced = weakref.WeakKeyDictionary(dict.fromkeys(context.recorders, (backward, graph.parent)))
        except Exception as error:
            # Raised only if the gradient is requested, as in eager code.
            self.error = error.with_traceback(None)
        finally:
            _depth.tapes, _depth.order = tapes, _depth.order - 1
        # With no tape, eager code would not call the function, so its stores do not count.
        if journal and journal.has_stored_since(first_store) and not journal.has_open_tape():
            journal.undo(first_store)

    @classmethod
    def of(cls, graph: Graph, present: list[bool]) -> TracedBackward:
        """One that was traced earlier. `graph` gives the gradients that are `present`."""
        rule = cls.failing(None)
        rule.graph, rule.present = graph, present
        return rule

    @classmethod
    def failing(cls, error: Exception | None) -> TracedBackward:
        rule = object.__new__(cls)
        rule.error, rule.captured = error, []
        return rule

    def __call__(self, upstreams: Upstreams, captured: Sequence[Tensor]) -> list[Tensor | None]:
        for backward, graph in self._untraced.values():
            if graph is context.graph:
                return backward(upstreams, ())
        if self.error is not None:
            raise self.error
        results = iter(replay(self.graph, [*(each for each in upstreams if each is not None), *captured]))
        return [next(results) if present else None for present in self.present]


class _PutOff(TracedBackward):
    """Stands for the gradient of a gradient. Few programs need one, and it may take long to trace."""

    def __call__(self, upstreams: Upstreams, captured: Sequence[Tensor]) -> list[Tensor | None]:
        if context.journal is not None:
            context.journal.request_higher_gradients()
        return super().__call__(upstreams, captured)


def _put_off() -> TracedBackward | None:
    is_higher = _depth.order > 0 and context.open_tapes <= _depth.tapes
    if is_higher and context.journal is not None and context.journal.may_put_off_gradients():
        return _PutOff.failing(_limit_of_staging("The gradient of this custom gradient has not been traced."))
    return None


class _VariableWatcher:
    """A recorder that finds the trainable variables that a function reads."""

    def __init__(self) -> None:
        self.handles: dict[VariableStorage, Tensor] = {}

    def tracks(self, tensor: Tensor) -> bool:
        if tensor.dtype.element and (storage := storage_of(tensor)) and storage.trainable:
            self.handles.setdefault(storage, tensor)
        return False

    def record(self, op: type[Op], inputs: Sequence[Tensor], outputs: list[Tensor], attrs: dict[str, Any]) -> None:
        if op.effect is not Effect.WRITE:
            for tensor in inputs:
                self.tracks(tensor)


def custom_gradient(f: Callable[..., Any] | None = None) -> Callable[..., Any]:
    """Decorate `f(*x)`, which returns `(y, gradient)`, so that it returns `y` and is differentiated by `gradient`.

    `gradient` takes the gradient of each tensor in `y`, and returns that of each in `x`. If `f` reads trainable
    variables, it also takes them as `variables`, and returns a pair: the gradients of `x`, and theirs.
    """
    if f is None:
        return custom_gradient

    @functools.wraps(f)
    def decorated(*args: object, **kwargs: object) -> object:
        args = nest.map_structure(lambda x: convert_to_tensor(x) if is_variable_like(x) else x, args)
        watcher = _VariableWatcher()
        with graph_scope(context.graph, (*context.recorders, watcher)):
            result, gradient = call_followed(f, *args, **kwargs)
        return _attach(result, gradient, nest.flatten(args, expand_composites=True), watcher.handles)

    return decorated


def _attach(
    result: object, gradient: Callable[..., Any], arguments: list[object], handles: dict[VariableStorage, Tensor]
) -> object:
    variables = [variable_of(storage) for storage in handles]
    if variables and not _takes_variables(gradient):
        raise TypeError(
            f"A function with a custom gradient reads the variables {[each.name for each in variables]}, so its "
            "gradient function must take the keyword argument `variables`, and also return their gradients."
        )
    tensors = {position: argument for position, argument in enumerate(arguments) if isinstance(argument, Tensor)}
    sources = [*tensors.values(), *handles.values()]

    def backward(upstreams: Upstreams, captured: Sequence[Tensor]) -> list[Gradient | None]:
        call = functools.partial(call_followed, gradient, *upstreams)
        try:
            found, for_variables = call(variables=variables) if variables else (call(), [])
        except DeadEnd:
            # Only a run of the gradient fails, so the trace goes on. These have the right shapes, and are never used.
            values = [read(x) if x.dtype.element else x for x in sources]
            return [x if x.dtype.is_differentiable else None for x in values]
        flat = flatten_gradients(found)
        # The `self` of a method needs no gradient, though it may be given one.
        if len(flat) == len(arguments):
            flat = [flat[position] for position in tensors]
        elif len(flat) != len(tensors):
            raise ValueError(f"A custom gradient must return {len(arguments)} gradients, but returned {len(flat)}.")
        if len(for_variables) != len(variables):
            raise ValueError(f"A custom gradient must return a gradient for each of its {len(variables)} variables.")
        return [
            g if g is None or isinstance(g, PartialGradient) else convert_like(g, x.dtype.element or x.dtype)
            for g, x in zip([*flat, *for_variables], sources, strict=True)
        ]

    results = [convert_to_tensor(each) for each in nest.flatten(result, expand_composites=True)]
    rule = backward if context.graph is None else _put_off() or TracedBackward(backward, results)
    inputs = [*results, *sources]
    if isinstance(rule, TracedBackward):
        inputs, rule.captured = inputs + rule.captured, []
    outputs = apply_many(CustomGradient, *inputs, count=len(results), arity=len(sources), backward=rule)
    return nest.pack_sequence_as(result, outputs, expand_composites=True)


def _takes_variables(function: Callable[..., Any]) -> bool:
    parameters = signature_of(function).parameters
    return "variables" in parameters or any(each.kind is each.VAR_KEYWORD for each in parameters.values())


@rule_for(Together)
def _together_gradient(record: Record, upstreams: Upstreams, needed: list[bool], cotangents: Cotangents) -> None:
    for tensor, wanted, upstream in zip(record.inputs, needed, upstreams, strict=True):
        cotangents.add(tensor, upstream if wanted else None)


def _held_back(tensors: Sequence[Tensor], upstreams: Upstreams) -> tuple[list[Tensor], list[Tensor | None]]:
    """Copies of both. In a graph, what is computed from `tensors` must then wait for `upstreams`, and is done anew."""
    every: list[Any] = [*map(identity, tensors), *upstreams]
    # Integers stay as they are, since shapes may depend on their values.
    held = [i for i, x in enumerate(every) if isinstance(x, Tensor) and x.dtype.is_differentiable]
    if context.graph is not None and held:
        for position, tensor in zip(held, apply_many(Together, *(every[i] for i in held)), strict=True):
            every[position] = tensor
    return every[: len(tensors)], every[len(tensors) :]


def recompute_grad(f: Callable[..., Any]) -> Callable[..., Any]:
    """A version of `f` of which a tape keeps only the arguments. Its gradient runs `f` again."""

    @functools.wraps(f)
    def recomputing(*args: object, **kwargs: object) -> object:
        leaves = nest.flatten((args, kwargs), expand_composites=True)
        # A tensor that is passed twice has one gradient, which covers both uses.
        distinct = {id(leaf): leaf for leaf in leaves if is_tensor(leaf)}

        def call(tensors: Sequence[Tensor]) -> object:
            given = dict(zip(distinct, tensors, strict=True))
            flat = [given.get(id(leaf), leaf) for leaf in leaves]
            positional, named = nest.pack_sequence_as((args, kwargs), flat, expand_composites=True)
            return call_followed(f, *positional, **named)

        @custom_gradient
        def forward(*tensors: Tensor) -> object:
            watchers = tuple(each for each in context.recorders if isinstance(each, _VariableWatcher))
            with graph_scope(context.graph, watchers):
                result = call(tensors)

            def gradient(*upstreams: Tensor | None, variables: Sequence[Variable] = ()) -> object:
                # What `f` takes from its closure has no gradient, even if it is also an argument.
                copies, seeds = _held_back(tensors, upstreams)
                with GradientTape() as tape:
                    tape.watch([copies, variables])
                    again = nest.flatten(call(copies), expand_composites=True)
                found = tape.gradient(again, [copies, list(variables)], seeds)
                return found if variables else found[0]

            return result, gradient

        return forward(*distinct.values())

    return recomputing


def grad_pass_through(f: Callable[..., Any]) -> Callable[..., Any]:
    """A version of `f` that is differentiated as if it were the identity."""

    @custom_gradient
    def passing(*args: object, **kwargs: object) -> object:
        def gradient(*upstreams: Tensor | None, variables: Sequence[Variable] | None = None) -> object:
            return upstreams if variables is None else (upstreams, [None] * len(variables))

        return call_followed(f, *args, **kwargs), gradient

    return functools.wraps(f)(passing)
