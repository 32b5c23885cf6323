"""Datasets. In a graph an element is a flat list of tensors, among which a composite one is a variant."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import tenfold as tf
from tenfold._src.core import dtypes, errors
from tenfold._src.core.dispatch import apply
from tenfold._src.core.dtypes import DType
from tenfold._src.core.shapes import Shape
from tenfold._src.core.specs import TensorSpec
from tenfold._src.core.tensor import Tensor
from tenfold._src.data import (
    batching,
    combining,
    composites,
    host_ops,
    mapping,
    ordering,
    passing,
    recipes,
    sources,
)
from tenfold._src.data.dataset import Dataset, as_count, made
from tenfold._src.data.functions import ElementFunction
from tenfold._src.data.seeds import stream_for
from tenfold._src.data.stage import Listed, Stage
from tenfold._src.data.structure import Structure
from tenfold._src.tf_ops.entries.packing import three_variants
from tenfold._src.tf_ops.entries.sparse import parts
from tenfold._src.tf_ops.stages import PLAIN_STAGES
from tenfold._src.tf_ops.table import entry, known

Types = Sequence[DType]
Shapes = Sequence[Shape]
Tensors = list[Tensor]


def structure_of(types: Types, shapes: Shapes) -> Structure:
    return Structure(tuple(TensorSpec(shape, dtype) for dtype, shape in zip(types, shapes, strict=True)))


def as_dataset(variant: Any, function: Any = None, before: int = 0, after: int = 0) -> Dataset:
    """No op states the type of its input's elements. It is that which made the variant, or that `function` takes."""
    source = variant
    while getattr(source, "origin", None) is not None:
        source = source.origin
    if node := getattr(source, "node", None):
        element = node.attrs.get("element")
    else:
        held = source.operand.value
        element = held.item().element if held is not None and isinstance(held.item(), Stage) else None
    if element is None and function is not None:
        arguments = function.signature.inputs
        types = [each.dtype for each in arguments[before : len(arguments) - after]]
        element = types, [None] * len(types)
    return Dataset(variant, structure_of(*element) if element else ())


def typed(variant: Tensor) -> Dataset:
    if not (dataset := as_dataset(variant)).element_spec:
        raise errors.UnimplementedError(None, None, "This op needs a dataset that was made in the same function.")
    return dataset


def _tensors(values: Sequence[Any]) -> Tensors:
    """A ragged tensor or an optional value becomes a real variant here."""
    return list(map(tf.convert_to_tensor, values))


def _made(stage: type, types: Types, shapes: Shapes, *arguments: Any) -> Tensor:
    return made(stage, structure_of(types, shapes), *arguments)._variant_tensor


def _of_inputs(stage: type) -> Callable[..., Tensor]:
    """The entry of an op whose inputs are just the arguments of `stage`."""

    def make(source: Tensor, *inputs: Tensor, output_types: Types, output_shapes: Shapes) -> Tensor:
        arguments = [as_dataset(each) if each.dtype is dtypes.variant else each for each in (source, *inputs)]
        return _made(stage, output_types, output_shapes, *arguments)

    return make


for _name, _stage in PLAIN_STAGES.items():
    entry(_name)(_of_inputs(_stage))


@entry("OptionsDataset", "FinalizeDataset", "ModelDataset", "OptimizeDataset", "OptimizeDatasetV2")
@entry("MaxIntraOpParallelismDataset", "PrivateThreadPoolDataset", "WrapDatasetVariant", "UnwrapDatasetVariant")
@entry("RewriteDataset")
def _same_elements(source: Tensor, *hints: Tensor) -> Tensor:
    return source


@entry("DummySeedGenerator", "DummyMemoryCache")
def _unused_handle() -> Tensor:
    return apply(host_ops.MakeOptional, present=False)


@entry("TensorDataset")
def _one_element(components: Tensors, *, Toutput_types: Types, output_shapes: Shapes) -> Tensor:
    return _made(Listed, Toutput_types, output_shapes, [_tensors(components)])


@entry("ListDataset")
def _listed(tensors: Tensors, *, output_types: Types, output_shapes: Shapes) -> Tensor:
    tensors = _tensors(tensors)
    elements = [tensors[start : start + len(output_types)] for start in range(0, len(tensors), len(output_types))]
    return _made(Listed, output_types, output_shapes, elements)


@entry("TensorSliceDataset")
def _slices(components: Tensors, *, Toutput_types: Types, output_shapes: Shapes) -> Tensor:
    components = _tensors(components)
    return _made(sources.Slices, Toutput_types, output_shapes, components, Structure.of(tuple(components)))


@entry("RangeDataset")
def _range(start: Tensor, stop: Tensor, step: Tensor, *, output_types: Types) -> Tensor:
    return _made(sources.Range, output_types, [()], start, stop, step, output_types[0])


def _stream(seed: Tensor, seed2: Tensor) -> Tensor:
    """Two zeros stand for no seed."""
    given, is_unseeded = tf.stack([0, seed2, seed]), (seed == 0) & (seed2 == 0)
    return given if tf.get_static_value(is_unseeded) == np.False_ else tf.where(is_unseeded, stream_for(None), given)


@entry("RandomDataset", "RandomDatasetV2")
def _random(seed: Tensor, seed2: Tensor, *generator: Tensor, rerandomize_each_iteration: bool = False) -> Tensor:
    return _made(sources.Random, [dtypes.int64], [()], _stream(seed, seed2), rerandomize_each_iteration)


@entry("ShuffleDataset", "ShuffleDatasetV3")
def _shuffle(
    source: Tensor, *inputs: Tensor, reshuffle_each_iteration: bool, output_types: Types, output_shapes: Shapes
) -> Tensor:
    arguments = as_dataset(source), inputs[0], _stream(*inputs[1:3]), reshuffle_each_iteration
    return _made(ordering.Shuffle, output_types, output_shapes, *arguments)


@entry("ShuffleAndRepeatDataset", "ShuffleAndRepeatDatasetV2")
def _shuffle_and_repeat(
    source: Tensor, *inputs: Tensor, reshuffle_each_iteration: bool, output_types: Types, output_shapes: Shapes
) -> Tensor:
    element: dict[str, Any] = {"output_types": output_types, "output_shapes": output_shapes}
    shuffled = _shuffle(source, *inputs, reshuffle_each_iteration=reshuffle_each_iteration, **element)
    return Dataset(shuffled, structure_of(output_types, output_shapes)).repeat(inputs[3])._variant_tensor


@entry("CacheDataset", "CacheDatasetV2")
def _cache(source: Tensor, filename: Tensor, *memory: Tensor, output_types: Types, output_shapes: Shapes) -> Tensor:
    return Dataset(source, structure_of(output_types, output_shapes)).cache(filename)._variant_tensor


@entry("IgnoreErrorsDataset")
def _ignore_errors(source: Tensor, *, log_warning: bool, output_types: Types, output_shapes: Shapes) -> Tensor:
    return _made(passing.IgnoreErrors, output_types, output_shapes, as_dataset(source), log_warning)


@entry("ZipDataset")
def _zip(inputs: Tensors, *, output_types: Types, output_shapes: Shapes) -> Tensor:
    return _made(combining.Zip, output_types, output_shapes, list(map(as_dataset, inputs)))


@entry("DirectedInterleaveDataset")
def _choose(
    choices: Tensor, inputs: Tensors, *, stop_on_empty_dataset: bool = False, output_types: Types, output_shapes: Shapes
) -> Tensor:
    arguments = list(map(as_dataset, inputs)), as_dataset(choices), stop_on_empty_dataset
    return _made(combining.Choose, output_types, output_shapes, *arguments)


@entry("BatchDataset", "BatchDatasetV2", "ParallelBatchDataset")
def _batch(source: Tensor, size: Tensor, *others: Tensor, output_types: Types, output_shapes: Shapes) -> Tensor:
    many, drop = structure_of(output_types, output_shapes), others[-1] if others else tf.constant(False)
    return made(batching.Batch, many, as_dataset(source), size, drop, composites.unbatched(many), many)._variant_tensor


@entry("PaddedBatchDataset", "PaddedBatchDatasetV2")
def _padded_batch(
    source: Tensor, size: Tensor, sizes: Tensors, values: Tensors, *drop: Tensor, output_shapes: Shapes
) -> Tensor:
    arguments = as_dataset(source), size, drop[0] if drop else tf.constant(False), sizes, values
    return _made(batching.PaddedBatch, [each.dtype for each in values], output_shapes, *arguments)


@entry("UnbatchDataset")
def _unbatch(source: Tensor, *, output_types: Types, output_shapes: Shapes) -> Tensor:
    many = composites.batched(structure_of(output_types, output_shapes), None)
    return _made(batching.Unbatch, output_types, output_shapes, as_dataset(source), many)


@entry("RebatchDatasetV2")
def _rebatch(source: Tensor, sizes: Tensor, drop: Tensor, *, output_types: Types, output_shapes: Shapes) -> Tensor:
    many = composites.batched(composites.unbatched(structure_of(output_types, output_shapes)), None)
    return Dataset(source, many).rebatch(sizes, drop)._variant_tensor


@entry("DenseToSparseBatchDataset")
def _sparse_batch(source: Tensor, size: Tensor, row_shape: Tensor) -> Tensor:
    def packed(batch: Any) -> Tensor:
        return three_variants(parts(batch), by_row=False)

    rows = Dataset(source, *typed(source).element_spec)
    return rows.sparse_batch(size, known(row_shape)).map(packed)._variant_tensor


@entry("WindowDataset")
def _window(source: Tensor, *settings: Tensor, output_types: Types, output_shapes: Shapes) -> Tensor:
    spans = tuple(structure_of(output_types, output_shapes).spans)
    return _made(batching.Window, output_types, output_shapes, as_dataset(source), *settings, spans)


def _callee(function: Any, captured: Tensors, takes: Structure) -> ElementFunction:
    return ElementFunction(lambda *element: tuple(function(*element, *captured)), takes, lambda: None)


def _calling(function: Any, source: Tensor, captured: Tensors) -> tuple[Dataset, ElementFunction]:
    dataset = as_dataset(source, function, after=len(captured))
    return dataset, _callee(function, captured, dataset._structure)


@entry("MapDataset", "ParallelMapDataset", "ParallelMapDatasetV2")
def _map(
    source: Tensor, captured: Tensors, *calls: Tensor, f: Any, output_types: Types, output_shapes: Shapes
) -> Tensor:
    parallel = as_count(calls[0]) if calls else None
    return _made(mapping.Map, output_types, output_shapes, *_calling(f, source, captured), parallel)


@entry("MapAndBatchDataset")
def _map_and_batch(
    source: Tensor, captured: Tensors, *settings: Tensor, f: Any, output_types: Types, output_shapes: Shapes
) -> Tensor:
    single = [shape and shape[1:] for shape in output_shapes]
    mapped = _map(source, captured, settings[1], f=f, output_types=output_types, output_shapes=single)
    return _batch(mapped, *settings, output_types=output_types, output_shapes=output_shapes)


def _by_predicate(stage: type) -> Callable[..., Tensor]:
    def make(
        source: Tensor, captured: Tensors, *calls: Tensor, predicate: Any, output_types: Types, output_shapes: Shapes
    ) -> Tensor:
        return _made(stage, output_types, output_shapes, *_calling(predicate, source, captured))

    return make


entry("FilterDataset", "ParallelFilterDataset")(_by_predicate(mapping.Filter))
entry("TakeWhileDataset")(_by_predicate(mapping.TakeWhile))


@entry("FlatMapDataset")
def _flat_map(source: Tensor, captured: Tensors, *, f: Any, output_types: Types, output_shapes: Shapes) -> Tensor:
    return _made(mapping.FlatMap, output_types, output_shapes, *_calling(f, source, captured))


@entry("InterleaveDataset", "ParallelInterleaveDatasetV2", "ParallelInterleaveDatasetV3", "ParallelInterleaveDatasetV4")
def _interleave(
    source: Tensor, captured: Tensors, *settings: Tensor, f: Any, output_types: Types, output_shapes: Shapes
) -> Tensor:
    """The settings are the cycle's and the block's lengths, perhaps sizes of buffers, and perhaps a number of calls."""
    arguments = *_calling(f, source, captured), *settings[:2], settings[-1] if settings[2:] else None
    return _made(mapping.Interleave, output_types, output_shapes, *arguments)


@entry("ParallelInterleaveDataset", "LegacyParallelInterleaveDatasetV2")
def _older_interleave(
    source: Tensor, captured: Tensors, *settings: Tensor, f: Any, output_types: Types, output_shapes: Shapes
) -> Tensor:
    return _interleave(source, captured, *settings[:2], f=f, output_types=output_types, output_shapes=output_shapes)


@entry("GroupByReducerDataset")
def _group_by_reducer(
    source: Tensor, *captured: Tensors, key_func: Any, init_func: Any, reduce_func: Any, finalize_func: Any
) -> Tensor:
    reducer = tf.data.experimental.Reducer(
        lambda key: tuple(init_func(key, *captured[1])),
        lambda state, element: tuple(reduce_func(*state, *element, *captured[2])),
        lambda *state: tuple(finalize_func(*state, *captured[3])),
    )
    grouped = tf.data.experimental.group_by_reducer(lambda *element: key_func(*element, *captured[0])[0], reducer)
    return grouped(as_dataset(source, key_func, after=len(captured[0])))._variant_tensor


@entry("GroupByWindowDataset")
def _group_by_window(
    source: Tensor,
    *captured: Tensors,
    key_func: Any,
    reduce_func: Any,
    window_size_func: Any,
    output_types: Types,
    output_shapes: Shapes,
) -> Tensor:
    key, windows = structure_of([dtypes.int64], [()]), structure_of([dtypes.int64, dtypes.variant], [(), ()])
    sizer = _callee(window_size_func, captured[2], key)
    groups = made(mapping.GroupByWindow, windows, *_calling(key_func, source, captured[0]), sizer)
    return _made(mapping.FlatMap, output_types, output_shapes, groups, _callee(reduce_func, captured[1], windows))


@entry("ScanDataset")
def _scan(
    source: Tensor, initial: Tensors, captured: Tensors, *, f: Any, output_types: Types, output_shapes: Shapes
) -> Tensor:
    def step(state: Tensors, element: Tensors) -> Any:
        results = tuple(f(*state, *element, *captured))
        return results[: len(state)], results[len(state) :]

    dataset = as_dataset(source, f, len(initial), len(captured))
    function, tensors, _ = recipes.stateful_function(dataset, tuple(initial), step, has_output=True)
    return _made(mapping.Scan, output_types, output_shapes, dataset, function, tensors)


@entry("ReduceDataset")
def _reduce(source: Tensor, initial: Tensors, captured: Tensors, *, f: Any) -> Any:
    dataset = as_dataset(source, f, len(initial), len(captured))
    return dataset.reduce(tuple(initial), lambda state, element: tuple(f(*state, *element, *captured)))
