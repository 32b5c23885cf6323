"""The stages of input pipelines that a saved function can make, by their names in the file."""

from __future__ import annotations

from typing import Any

from tenfold._src.data import batching, caching, combining, files, mapping, ordering, passing, sources, stage
from tenfold._src.export.native.values import NotSavable

# The arguments of each constructor are part of the format too.
STAGES: dict[str, type] = {
    "from_elements": stage.Listed,
    "from_tensor_slices": sources.Slices,
    "range": sources.Range,
    "random": sources.Random,
    "zip": combining.Zip,
    "concatenate": combining.Concatenate,
    "sample_from_datasets": combining.Sample,
    "choose_from_datasets": combining.Choose,
    "take": ordering.Take,
    "skip": ordering.Skip,
    "shard": ordering.Shard,
    "repeat": ordering.Repeat,
    "shuffle": ordering.Shuffle,
    "cache": caching.MemoryCache,
    "prefetch": passing.Prefetch,
    "ignore_errors": passing.IgnoreErrors,
    "unique": passing.Unique,
    "single_element": passing.SingleElement,
    "assert_cardinality": passing.AssertCardinality,
    "map": mapping.Map,
    "filter": mapping.Filter,
    "take_while": mapping.TakeWhile,
    "flat_map": mapping.FlatMap,
    "interleave": mapping.Interleave,
    "scan": mapping.Scan,
    "reduce": mapping.Reduce,
    "group_by_window": mapping.GroupByWindow,
    "batch": batching.Batch,
    "padded_batch": batching.PaddedBatch,
    "unbatch": batching.Unbatch,
    "window": batching.Window,
    "file": files._File,
}
# The ways to read a file that the stage "file" can take.
READERS: dict[str, Any] = {
    "lines": files._read_lines,
    "records": files._read_records,
    "fixed_length": files._read_fixed,
}
_NAMES = {part: name for name, part in (STAGES | READERS).items()}


def name_of(part: Any) -> str:
    """The name of a stage's class or of a reader."""
    if part not in _NAMES:
        raise NotSavable("a dataset of a Python generator, of CSV files, of a file pattern, or of a cache or a save")
    return _NAMES[part]
