"""Sessions. Each set of feeds and fetches becomes one program, which the sessions of a graph share."""

from __future__ import annotations

import contextlib
import copy
import functools
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NoReturn, Self

from tenfold._src.autodiff.call import GraphFunction
from tenfold._src.core import errors, shapes
from tenfold._src.core.context import context, graph_scope
from tenfold._src.core.tensor import EagerTensor, Tensor
from tenfold._src.ir.graph import Graph
from tenfold._src.lib.config import messages
from tenfold._src.ops.random import forking, streams
from tenfold._src.ops.resource import variables
from tenfold._src.ops.resource.entries import Entries
from tenfold._src.ops.resource.variables import VariableStorage
from tenfold._src.staging import tracebacks
from tenfold._src.staging.journal.journal import journalling
from tenfold._src.v1 import fetches as parsing, timelines
from tenfold._src.v1.default import default_graph
from tenfold._src.v1.graph import SESSIONS, NamedGraph
from tenfold._src.v1.partial_runs import PartialRun
from tenfold._src.v1.selection import NotFed, Selection


class _Request:
    """The feeds and the fetches of a run, as elements of the graph."""

    def __init__(self, graph: NamedGraph, keys: Sequence[Any], leaves: Sequence[Any]) -> None:
        # They are known by their identities, which must stay theirs.
        self._keys = keys, leaves
        self.feeds = [_element(graph, each, "feed_dict key") for each in keys]
        self.fetches = [_element(graph, each, "fetch") for each in leaves]
        for feed in self.feeds:
            if not hasattr(feed, "dtype"):
                raise TypeError(f'Cannot interpret feed_dict key as Tensor: {feed!r}. Write "{feed.name}:0".')
            if not graph.is_feedable(feed):
                raise ValueError(f"Tensor {feed.name} may not be fed: its value was used in building the graph.")
        for fetch in self.fetches:
            if not graph.is_fetchable(fetch):
                raise errors.InaccessibleTensorError(f"Operation {fetch.name} has been marked as not fetchable.")
        self._graph = graph
        self.outputs = list({id(each): each for each in self.fetches if isinstance(each, Tensor)}.values())
        places = {id(each): place for place, each in enumerate(self.outputs)}
        # For each fetch: its place among the outputs, or `None` for an operation.
        self.places = [places.get(id(each)) for each in self.fetches]
        self.unranked = [place for place, each in enumerate(self.feeds) if each.dims is None]
        # By the ranks of those feeds.
        self.functions: dict[tuple[int, ...], GraphFunction] = {}

    def trace(self, values: Sequence[Tensor]) -> GraphFunction:
        references = [self._graph.aliases.get(id(each)) for each in self.feeds]
        fed = [self._graph.local(each.handle) for each in references if each is not None]
        late = [None if any(x is each for x in self.feeds) else self._reference(each) for each in self.outputs]
        outputs = [each for each, variable in zip(self.outputs, late, strict=True) if variable is None]
        targets = [each for each in self.fetches if not isinstance(each, Tensor)]
        try:
            selection = Selection(self._graph, [*self.feeds, *fed], outputs, targets)
        except NotFed as error:
            _refuse_unfed(error.placeholder)
        graph = Graph("session")
        with graph.active(), journalling(None):
            inputs = [
                graph.placeholder(feed.dtype, (None,) * value.ndim if feed.dims is None else feed.dims)
                for feed, value in zip(self.feeds, values, strict=True)
            ]
            handles = [_holding(x, each) for x, each in zip(inputs, references, strict=True) if each is not None]
            found = iter(selection([*inputs, *handles]))
            results = [next(found) if variable is None else variable.handle for variable in late]
            graph.set_outputs([variables.read(each) if each.dtype.element else each for each in results])
        return GraphFunction(graph)

    def _reference(self, tensor: Any) -> Any:
        """The reference variable that `tensor` is, and not only reads. It is fetched after all writes."""
        variable = self._graph.aliases.get(id(tensor))
        return variable if variable is not None and variable.op is tensor.operation else None


def _value_of(result: Any) -> Any:
    return result.numpy() if result.dtype.is_numpy_compatible else result.array


def _holding(value: Tensor, variable: Any) -> Tensor:
    handle = VariableStorage(variable.dtype, variable._storage.shape, None, variable.name).new_handle()
    variables.assign(handle, value)
    return handle


def _element(graph: NamedGraph, given: Any, role: str) -> Any:
    try:
        return graph.as_graph_element(given)
    except (TypeError, ValueError, KeyError) as error:
        kind = TypeError if role != "fetch" or isinstance(error, TypeError) else ValueError
        raise kind(f"Cannot interpret the {role} {given!r:.200} as a Tensor. {error.args[0]}") from None


def _refuse_unfed(tensor: Any) -> NoReturn:
    kind = {"float32": "float", "float64": "double"}.get(tensor.dtype.name, tensor.dtype.name)
    shape = f" and shape {shapes.show(tensor.dims)}" if tensor.dims else ""
    message = f"You must feed a value for placeholder tensor '{tensor.op.name}' with dtype {kind}{shape}"
    raise errors.InvalidArgumentError(None, None, message) from None


def _refuse_uninitialised(name: str) -> NoReturn:
    advice = "Run `tf.compat.v1.global_variables_initializer()` in this session first, or restore a checkpoint."
    message = f"Attempting to use uninitialized value {name.removesuffix(':0')}\n\n{advice}"
    raise errors.FailedPreconditionError(None, None, message)


class Session:
    """Runs parts of `graph`, or else of the default graph, and holds the values of its variables.

    Inside `with session:`, it and its graph are the defaults. `config` sets the threads and the devices.
    """

    def __init__(self, target: str = "", graph: NamedGraph | None = None, config: Any = None) -> None:
        if not isinstance(target, str | bytes) or not isinstance(graph, NamedGraph | None):
            raise TypeError(f"`target` must be a string and `graph` a `tf.Graph`, but got {target!r} and {graph!r}.")
        if target:
            raise errors.UnimplementedError(None, None, f"A session runs in this process, and cannot use {target!r}.")
        messages.configure(config)
        self._keeps_to_cpu = messages.wants_no_gpu(config)
        self.graph = self._graph = graph or default_graph()
        self.sess_str, self._config, self._closed = b"", config, False
        self._scopes = contextlib.ExitStack()
        self._lock = threading.RLock()
        # By the identity of what holds some state in the graph: that, and the handle of this session's own.
        self._state: dict[int, tuple[Any, Tensor]] = {}
        self._bound: dict[GraphFunction, tuple[GraphFunction, list[Tensor]]] = {}

    @property
    def graph_def(self) -> Any:
        """The graph as a `GraphDef`."""
        return self.graph.as_graph_def()

    def list_devices(self) -> list[Any]:
        """The devices that it can use."""
        return messages.list_local_devices(self._config)

    def run(self, fetches: Any, feed_dict: Any = None, options: Any = None, run_metadata: Any = None) -> Any:
        """The values of `fetches`, a nest of tensors, variables and operations or of their names, in that structure.

        Only what they need is run. `feed_dict` gives values to placeholders, or to any other tensors. An operation
        gives `None`. If `options` ask for a trace, `run_metadata` gets the time of the run as a whole.
        """
        if self._closed:
            raise RuntimeError("Attempted to use a closed Session.")
        if run_metadata is not None and options is not None and options.trace_level:
            with timelines.timed(run_metadata):
                return self.run(fetches, feed_dict)
        if not isinstance(feed_dict, Mapping | None):
            feed_dict = dict(feed_dict)
        leaves: list[Any] = []
        build = parsing.parse(fetches, leaves)
        pairs = [pair for item in feed_dict.items() for pair in parsing.feed_pairs(*item)] if feed_dict else []
        request = self._request([key for key, _ in pairs], leaves)
        return build(self._run(request, [value for _, value in pairs]))

    def _request(self, keys: list[Any], leaves: list[Any]) -> _Request:
        requests = self.graph.kept.setdefault("requests", {})
        key = tuple([each if isinstance(each, str) else id(each) for each in (*keys, None, *leaves)])
        if (request := requests.get(key)) is None:
            if not self.graph.version and (keys or leaves):
                raise RuntimeError("The Session graph is empty. Add operations to the graph before calling run().")
            request = requests[key] = _Request(self.graph, keys, leaves)
        return request

    def _run(self, request: _Request, values: Sequence[Any]) -> Iterator[Any]:
        before = context.graph, context.recorders
        context.graph, context.recorders = None, ()
        try:
            inputs = list(map(parsing.fed_tensor, request.feeds, values))
            ranks = tuple([inputs[place].ndim for place in request.unranked])
            if (function := request.functions.get(ranks)) is None:
                with self._lock:
                    function = request.functions.setdefault(ranks, request.trace(inputs))
            own, captures = self._bound.get(function) or self._bind(function)
            results = own.run(inputs + captures)
        except Exception as error:
            error.__traceback__ = tracebacks.filtered(error.__traceback__)
            raise
        finally:
            context.graph, context.recorders = before
        return iter([None if place is None else _value_of(results[place]) for place in request.places])

    def _bind(self, function: GraphFunction) -> tuple[GraphFunction, list[Tensor]]:
        """Code that another session has compiled needs a value in each variable, also in one that it only assigns."""
        captures = list(map(self.own, function.graph.captured))
        is_ready = all(each.buffer.value is not None for each in captures if each.dtype.element)
        return self._bound.setdefault(function, (function if is_ready else GraphFunction(function.graph), captures))

    def own(self, tensor: Tensor) -> Tensor:
        """This session's handle for the state behind one of the graph's. Any other tensor is returned as it is."""
        if tensor.dtype.is_numpy_compatible:
            return tensor
        held = tensor.buffer if tensor.dtype.element or tensor.dims else tensor.array.item()
        with self._lock, graph_scope(None):
            if id(held) not in self._state:
                self._state[id(held)] = held, self._new_state(held, tensor)
            return self._state[id(held)][1]

    def _new_state(self, held: Any, shared: Tensor) -> Tensor:
        if (start := self.graph.starters.get(id(held))) is not None:
            return start(self)
        if isinstance(held, Entries) and held.kind is not None and held.kind.is_mutable:
            return EagerTensor(copy.deepcopy(held).boxed(), shared.dtype)
        if forking.is_op_stream(held):
            return streams.new_op_stream(held.name)
        if not isinstance(held, VariableStorage) or held.value is not None or held.initialise is not None:
            return shared
        storage = VariableStorage(held.dtype, held.shape, None, held.name)
        storage.device, storage.initialise = held.device, functools.partial(_refuse_uninitialised, held.name)
        return storage.new_handle()

    def partial_run_setup(self, fetches: Any, feeds: Any = None) -> PartialRun:
        """A handle for `partial_run`, which may feed each of `feeds` and fetch each of `fetches` once."""
        leaves, keys = list[Any](), list[Any]()
        parsing.parse(fetches, leaves)
        parsing.parse([] if feeds is None else feeds, keys)
        request = self._request(keys, leaves)
        return PartialRun(self, request.feeds, request.fetches)

    def partial_run(self, handle: PartialRun, fetches: Any, feed_dict: Any = None) -> Any:
        """As `run`, going on from the feeds and the results of the earlier calls with this `handle`."""
        if self._closed:
            raise RuntimeError("Attempted to use a closed Session.")
        if getattr(handle, "session", None) is not self:
            raise errors.invalid(f"{handle!r} is not from this session's `partial_run_setup`.")
        build = parsing.parse(fetches, leaves := list[Any]())
        pairs = [pair for item in (feed_dict or {}).items() for pair in parsing.feed_pairs(*item)]
        request = self._request([key for key, _ in pairs], leaves)
        with graph_scope(None):
            inputs = list(map(parsing.fed_tensor, request.feeds, [value for _, value in pairs]))
            found = iter(handle.advance(request.feeds, inputs, request.fetches))
        return build(iter([_value_of(next(found)) if isinstance(x, Tensor) else None for x in request.fetches]))

    def make_callable(self, fetches: Any, feed_list: Any = None, accept_options: bool = False) -> Callable[..., Any]:
        """A function that takes a value for each of `feed_list`, and runs `fetches`."""
        if not isinstance(feed_list, list | tuple | None):
            raise TypeError(f"`feed_list` must be a list or a tuple, but got {feed_list!r}.")
        keys = feed_list or ()
        leaves: list[Any] = []
        parsing.parse(fetches, leaves)
        self._request([], leaves)

        def run(*values: Any, options: Any = None, run_metadata: Any = None) -> Any:
            if len(values) != len(keys):
                raise TypeError(f"This callable takes {len(keys)} feeds, but got {len(values)}.")
            return self.run(fetches, dict(zip(keys, values, strict=True)), options, run_metadata)

        return run

    def _make_callable_from_options(self, options: Any) -> Callable[..., list[Any]]:
        """Keras 2 runs its graphs through this. A connection feeds one tensor from another, which is run first."""
        sources = [each.from_tensor for each in options.tensor_connection]
        keys = [*options.feed, *(each.to_tensor for each in options.tensor_connection)]
        request = self._request(keys, [*options.fetch, *options.target])

        def run(*values: Any, run_metadata: Any = None) -> list[Any]:
            if self._closed:
                raise RuntimeError("Attempted to use a closed Session.")
            connected = self.run(sources, dict(zip(options.feed, values, strict=True))) if sources else []
            return list(self._run(request, [*values, *connected]))[: len(options.fetch)]

        return run

    @contextlib.contextmanager
    def as_default(self) -> Iterator[Self]:
        """A scope in which `tensor.eval()` and `operation.run()` use this session. It stays open afterwards."""
        SESSIONS.stack.append(self)
        try:
            yield self
        finally:
            with contextlib.suppress(ValueError):
                SESSIONS.stack.remove(self)

    def close(self) -> None:
        """Free the values of the variables."""
        self._closed, self._state, self._bound = True, {}, {}

    def __enter__(self) -> Self:
        self._scopes.enter_context(self.graph.as_default())
        return self._scopes.enter_context(self.as_default())

    def __exit__(self, *exception: object) -> None:
        self._scopes.close()
        self.close()


class InteractiveSession(Session):
    """A session that is the default until it is closed. So is `graph`, if that is given."""

    def __init__(self, target: str = "", graph: NamedGraph | None = None, config: Any = None) -> None:
        super().__init__(target, graph, config)
        if graph is not None:
            self._scopes.enter_context(graph.as_default())
        self._scopes.enter_context(self.as_default())

    def close(self) -> None:
        super().close()
        self._scopes.close()
