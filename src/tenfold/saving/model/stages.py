"""The stages of input pipelines that a saved function can make, by their names in the file."""

from __future__ import annotations

from typing import Any

from tenfold.data import _batching, _caching, _combining, _files, _mapping, _ordering, _passing, _sources, _stage
from tenfold.saving.model.values import NotSavable

# The arguments of each constructor are part of the format too.
STAGES: dict[str, type] = {
    "from_elements": _stage.Listed,
    "from_tensor_slices": _sources.Slices,
    "range": _sources.Range,
    "random": _sources.Random,
    "zip": _combining.Zip,
    "concatenate": _combining.Concatenate,
    "sample_from_datasets": _combining.Sample,
    "choose_from_datasets": _combining.Choose,
    "take": _ordering.Take,
    "skip": _ordering.Skip,
    "shard": _ordering.Shard,
    "repeat": _ordering.Repeat,
    "shuffle": _ordering.Shuffle,
    "cache": _caching.MemoryCache,
    "prefetch": _passing.Prefetch,
    "ignore_errors": _passing.IgnoreErrors,
    "unique": _passing.Unique,
    "single_element": _passing.SingleElement,
    "assert_cardinality": _passing.AssertCardinality,
    "map": _mapping.Map,
    "filter": _mapping.Filter,
    "take_while": _mapping.TakeWhile,
    "flat_map": _mapping.FlatMap,
    "interleave": _mapping.Interleave,
    "scan": _mapping.Scan,
    "reduce": _mapping.Reduce,
    "group_by_window": _mapping.GroupByWindow,
    "batch": _batching.Batch,
    "padded_batch": _batching.PaddedBatch,
    "unbatch": _batching.Unbatch,
    "window": _batching.Window,
    "file": _files._File,
}
# The ways to read a file that the stage "file" can take.
READERS: dict[str, Any] = {
    "lines": _files._read_lines,
    "records": _files._read_records,
    "fixed_length": _files._read_fixed,
}
_NAMES = {part: name for name, part in (STAGES | READERS).items()}


def name_of(part: Any) -> str:
    """The name of a stage's class or of a reader."""
    if part not in _NAMES:
        raise NotSavable("a dataset of a Python generator, of CSV files, of a file pattern, or of a cache or a save")
    return _NAMES[part]
