"""`tf.data.Dataset`: each method works out the type of the new elements, and makes a stage."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tenfold._src.core import dtypes, nest
from tenfold._src.core.context import context
from tenfold._src.core.conversion import convert_to_tensor, get_static_value
from tenfold._src.core.dispatch import apply
from tenfold._src.core.shapes import TensorShape
from tenfold._src.core.specs import CompositeTensor, TensorSpec
from tenfold._src.core.tensor import Tensor
from tenfold._src.data import (
    batching,
    caching,
    combining,
    composites,
    host_ops,
    mapping,
    ordering,
    passing,
    recipes,
    sources as _sources,
)
from tenfold._src.data.functions import ElementFunction
from tenfold._src.data.iterator import Iterator, NumpyIterator
from tenfold._src.data.optional import VariantSpec
from tenfold._src.data.options import Options
from tenfold._src.data.seeds import stream_for
from tenfold._src.data.stage import AUTOTUNE, INFINITE, Listed
from tenfold._src.data.structure import Element, Structure, leaves_up_to, normalise
from tenfold._src.ops.array import stacking
from tenfold._src.ops.math import casting
from tenfold._src.staging.failure import cannot_stage
from tenfold._src.state.trackable import SavedDataset

Function = Callable[..., Any]
_INT64 = np.iinfo(np.int64)


def as_count(value: Any) -> Tensor:
    tensor = convert_to_tensor(value, dtype_hint=dtypes.int64)
    if not tensor.dtype.is_integer:
        raise TypeError(f"A dataset needs an integer here, but got {value!r}.")
    return casting.cast(tensor, dtypes.int64)


def _optional_count(value: Any) -> Tensor | None:
    return None if value is None else as_count(value)


def _batch_arguments(batch_size: Any, drop_remainder: Any) -> tuple[Tensor, Tensor, int | None]:
    """The two as tensors, and the size that every batch is known to have."""
    size, drop = as_count(batch_size), convert_to_tensor(drop_remainder, dtypes.bool)
    known = get_static_value(size) if get_static_value(drop) else None
    return size, drop, None if known is None or known.ndim or known < 0 else int(known)


def require_datasets(values: Sequence[Any], what: str) -> None:
    for value in values:
        if not isinstance(value, Dataset):
            raise TypeError(f"{what} must be a `tf.data.Dataset`, but got a {type(value).__name__}.")


def made(stage: type, structure: Structure, *arguments: Any) -> Dataset:
    """The dataset for `stage(*arguments)`. It has the options of the datasets among those."""
    dataset = Dataset(host_ops.make_stage(stage, structure, *arguments), structure)
    flat = (each for given in arguments for each in (given if type(given) is list else [given]))
    dataset._sources = tuple(each for each in flat if isinstance(each, Dataset))
    for source in dataset._sources:
        if source._options is not None:
            dataset._options = source._options if dataset._options is None else dataset._options.merge(source._options)
    return dataset


class Dataset(CompositeTensor, SavedDataset):
    """A lazy sequence of elements, each a nest of tensors, that can be passed over many times."""

    _options: Options | None = None
    # A program may free what a dataset reads once the object dies, so whatever is made from it keeps it alive.
    _sources: tuple[Dataset, ...] = ()

    def __init__(self, variant_tensor: Tensor, element_spec: Any) -> None:
        self._variant_tensor = variant_tensor
        self._structure = Structure.given(element_spec)

    @property
    def element_spec(self) -> Any:
        """The specs of each element."""
        return self._structure.spec

    @property
    def _type_spec(self) -> DatasetSpec:
        return DatasetSpec(self._structure, self._variant_tensor.dims)

    @property
    def _batch_size(self) -> int:
        """Keras reads this. As in TensorFlow, a dataset has it only if its last step was `batch`."""
        if not isinstance(stage := self._variant_tensor.array.item(), batching.Batch):
            raise AttributeError("_batch_size")
        return stage._size

    def _as_stage_argument(self) -> host_ops.Split:
        return [self._variant_tensor], host_ops.AsStage()

    @staticmethod
    def _stack(datasets: Sequence[Dataset]) -> Dataset:
        """A list of datasets as one leaf of an element, which can be sliced."""
        structure = recipes.common_structure(datasets)
        return Dataset(stacking.stack([each._variant_tensor for each in datasets]), structure)

    def _then(self, stage: type, *arguments: Any) -> Dataset:
        return made(stage, self._structure, self, *arguments)

    def _first(self) -> Element | None:
        return next(self._variant_tensor.array.item().open().items, None)

    def _function(self, function: Function, **options: Any) -> ElementFunction:
        return ElementFunction(function, self._structure, self._first, **options)

    def __iter__(self) -> Iterator:
        element = host_ops.element_type(self._structure)
        return Iterator(apply(host_ops.MakeIterator, self._variant_tensor, element=element), self._structure, self)

    def __tf_iterate__(self) -> Callable[[], tuple[Tensor, Any]]:
        return self.__iter__().__tf_iterate__()

    def __bool__(self) -> bool:
        return True

    def __len__(self) -> int:
        if context.graph is not None:
            cannot_stage("`len` needs a dataset that exists already. Use `dataset.cardinality()`.")
        count = int(self.cardinality().array)
        if count < 0:
            raise TypeError("The dataset is infinite." if count == INFINITE else "The dataset length is unknown.")
        return count

    def __repr__(self) -> str:
        return f"<{type(self).__name__} element_spec={self._structure}>"

    def as_numpy_iterator(self) -> NumpyIterator:
        """An iterator that gives NumPy values in place of tensors."""
        if context.graph is not None:
            cannot_stage("`as_numpy_iterator` needs the values of a dataset's elements.")
        if any(isinstance(leaf, VariantSpec) for leaf in self._structure.leaves):
            raise TypeError(f"Elements of the type {self._structure} have no NumPy values.")
        return NumpyIterator(self)

    def cardinality(self) -> Tensor:
        """The number of elements, `INFINITE_CARDINALITY` or `UNKNOWN_CARDINALITY`. No element is computed."""
        return apply(host_ops.Cardinality, self._variant_tensor)

    def options(self) -> Options:
        """The options of this dataset and its inputs, which cannot be changed."""
        return Options()._merged(self._options or Options(), frozen=True)

    def with_options(self, options: Options, name: str | None = None) -> Dataset:
        """The same elements, with `options` added to those that are set already."""
        dataset = Dataset(self._variant_tensor, self._structure)
        dataset._options, dataset._sources = (self._options or Options()).merge(options), (self,)
        return dataset

    def apply(self, transformation_func: Callable[[Dataset], Dataset]) -> Dataset:
        """`transformation_func(self)`, written so that it can be chained."""
        dataset = transformation_func(self)
        require_datasets([dataset], "The result of `transformation_func`")
        return dataset

    @staticmethod
    def from_tensors(tensors: Any, name: str | None = None) -> Dataset:
        """A dataset whose one element is `tensors`."""
        element = normalise(tensors)
        structure = Structure.of(element)
        return made(Listed, structure, [structure.tensors(element)])

    @staticmethod
    def from_tensor_slices(tensors: Any, name: str | None = None) -> Dataset:
        """A dataset of the slices of `tensors` along their first axis."""
        element = normalise(tensors)
        whole = Structure.of(element)
        if not whole.parts:
            raise ValueError("`from_tensor_slices` needs at least one tensor.")
        single = composites.unbatched(whole)
        lengths = {leaf.shape[0] for leaf in whole.leaves if getattr(leaf, "shape", None)} - {None}
        if len(lengths) > 1:
            raise ValueError(f"The tensors to slice must have one length, but have the lengths {sorted(lengths)}.")
        return made(_sources.Slices, single, whole.tensors(element), whole)

    @staticmethod
    def from_generator(
        generator: Function,
        output_types: Any = None,
        output_shapes: Any = None,
        args: Any = None,
        output_signature: Any = None,
        name: str | None = None,
    ) -> Dataset:
        """A dataset of what `generator(*args)` yields. It is called again for each pass."""
        if not callable(generator):
            raise TypeError("`generator` must be a function that returns an iterable, so that each pass can call it.")
        if (output_signature is None) == (output_types is None) or (output_types is None and output_shapes is not None):
            raise TypeError("Give either `output_signature`, or `output_types` with or without `output_shapes`.")
        if output_signature is None:
            types = nest.flatten(output_types)
            sizes = [None] * len(types) if output_shapes is None else leaves_up_to(output_types, output_shapes)
            output_signature = nest.pack_sequence_as(output_types, list(builtins.map(TensorSpec, sizes, types)))
        structure = Structure(output_signature)
        arguments = [convert_to_tensor(each) for each in (() if args is None else args)]
        return made(_sources.Generated, structure, generator, arguments, structure)

    @staticmethod
    def range(*args: Any, **kwargs: Any) -> Dataset:
        """The numbers of Python's `range(*args)`, as int64 or as `output_type`."""
        dtype = dtypes.as_dtype(kwargs.pop("output_type", dtypes.int64))
        if not 1 <= len(args) <= 3 or set(kwargs) - {"name"}:
            raise ValueError("`Dataset.range` takes `stop`, `start, stop` or `start, stop, step`, by position.")
        bounds = (0, args[0], 1) if len(args) == 1 else (*args, 1)[:3]
        return made(_sources.Range, Structure(TensorSpec((), dtype)), *builtins.map(as_count, bounds), dtype)

    @staticmethod
    def counter(start: Any = 0, step: Any = 1, dtype: Any = dtypes.int64, name: str | None = None) -> Dataset:
        """The numbers from `start` onwards, without end."""
        first, stride = convert_to_tensor(start, dtype), convert_to_tensor(step, dtype)
        return Dataset.from_tensors(0).repeat().scan(first, lambda number, _: (number + stride, number))

    @staticmethod
    def random(seed: Any = None, rerandomize_each_iteration: bool | None = None, name: str | None = None) -> Dataset:
        """Random integers of 32 bits, without end."""
        structure = Structure(TensorSpec((), dtypes.int64))
        return made(_sources.Random, structure, stream_for(seed), seed is None or bool(rerandomize_each_iteration))

    @staticmethod
    def list_files(
        file_pattern: Any, shuffle: bool | None = None, seed: Any = None, name: str | None = None
    ) -> Dataset:
        """The names of the files that match any of the patterns, shuffled unless `shuffle` is false."""
        from tenfold._src.data import files

        return files.list_files(file_pattern, shuffle is None or shuffle, seed)

    @staticmethod
    def zip(*args: Any, datasets: Any = None, name: str | None = None) -> Dataset:
        """Elements that are nested as the datasets are, until the shortest of them ends."""
        if bool(args) == (datasets is not None):
            raise TypeError("Give the datasets to zip either by position or as `datasets`.")
        datasets = datasets if not args else args[0] if len(args) == 1 else args
        if isinstance(datasets, list):
            raise TypeError("`Dataset.zip` takes a tuple or a dict of datasets, not a list.")
        sources = nest.flatten(datasets)
        require_datasets(sources, "What is zipped")
        spec = nest.pack_sequence_as(datasets, [source.element_spec for source in sources])
        return made(combining.Zip, Structure(spec), sources)

    sample_from_datasets = staticmethod(recipes.sample_from_datasets)
    choose_from_datasets = staticmethod(recipes.choose_from_datasets)

    def concatenate(self, dataset: Dataset, name: str | None = None) -> Dataset:
        """These elements, and then those of `dataset`."""
        return made(combining.Concatenate, recipes.common_structure([self, dataset]), self, dataset)

    def enumerate(self, start: Any = 0, name: str | None = None) -> Dataset:
        """Pairs of a position, counted from `start`, and an element."""
        return Dataset.zip(Dataset.range(start, _INT64.max), self)

    def take(self, count: Any, name: str | None = None) -> Dataset:
        """The first `count` elements, or all if that is -1."""
        return self._then(ordering.Take, as_count(count))

    def skip(self, count: Any, name: str | None = None) -> Dataset:
        """All but the first `count` elements, or none if that is -1."""
        return self._then(ordering.Skip, as_count(count))

    def shard(self, num_shards: Any, index: Any, name: str | None = None) -> Dataset:
        """One element in every `num_shards`, starting from number `index`."""
        return self._then(ordering.Shard, as_count(num_shards), as_count(index))

    def repeat(self, count: Any = None, name: str | None = None) -> Dataset:
        """`count` passes one after another, or passes without end."""
        return self._then(ordering.Repeat, as_count(-1 if count is None else count))

    def shuffle(
        self, buffer_size: Any, seed: Any = None, reshuffle_each_iteration: bool = True, name: str | None = None
    ) -> Dataset:
        """Each element is drawn at random from a buffer of the next `buffer_size`."""
        reshuffle = reshuffle_each_iteration is None or bool(reshuffle_each_iteration)
        return self._then(ordering.Shuffle, as_count(buffer_size), stream_for(seed), reshuffle)

    def prefetch(self, buffer_size: Any, name: str | None = None) -> Dataset:
        """The same elements, up to `buffer_size` of which are prepared ahead in another thread."""
        return self._then(passing.Prefetch, as_count(AUTOTUNE if buffer_size is None else buffer_size))

    def cache(self, filename: Any = "", name: str | None = None) -> Dataset:
        """The elements of the first complete pass, kept in memory or in a file whose name starts with `filename`."""
        prefix = recipes.as_paths(filename)
        if get_static_value(prefix) == b"":
            return self._then(caching.MemoryCache)
        if dtypes.variant in self._structure.dtypes:
            raise TypeError(f"Elements of the type {self._structure} cannot be cached in a file.")
        return self._then(caching.FileCache, prefix, self._structure)

    def ignore_errors(self, log_warning: bool = False, name: str | None = None) -> Dataset:
        """The elements that can be computed without an error."""
        return self._then(passing.IgnoreErrors, log_warning)

    def unique(self, name: str | None = None) -> Dataset:
        """The first of each set of equal elements."""
        if getattr(self.element_spec, "dtype", None) not in (dtypes.int32, dtypes.int64, dtypes.string):
            raise TypeError(f"`unique` needs single tensors of int32, int64 or string, but got {self._structure}.")
        return self._then(passing.Unique)

    def map(
        self,
        map_func: Function,
        num_parallel_calls: Any = None,
        deterministic: bool | None = None,
        synchronous: bool | None = None,
        use_unbounded_threadpool: bool = False,
        name: str | None = None,
    ) -> Dataset:
        """`map_func` of each element, in order. The function is staged, and a tuple is spread over its arguments."""
        if synchronous and num_parallel_calls is not None:
            raise ValueError("A `synchronous` map cannot have `num_parallel_calls`.")
        function = self._function(map_func)
        return made(mapping.Map, function.gives, self, function, _optional_count(num_parallel_calls))

    def _predicate(self, predicate: Function) -> ElementFunction:
        function = self._function(predicate)
        if not function.gives.is_compatible_with(Structure(TensorSpec((), dtypes.bool))):
            raise ValueError(f"A predicate must return a scalar bool tensor, but returns {function.gives}.")
        return function

    def filter(self, predicate: Function, name: str | None = None) -> Dataset:
        """The elements of which `predicate` is true."""
        return self._then(mapping.Filter, self._predicate(predicate))

    def take_while(self, predicate: Function, name: str | None = None) -> Dataset:
        """The elements before the first of which `predicate` is false."""
        return self._then(mapping.TakeWhile, self._predicate(predicate))

    def _flattening(self, stage: type, map_func: Function, *arguments: Any) -> Dataset:
        function = self._function(map_func)
        if not isinstance(function.gives.spec, DatasetSpec):
            raise TypeError(f"The function must return a `tf.data.Dataset`, but returns {function.gives}.")
        return made(stage, function.gives.spec._structure, self, function, *arguments)

    def flat_map(self, map_func: Function, name: str | None = None) -> Dataset:
        """The elements of the datasets that `map_func` gives, one dataset after another."""
        return self._flattening(mapping.FlatMap, map_func)

    def interleave(
        self,
        map_func: Function,
        cycle_length: Any = None,
        block_length: Any = None,
        num_parallel_calls: Any = None,
        deterministic: bool | None = None,
        name: str | None = None,
    ) -> Dataset:
        """`block_length` elements in turn from each of `cycle_length` of the datasets that `map_func` gives."""
        cycle = as_count(AUTOTUNE if cycle_length is None else cycle_length)
        block = as_count(1 if block_length is None else block_length)
        return self._flattening(mapping.Interleave, map_func, cycle, block, _optional_count(num_parallel_calls))

    def scan(self, initial_state: Any, scan_func: Function, name: str | None = None) -> Dataset:
        """The outputs of `state, output = scan_func(state, element)`."""
        function, initial, _ = recipes.stateful_function(self, initial_state, scan_func, has_output=True)
        return made(mapping.Scan, Structure(function.gives.spec[1]), self, function, initial)

    def reduce(self, initial_state: Any, reduce_func: Function, name: str | None = None) -> Any:
        """The last state of `state = reduce_func(state, element)`."""
        function, initial, state = recipes.stateful_function(self, initial_state, reduce_func, has_output=False)
        return made(mapping.Reduce, state, self, function, initial).__iter__().get_next()

    def get_single_element(self, name: str | None = None) -> Any:
        """The element of a dataset that has exactly one."""
        return self._then(passing.SingleElement).__iter__().get_next()

    def batch(
        self,
        batch_size: Any,
        drop_remainder: Any = False,
        num_parallel_calls: Any = None,
        deterministic: bool | None = None,
        name: str | None = None,
    ) -> Dataset:
        """Stacks of `batch_size` elements. The last may be shorter, unless `drop_remainder` is set."""
        size, drop, known = _batch_arguments(batch_size, drop_remainder)
        many = composites.batched(self._structure, known)
        return made(batching.Batch, many, self, size, drop, self._structure, many)

    def padded_batch(
        self,
        batch_size: Any,
        padded_shapes: Any = None,
        padding_values: Any = None,
        drop_remainder: Any = False,
        name: str | None = None,
    ) -> Dataset:
        """Batches of elements padded to `padded_shapes`, where an unknown size means the largest in the batch."""
        size, drop, known = _batch_arguments(batch_size, drop_remainder)
        sizes, values, padded = batching.padding_for(self._structure, padded_shapes, padding_values)
        return made(batching.PaddedBatch, composites.batched(padded, known), self, size, drop, sizes, values)

    def ragged_batch(
        self,
        batch_size: Any,
        drop_remainder: Any = False,
        row_splits_dtype: Any = dtypes.int64,
        name: str | None = None,
    ) -> Dataset:
        """Batches in which the tensors whose shapes are not fully known become ragged."""
        size, drop, known = _batch_arguments(batch_size, drop_remainder)
        many = composites.ragged_batched(self._structure, known, dtypes.as_dtype(row_splits_dtype))
        return made(batching.Batch, many, self, size, drop, self._structure, many)

    def unbatch(self, name: str | None = None) -> Dataset:
        """The slices of each element along its first axis."""
        return made(batching.Unbatch, composites.unbatched(self._structure), self, self._structure)

    def rebatch(self, batch_size: Any, drop_remainder: Any = False, name: str | None = None) -> Dataset:
        """The rows of these batches, in batches of another size, or of each of a list of sizes in turn."""
        if as_count(batch_size).ndim:
            from tenfold._src.data import reshaping as reshaping

            return reshaping.batches_of(self.unbatch(), as_count(batch_size), drop_remainder)
        return self.unbatch().batch(batch_size, drop_remainder)

    def window(
        self, size: Any, shift: Any = None, stride: Any = 1, drop_remainder: Any = False, name: str | None = None
    ) -> Dataset:
        """Windows of `size` elements that are `stride` apart, one every `shift`. Each leaf of one is a dataset."""
        windows = self._structure.with_leaves(DatasetSpec(leaf) for leaf in self._structure.leaves)
        counts = [as_count(each) for each in (size, size if shift is None else shift, stride)]
        drop = convert_to_tensor(drop_remainder, dtypes.bool)
        return made(batching.Window, windows, self, *counts, drop, tuple(self._structure.spans))

    def sparse_batch(self, batch_size: Any, row_shape: Any, name: str | None = None) -> Dataset:
        """Sparse batches of dense elements, each of which may be smaller than `row_shape`."""
        from tenfold._src.data import reshaping as reshaping

        return reshaping.sparse_batch(self, batch_size, row_shape)

    def rejection_resample(
        self,
        class_func: Function,
        target_dist: Any,
        initial_dist: Any = None,
        seed: Any = None,
        name: str | None = None,
    ) -> Dataset:
        """Pairs of a class and an element, with elements dropped at random so that the classes follow `target_dist`.

        Without `initial_dist`, the classes' frequencies are estimated from the elements so far.
        """
        from tenfold._src.data import reshaping

        return reshaping.rejection_resample(self, class_func, target_dist, initial_dist, seed)

    def save(self, path: Any, compression: Any = None, shard_func: Any = None, checkpoint_args: Any = None) -> None:
        """Write the elements into the folder `path`, for `Dataset.load`."""
        from tenfold._src.data import stored as stored

        stored.save(self, path, compression, shard_func, checkpoint_args)

    @staticmethod
    def load(
        path: Any, element_spec: Any = None, compression: Any = None, reader_func: Any = None, wait: bool = False
    ) -> Dataset:
        """The elements that `save` wrote into the folder `path`."""
        from tenfold._src.data import stored

        return stored.load(path, element_spec, compression, reader_func, wait)

    group_by_window = recipes.group_by_window
    bucket_by_sequence_length = recipes.bucket_by_sequence_length


class DatasetSpec(VariantSpec):
    """The spec of a `tf.data.Dataset`."""

    value_type = Dataset

    def __init__(self, element_spec: Any, dataset_shape: Any = ()) -> None:
        super().__init__(element_spec)
        self._shape = TensorShape(dataset_shape)

    def _serialize(self) -> tuple[Any, ...]:
        return self._structure, self._shape

    @property
    def _component_specs(self) -> TensorSpec:
        return TensorSpec(self._shape, dtypes.variant)

    def _batch(self, batch_size: int | None) -> DatasetSpec:
        return DatasetSpec(self._structure, self._component_specs._batch(batch_size).shape)

    def _unbatch(self) -> DatasetSpec:
        return DatasetSpec(self._structure, self._component_specs._unbatch().shape)
