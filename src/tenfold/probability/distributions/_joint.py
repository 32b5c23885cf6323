"""`JointDistribution`: a model whose variables are drawn one after another, each given those before."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Generator, Mapping, Sequence
from typing import Any

import tenfold as tf
from tenfold.probability import _seeds, _shapes, _special
from tenfold.probability._shapes import Sizes
from tenfold.probability.distributions._distribution import FULLY_REPARAMETERIZED, Distribution
from tenfold.probability.distributions._joint_run import Part, Root, Seeds, as_value_of, walk


class JointDistribution(Distribution):
    """A subclass gives `_model_coroutine`, which yields distributions and is sent their values, and how the variables
    are named and arranged: `_names`, `_model_flatten` and `_model_unflatten`.

    With `batch_ndims`, only that many leading axes of each variable are a batch, and the rest are its event. With
    `use_vectorized_map`, the model sees one draw at a time, so it need not be written to broadcast.
    """

    Root = Root

    def __init__(self, **given: Any) -> None:
        batch_ndims = given["batch_ndims"]
        self._batch_ndims: Any = None if batch_ndims is None else _shapes.known_integer(batch_ndims, "batch_ndims")
        self._model = given["model"]
        self._self_parts: list[Part] | None = None
        super().__init__(None, FULLY_REPARAMETERIZED, given["validate_args"], False, given, name=given["name"])

    model = property(lambda self: self._model)
    batch_ndims = property(lambda self: self._batch_ndims)
    use_vectorized_map = property(lambda self: self._self_parameters["use_vectorized_map"])

    @property
    def dtype(self) -> Any:
        return self._model_unflatten([part.dtype for part in self._parts()])

    @property
    def reparameterization_type(self) -> Any:
        return self._model_unflatten([part.reparameterization_type for part in self._parts()])

    @property
    def batch_shape(self) -> Any:
        shapes = [part.batch_shape for part in self._parts()]
        if self._batch_ndims is None:
            return self._model_unflatten(shapes)
        return functools.reduce(tf.broadcast_static_shape, [self._batch_of(shape) for shape in tf.nest.flatten(shapes)])

    @property
    def event_shape(self) -> Any:
        return self._model_unflatten([self._event_of(part.batch_shape, part.event_shape) for part in self._parts()])

    def batch_shape_tensor(self, sample_shape: Any = (), name: str = "batch_shape_tensor") -> Any:
        if self._batch_ndims is None:
            return self._as_tensors(self.batch_shape, lambda each: each.batch_shape_tensor())
        sizes = [self._batch_of(_shapes.batch_sizes(each)) for each in self._prototypes()]
        return _shapes.as_tensor(_shapes.broadcast(*sizes))

    def event_shape_tensor(self, sample_shape: Any = (), name: str = "event_shape_tensor") -> Any:
        def dynamic(each: Distribution) -> Any:
            if self._batch_ndims is None:
                return each.event_shape_tensor()
            return _shapes.as_tensor(_shapes.batch_sizes(each)[self._batch_ndims :] + _shapes.event_sizes(each))

        return self._as_tensors(self.event_shape, dynamic)

    def is_scalar_batch(self, name: str = "is_scalar_batch") -> Any:
        return tf.nest.map_structure(lambda shape: tf.constant(shape.rank == 0), self.batch_shape)

    def is_scalar_event(self, name: str = "is_scalar_event") -> Any:
        return tf.nest.map_structure(lambda shape: tf.constant(shape.rank == 0), self.event_shape)

    def sample(
        self, sample_shape: Any = (), seed: Any = None, value: Any = None, name: str = "sample", **kwargs: Any
    ) -> Any:
        """Draws of every variable, apart from those given in `value` or by name."""
        sizes, given = _shapes.as_sizes(sample_shape, "`sample_shape`"), self._given(value, kwargs)
        if not self.use_vectorized_map or not (leading := _shapes.broadcast(sizes, self._leading(given))):
            distributions, values = self._run(given, sizes, seed)
            return self._model_unflatten(values, self._names(distributions))
        seeds = _seeds.split_seed(seed, tf.convert_to_tensor(_shapes.count(leading)))
        return self._model_unflatten(self._mapped(lambda row, seed: self._run(row, (), seed)[1], given, leading, seeds))

    def sample_distributions(
        self, sample_shape: Any = (), seed: Any = None, value: Any = None, name: Any = None, **kwargs: Any
    ) -> tuple[Any, Any]:
        """Each variable's distribution given the draws before it, and the draws."""
        sizes, given = _shapes.as_sizes(sample_shape, "`sample_shape`"), self._given(value, kwargs)
        if self.use_vectorized_map and (sizes or self._leading(given)):
            raise NotImplementedError("An auto-batched model gives its distributions for only one draw at a time.")
        distributions, values = self._run(given, sizes, seed)
        names = self._names(distributions)
        return self._model_unflatten(distributions, names), self._model_unflatten(values, names)

    def log_prob(self, *args: Any, **kwargs: Any) -> tf.Tensor:
        """Takes a structure like a sample, or the variables one by one, by position or by name."""
        terms = self._log_prob_terms(self._complete(args, kwargs))
        if self._validate_args and len({tuple(term.shape) for term in terms if term.shape.is_fully_defined()}) > 1:
            raise ValueError(
                f"The variables' log densities have the shapes {', '.join(str(term.shape) for term in terms)}, which "
                "would be broadcast. Wrap the distributions in `Independent`, or use an auto-batched model."
            )
        if self._self_parameters["experimental_use_kahan_sum"]:
            return _special.precisely(lambda *wide: functools.reduce(operator.add, wide), *terms)
        return functools.reduce(operator.add, terms)

    def log_prob_parts(self, *args: Any, **kwargs: Any) -> Any:
        return self._model_unflatten(self._log_prob_terms(self._complete(args, kwargs)))

    def prob(self, *args: Any, **kwargs: Any) -> tf.Tensor:
        return tf.exp(self.log_prob(*args, **kwargs))

    def prob_parts(self, *args: Any, **kwargs: Any) -> Any:
        return tf.nest.map_structure(tf.exp, self.log_prob_parts(*args, **kwargs))

    unnormalized_log_prob, unnormalized_log_prob_parts, unnormalized_prob_parts = log_prob, log_prob_parts, prob_parts

    def experimental_pin(self, *args: Any, **kwargs: Any) -> Any:
        """The model with some variables fixed, as a function of the others."""
        from tenfold.probability.distributions._pinned import JointDistributionPinned

        return JointDistributionPinned(self, *args, **kwargs)

    def _sample(self, sizes: Sizes, seed: Any, **kwargs: Any) -> Any:
        return self.sample(sizes, seed, **kwargs)

    def _default_event_space_bijector(self, *args: Any, **kwargs: Any) -> Any:
        return self.experimental_pin(*args, **kwargs).experimental_default_event_space_bijector()

    def _model_coroutine(self) -> Generator[Any, Any, Any]:
        raise NotImplementedError

    def _names(self, distributions: Sequence[Any] | None = None) -> list[str]:
        """The variables' names, in the order of drawing. `distributions` are those of a run, if there has been one."""
        raise NotImplementedError

    def _model_flatten(self, value: Any) -> list[Any]:
        """The parts of a structure in the order of drawing, with `None` for those that it lacks."""
        if isinstance(value, Mapping):
            return self._by_name(value)
        if not isinstance(value, list | tuple):
            raise ValueError(f"A value of {type(self).__name__} has one part for each variable, but got {value!r}.")
        return list(value)

    def _model_unflatten(self, values: Sequence[Any], names: Sequence[str] | None = None) -> Any:
        raise NotImplementedError

    def _flat_resolve_names(self) -> list[str]:
        return self._names()

    def _by_name(self, named: Mapping[str, Any]) -> list[Any]:
        names = self._names()
        if unknown := [key for key in named if key not in names]:
            raise ValueError(f"The model has no variable called `{unknown[0]}`. Its variables are {names}.")
        return [named.get(key) for key in names]

    def _given(self, value: Any, named: Mapping[str, Any]) -> list[Any]:
        if value is not None and named:
            raise ValueError("Give values either in `value` or by name, not both.")
        return self._by_name(named) if named else [] if value is None else self._model_flatten(value)

    def _complete(self, args: Sequence[Any], kwargs: dict[str, Any]) -> list[Any]:
        named = {key: value for key, value in kwargs.items() if key != "name"}
        if list(named) == ["value"] and not args:
            return self._model_flatten(named["value"])
        if len(args) == 1 and not named and isinstance(args[0], list | tuple | Mapping):
            is_one_vector = isinstance(args[0], list) and len(args[0]) != 1 and len(self._names()) == 1
            return list(args) if is_one_vector else self._model_flatten(args[0])
        if not named:
            return list(args)
        values = self._by_name(named)
        if any(value is not None for value in values[: len(args)]):
            raise ValueError("A variable is given both by position and by name.")
        return [*args, *values[len(args) :]]

    def _walk(self, visit: Callable[[int, Any, bool], Any]) -> tuple[list[Any], list[Any]]:
        return walk(self._model_coroutine(), visit, needs_root=not self.use_vectorized_map)

    def _run(self, given: Sequence[Any], sizes: Sizes, seed: Any, draws: bool = True) -> tuple[list[Any], list[Any]]:
        """The distributions and values of one run, in which what is not given is drawn."""
        seeds = Seeds(seed)

        def visit(position: int, distribution: Any, is_root: bool) -> Any:
            value, seed = given[position] if position < len(given) else None, seeds.next_for(distribution)
            if value is not None and not any(part is None for part in tf.nest.flatten(value)):
                return as_value_of(distribution, value)
            if not draws:
                raise ValueError(f"The value of `{self._names()[position]}` is missing. The model has {self._names()}.")
            return distribution.sample(sizes if is_root else (), seed, **({} if value is None else {"value": value}))

        distributions, values = self._walk(visit)
        if len(given) > len(values):
            raise ValueError(f"The model has {len(values)} variables, but {len(given)} values were given.")
        return distributions, values

    def _prototypes(self) -> list[Any]:
        """The distributions of one run, whose draws leave the program's random numbers alone."""
        return self._run([], (), (0, 0))[0]

    def _parts(self) -> list[Part]:
        if self._self_parts is not None:
            return self._self_parts
        prototypes = self._prototypes()
        parts = [
            Part(name, each.dtype, each.batch_shape, each.event_shape, each.reparameterization_type)
            for name, each in zip(self._names(prototypes), prototypes, strict=True)
        ]
        if tf.executing_eagerly():
            self._self_parts = parts
        return parts

    def _batch_of(self, batch: Any) -> Any:
        if len(batch) < self._batch_ndims:
            raise ValueError(f"`batch_ndims` is {self._batch_ndims}, but a variable has the batch shape {batch}.")
        return batch[: self._batch_ndims]

    def _event_of(self, batch: Any, event: Any) -> Any:
        if self._batch_ndims is None:
            return event
        batches = batch if tf.nest.is_nested(batch) else tf.nest.map_structure(lambda _: batch, event)
        return tf.nest.map_structure(lambda b, e: b[self._batch_ndims :].concatenate(e), batches, event)

    def _as_tensors(self, shapes: Any, dynamic: Callable[[Any], Any]) -> Any:
        if all(shape.is_fully_defined() for shape in tf.nest.flatten(shapes)):
            return tf.nest.map_structure(lambda shape: _shapes.as_tensor(tuple(shape)), shapes)
        return self._model_unflatten([dynamic(each) for each in self._prototypes()])

    def _log_prob_terms(self, given: Sequence[Any]) -> list[tf.Tensor]:
        def terms(row: Sequence[Any], seed: Any = None) -> list[tf.Tensor]:
            distributions, values = self._run(row, (), None, draws=False)
            found = [each.log_prob(value) for each, value in zip(distributions, values, strict=True)]
            if self._batch_ndims is None:
                return found
            if self.use_vectorized_map:
                ranks = [_shapes.rank_of(term) for term in found]
            else:
                ranks = [max(len(shape) for shape in tf.nest.flatten(part.batch_shape)) for part in self._parts()]
            return [_shapes.sum_last(x, max(rank - self._batch_ndims, 0)) for x, rank in zip(found, ranks, strict=True)]

        leading = self._leading(given) if self.use_vectorized_map else ()
        return self._mapped(terms, given, leading) if leading else terms(given)

    def _with_ranks(self, given: Sequence[Any], ranks: Any = None) -> tuple[list[Any], list[tuple[Any, int]]]:
        """The given values as tensors, and for each leaf the rank that it has in one draw."""
        if all(value is None for value in given):
            return list(given), [(None, 0)] * len(given)
        values: list[Any] = []
        leaves: list[tuple[Any, int]] = []
        for position, (value, part) in enumerate(zip(given, self._parts(), strict=False)):
            values.append(None if value is None else as_value_of(part, value))
            events, batches = tf.nest.flatten(part.event_shape), tf.nest.flatten(part.batch_shape)
            own = [len(b) + len(e) for b, e in zip(batches * len(events), events, strict=False)]
            own = own if ranks is None else [ranks[position]]
            leaves += [(None, 0)] if value is None else zip(tf.nest.flatten(values[-1]), own, strict=True)
        return values + list(given[len(values) :]), leaves + [(None, 0)] * (len(given) - len(values))

    def _leading(self, given: Sequence[Any], ranks: Any = None) -> Sizes:
        """The axes that the given values have beyond those of one draw."""
        leaves = self._with_ranks(given, ranks)[1]
        return _shapes.broadcast(*[_shapes.split(_shapes.sizes_of(x), rank)[0] for x, rank in leaves if x is not None])

    def _mapped(self, run: Any, given: Sequence[Any], leading: Sizes, seeds: Any = None, ranks: Any = None) -> Any:
        """`run(values, seed)` for each draw among `given`, with results that have the axes `leading`."""
        values, leaves = self._with_ranks(given, ranks)
        rows = {} if seeds is None else {-1: seeds}
        for position, (x, rank) in enumerate(leaves):
            if x is not None and _shapes.rank_of(x) > rank:
                own = _shapes.split(_shapes.sizes_of(x), rank)[1]
                rows[position] = _shapes.reshaped(_shapes.spread(x, leading + own), (_shapes.count(leading), *own))

        def one(row: dict[int, tf.Tensor]) -> Any:
            flat = [row.get(position, x) for position, (x, _) in enumerate(leaves)]
            return run(tf.nest.pack_sequence_as(values, flat), row.get(-1))

        results = tf.vectorized_map(one, rows)
        return tf.nest.map_structure(lambda x: _shapes.reshaped(x, leading + _shapes.sizes_of(x)[1:]), results)
