"""What converted code calls. Outside a trace, each hook does just what the Python that it replaces would."""

# With what they import, these register every hook, and every override of a built-in function.
from tenfold._src.staging.hooks import (  # noqa: F401
    flags,
    handlers,
    memos,
    native_calls,
    number_builtins,
    sequence_builtins,
    shortcuts,
    targets,
)
