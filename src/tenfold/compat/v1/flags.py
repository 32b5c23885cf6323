"""`tf.compat.v1.flags`: Abseil's flags, which are parsed at their first use."""

from absl.flags import *  # noqa: F403

from tenfold._src.v1.spelling.flags import (  # type: ignore[assignment]
    FLAGS as FLAGS,
    DEFINE_bool as DEFINE_bool,
    DEFINE_boolean as DEFINE_boolean,
    DEFINE_float as DEFINE_float,
    DEFINE_integer as DEFINE_integer,
    DEFINE_string as DEFINE_string,
)
