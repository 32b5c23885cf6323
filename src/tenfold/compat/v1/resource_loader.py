"""`tf.compat.v1.resource_loader`."""

from tenfold._compat.namespaces import publish as _publish
from tenfold._src.v1.spelling.programs import (
    get_data_files_path as get_data_files_path,
    get_path_to_datafile as get_path_to_datafile,
)

_publish(__name__)
