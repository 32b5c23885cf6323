"""The stages of input pipelines that correspond to one of TensorFlow's ops, input for argument."""

from __future__ import annotations

from tenfold._src.data import combining, ordering, passing

PLAIN_STAGES: dict[str, type] = {
    "TakeDataset": ordering.Take,
    "SkipDataset": ordering.Skip,
    "ShardDataset": ordering.Shard,
    "RepeatDataset": ordering.Repeat,
    "PrefetchDataset": passing.Prefetch,
    "UniqueDataset": passing.Unique,
    "AssertCardinalityDataset": passing.AssertCardinality,
    "ConcatenateDataset": combining.Concatenate,
}
