"""`tf.compat`: conversions between text and bytes, and `tf.compat.v2`."""

import typing as _typing

from tenfold._src.lib.text import (
    as_bytes as as_bytes,
    as_str as as_str,
    as_str_any as as_str_any,
    as_text as as_text,
    bytes_or_text_types as bytes_or_text_types,
    complex_types as complex_types,
    integral_types as integral_types,
    path_to_str as path_to_str,
    real_types as real_types,
)
from tenfold._src.lib.versions import (
    dimension_at_index as dimension_at_index,
    dimension_value as dimension_value,
    forward_compatible as forward_compatible,
)

if _typing.TYPE_CHECKING:
    # It is loaded at its first use. Editors see it here.
    from tenfold.compat import v1 as v1
