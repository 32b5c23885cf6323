"""Making datasets, stage by stage. A composite element is written as its flat components."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import tenfold as tf
from tenfold._src.core import dtypes
from tenfold._src.core.dtypes import DType
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.data import batching, caching, combining, composites, files, mapping, ordering, passing, sources
from tenfold._src.data.host_ops import ElementType, Fixed, ListOf
from tenfold._src.data.runners import AsCallee
from tenfold._src.data.stage import Listed
from tenfold._src.data.structure import Structure
from tenfold._src.tf_ops.exporting.table import NoForm, raw, rule
from tenfold._src.tf_ops.exporting.translating import TranslatedGraph, function_of
from tenfold._src.tf_ops.stages import PLAIN_STAGES

# The attributes `output_types` and `output_shapes`.
Output = dict[str, Any]
# Each takes the output's attributes and then the stage's arguments.
_WRITERS: dict[type, Callable[..., Any]] = {}
_BUFFER_BYTES = 1 << 18


class _Callee(NamedTuple):
    graph: TranslatedGraph
    captured: list[Tensor]


def output_of(element: ElementType) -> Output:
    if element is None:
        raise NoForm("from a model of format 1, which does not state the type of its elements")
    if not element[0]:
        raise NoForm("for elements that hold no tensor")
    return {"output_types": tuple(element[0]), "output_shapes": tuple(element[1])}


def _argument(build: Any, tensors: Sequence[Tensor]) -> Any:
    if isinstance(build, Fixed):
        return build.value
    if isinstance(build, ListOf):
        remaining = iter(tensors)
        return [_argument(part, list(itertools.islice(remaining, count))) for count, part in build.parts]
    if isinstance(build, AsCallee):
        captured = tensors[:-1] if build.draws else tensors
        operands = [Operand(each.dtype, each.dims) for each in build.graph.parameters[: build.arity]]
        graph = function_of("element_function", build.graph, operands + [each.operand for each in captured])
        return _Callee(graph, [*captured, *graph.captured])
    return tensors[0]


@rule("MakeDataset")
def _make(*inputs: Tensor, stage: type, arguments: Any, element: ElementType = None) -> Any:
    if stage not in _WRITERS:
        raise NoForm(f"for the stage {stage.__name__.lstrip('_')}")
    return _WRITERS[stage](output_of(element), *_argument(arguments, inputs))


def _writes(stage: type) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return lambda writer: _WRITERS.setdefault(stage, writer)


def _plainly(op: str) -> Callable[..., Any]:
    return lambda output, *arguments: getattr(raw, op)(*arguments, **output)


_WRITERS.update({stage: _plainly(op) for op, stage in PLAIN_STAGES.items()})
_WRITERS[combining.Zip] = _plainly("ZipDataset")


def _require_dense(structure: Structure) -> None:
    if not composites.is_dense(structure):
        raise NoForm("for batches or slices of ragged or sparse tensors")


@_writes(Listed)
def _listed(output: Output, elements: list[list[Tensor]]) -> Any:
    if len(elements) == 1:
        return raw.TensorDataset(elements[0], output_shapes=output["output_shapes"])
    return raw.ListDataset(list(itertools.chain(*elements)), **output)


@_writes(sources.Slices)
def _slices(output: Output, columns: list[Tensor], structure: Structure) -> Any:
    _require_dense(structure)
    return raw.TensorSliceDataset(columns, output_shapes=output["output_shapes"])


@_writes(sources.Range)
def _range(output: Output, start: Tensor, stop: Tensor, step: Tensor, dtype: DType) -> Any:
    return raw.RangeDataset(start, stop, step, **output)


@_writes(sources.Random)
def _random(output: Output, stream: Tensor, renewed: bool) -> Any:
    generator = raw.DummySeedGenerator()
    return raw.RandomDatasetV2(stream[2], stream[1], generator, rerandomize_each_iteration=renewed, **output)


@_writes(ordering.Shuffle)
def _shuffle(output: Output, source: Tensor, size: Tensor, stream: Tensor, reshuffle: bool) -> Any:
    seeds = stream[2], stream[1], raw.DummySeedGenerator()
    return raw.ShuffleDatasetV3(source, size, *seeds, reshuffle_each_iteration=reshuffle, **output)


@_writes(caching.MemoryCache)
def _cache(output: Output, source: Tensor) -> Any:
    return raw.CacheDatasetV2(source, "", raw.DummyMemoryCache(), **output)


@_writes(passing.IgnoreErrors)
def _ignore_errors(output: Output, source: Tensor, log_warning: bool) -> Any:
    return raw.IgnoreErrorsDataset(source, log_warning=log_warning, **output)


@_writes(passing.SingleElement)
def _single_element(output: Output, source: Tensor) -> Any:
    return _listed(output, [raw.DatasetToSingleElement(source, **output)])


@_writes(combining.Choose)
def _choose(output: Output, inputs: list[Tensor], choices: Tensor, stop_on_empty: bool) -> Any:
    return raw.DirectedInterleaveDataset(choices, inputs, stop_on_empty_dataset=stop_on_empty, **output)


@_writes(batching.Batch)
def _batch(output: Output, source: Tensor, size: Tensor, drop: Tensor, single: Structure, many: Structure) -> Any:
    _require_dense(many)
    return raw.BatchDatasetV2(source, size, drop, **output)


@_writes(batching.PaddedBatch)
def _padded_batch(output: Output, source: Tensor, size: Tensor, drop: Tensor, *padding: list[Tensor]) -> Any:
    return raw.PaddedBatchDatasetV2(source, size, *padding, drop, output_shapes=output["output_shapes"])


@_writes(batching.Unbatch)
def _unbatch(output: Output, source: Tensor, structure: Structure) -> Any:
    _require_dense(structure)
    return raw.UnbatchDataset(source, **output)


@_writes(batching.Window)
def _window(output: Output, *arguments: Any) -> Any:
    if any(span.stop - span.start != 1 for span in arguments[-1]):
        raise NoForm("for windows of ragged or sparse tensors")
    return raw.WindowDataset(*arguments[:-1], **output)


@_writes(mapping.Map)
def _map(output: Output, source: Tensor, callee: _Callee, calls: Tensor | None) -> Any:
    settings = {"f": callee.graph, "preserve_cardinality": True, **output}
    if calls is None:
        return raw.MapDataset(source, callee.captured, **settings)
    return raw.ParallelMapDatasetV2(source, callee.captured, calls, deterministic="true", **settings)


@_writes(mapping.Filter)
def _filter(output: Output, source: Tensor, callee: _Callee) -> Any:
    return raw.FilterDataset(source, callee.captured, predicate=callee.graph, **output)


@_writes(mapping.TakeWhile)
def _take_while(output: Output, source: Tensor, callee: _Callee) -> Any:
    return raw.TakeWhileDataset(source, callee.captured, predicate=callee.graph, **output)


@_writes(mapping.FlatMap)
def _flat_map(output: Output, source: Tensor, callee: _Callee) -> Any:
    return raw.FlatMapDataset(source, callee.captured, f=callee.graph, **output)


@_writes(mapping.Interleave)
def _interleave(output: Output, source: Tensor, callee: _Callee, cycle: Tensor, block: Tensor, calls: Any) -> Any:
    return raw.InterleaveDataset(source, callee.captured, cycle, block, f=callee.graph, **output)


@_writes(mapping.Scan)
def _scan(output: Output, source: Tensor, callee: _Callee, initial: list[Tensor]) -> Any:
    return raw.ScanDataset(source, initial, callee.captured, f=callee.graph, preserve_cardinality=True, **output)


@_writes(mapping.Reduce)
def _reduce(output: Output, source: Tensor, callee: _Callee, initial: list[Tensor]) -> Any:
    return _listed(output, [raw.ReduceDataset(source, initial, callee.captured, f=callee.graph, **output)])


@_writes(mapping.GroupByWindow)
def _group_by_window(output: Output, source: Tensor, key: _Callee, size: _Callee) -> Any:
    """The stage gives pairs of a key and a window."""
    pair = [Operand(dtypes.int64, ()), Operand(dtypes.variant, ())]
    functions = {"key_func": key.graph, "window_size_func": size.graph}
    functions["reduce_func"] = function_of("pair", lambda *tensors: [_listed(output, [list(tensors)])], pair)
    return raw.GroupByWindowDataset(source, key.captured, [], size.captured, **functions, **output)


@_writes(files._File)
def _file(output: Output, read: Any, path: Tensor, compression: Tensor, sizes: list[Tensor]) -> Any:
    buffer = tf.constant(_BUFFER_BYTES, dtypes.int64)
    if read is files._read_fixed:
        record, header, footer = sizes
        return raw.FixedLengthRecordDatasetV2(path, header, record, footer, buffer, compression)
    if read not in (files._read_lines, files._read_records):
        raise NoForm("for this kind of file")
    return (raw.TextLineDataset if read is files._read_lines else raw.TFRecordDataset)(path, compression, buffer)
