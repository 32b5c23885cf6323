"""The parts of `tf.data` that TensorFlow calls experimental, and older spellings of the rest."""

from tenfold._src.data import stage as _stage
from tenfold._src.data.csv import CsvDataset as CsvDataset, make_csv_dataset as make_csv_dataset
from tenfold._src.data.examples import (
    TFRecordWriter as TFRecordWriter,
    make_batched_features_dataset as make_batched_features_dataset,
    parse_example_dataset as parse_example_dataset,
)
from tenfold._src.data.functions import enable_debug_mode as enable_debug_mode
from tenfold._src.data.older import (
    Counter as Counter,
    RandomDataset as RandomDataset,
    assert_cardinality as assert_cardinality,
    bucket_by_sequence_length as bucket_by_sequence_length,
    cardinality as cardinality,
    choose_from_datasets as choose_from_datasets,
    copy_to_device as copy_to_device,
    dense_to_ragged_batch as dense_to_ragged_batch,
    dense_to_sparse_batch as dense_to_sparse_batch,
    enumerate_dataset as enumerate_dataset,
    from_list as from_list,
    from_variant as from_variant,
    get_next_as_optional as get_next_as_optional,
    get_single_element as get_single_element,
    get_structure as get_structure,
    group_by_window as group_by_window,
    ignore_errors as ignore_errors,
    map_and_batch as map_and_batch,
    parallel_interleave as parallel_interleave,
    prefetch_to_device as prefetch_to_device,
    rejection_resample as rejection_resample,
    sample_from_datasets as sample_from_datasets,
    scan as scan,
    shuffle_and_repeat as shuffle_and_repeat,
    take_while as take_while,
    to_variant as to_variant,
    unbatch as unbatch,
    unique as unique,
)
from tenfold._src.data.optional import Optional as Optional
from tenfold._src.data.options import (
    AutoShardPolicy as AutoShardPolicy,
    AutotuneAlgorithm as AutotuneAlgorithm,
    AutotuneOptions as AutotuneOptions,
    DistributeOptions as DistributeOptions,
    ExternalStatePolicy as ExternalStatePolicy,
    OptimizationOptions as OptimizationOptions,
    ThreadingOptions as ThreadingOptions,
)
from tenfold._src.data.reshaping import (
    Reducer as Reducer,
    group_by_reducer as group_by_reducer,
    pad_to_cardinality as pad_to_cardinality,
)
from tenfold._src.data.stage import AUTOTUNE as AUTOTUNE
from tenfold._src.data.stored import load as load, save as save
from tenfold._src.data.tables import (
    DatasetInitializer as DatasetInitializer,
    index_table_from_dataset as index_table_from_dataset,
    table_from_dataset as table_from_dataset,
)

INFINITE_CARDINALITY = _stage.INFINITE
UNKNOWN_CARDINALITY = _stage.UNKNOWN
