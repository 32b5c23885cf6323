"""Running Python, or the `tenfold` command, in a process of its own."""

import os
import subprocess
import sys
from pathlib import Path

import tenfold

ROOT = Path(__file__).parents[1]


def python(*arguments, cwd=None, stdin="", path=(), **variables):
    """Runs Python with the tenfold under test. `path` comes first on PYTHONPATH; `variables` join the environment."""
    search_path = os.pathsep.join(map(str, [*path, Path(tenfold.__file__).parents[1]]))
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        env={**os.environ, "PYTHONPATH": search_path, **variables},
        cwd=cwd,
        input=stdin,
        capture_output=True,
        text=True,
        timeout=300,
    )


def tenfold_run(*arguments, **options):
    return python("-m", "tenfold", "run", *arguments, **options)


def output_of(process):
    """What a process printed, given that it succeeded."""
    assert process.returncode == 0, process.stderr
    return process.stdout
