"""`tenfold run` only starts another Python, so it does that before the package has spent a second on its imports."""

import os
import sys


def _is_run_command() -> bool:
    # While Python looks for the module of `-m`, that option stands in place of the module's name.
    program = sys.orig_argv[-len(sys.argv)] if sys.argv[:1] == ["-m"] else "".join(sys.argv[:1])
    return sys.argv[1:2] == ["run"] and os.path.basename(program) == "tenfold"


if _is_run_command():
    from tenfold.cli import run

    sys.exit(run.main(sys.argv[2:]))
