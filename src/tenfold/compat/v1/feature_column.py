"""`tf.compat.v1.feature_column`."""

from tenfold._compat.namespaces import publish as _publish
from tenfold._src.v1.feature_columns.base import make_parse_example_spec as make_parse_example_spec
from tenfold._src.v1.feature_columns.models import (
    categorical_column_with_vocabulary_file as categorical_column_with_vocabulary_file,
    input_layer as input_layer,
    linear_model as linear_model,
    shared_embedding_columns as shared_embedding_columns,
)

_publish(__name__)
