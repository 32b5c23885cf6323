"""`tf.feature_column`."""

from tenfold._compat.namespaces import publish as _publish
from tenfold._src.v1.feature_columns.base import make_parse_example_spec as make_parse_example_spec
from tenfold._src.v1.feature_columns.categorical import (
    categorical_column_with_hash_bucket as categorical_column_with_hash_bucket,
    categorical_column_with_identity as categorical_column_with_identity,
    categorical_column_with_vocabulary_file as categorical_column_with_vocabulary_file,
    categorical_column_with_vocabulary_list as categorical_column_with_vocabulary_list,
)
from tenfold._src.v1.feature_columns.derived import (
    crossed_column as crossed_column,
    sequence_categorical_column_with_hash_bucket as sequence_categorical_column_with_hash_bucket,
    sequence_categorical_column_with_identity as sequence_categorical_column_with_identity,
    sequence_categorical_column_with_vocabulary_file as sequence_categorical_column_with_vocabulary_file,
    sequence_categorical_column_with_vocabulary_list as sequence_categorical_column_with_vocabulary_list,
    weighted_categorical_column as weighted_categorical_column,
)
from tenfold._src.v1.feature_columns.encodings import (
    embedding_column as embedding_column,
    indicator_column as indicator_column,
    shared_embeddings as shared_embeddings,
)
from tenfold._src.v1.feature_columns.numeric import (
    bucketized_column as bucketized_column,
    numeric_column as numeric_column,
    sequence_numeric_column as sequence_numeric_column,
)

_publish(__name__)
