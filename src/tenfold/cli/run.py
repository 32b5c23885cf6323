"""`tenfold run`: this process becomes a fresh Python, which starts with the alias.

Python itself then runs the program, so `sys.argv`, `sys.path`, `__main__`, tracebacks, signals and the exit status
need no imitation.
"""

from __future__ import annotations

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from tenfold._compat.keras import SWITCH
from tenfold._compat.startup import aliased_environment
from tenfold.cli._workers import MAX_WORKERS, run_workers

SUMMARY = "run a Python program with tenfold as its TensorFlow"

# With any of these, Python skips the start-up file that sets the alias.
_ISOLATING = frozenset({"-E", "-I", "-S"})
# XLA allocates a program's working memory on each call, and glibc maps any block over 32 MB afresh. In pages of 4 KB,
# faulting that in can take longer than the work. Keeping such blocks instead fragments the heap sevenfold.
_HUGE_PAGES = "glibc.malloc.hugetlb"


def main(arguments: Sequence[str]) -> int:
    """Runs the program that `arguments` name. Where the system can replace a process, this does not return."""
    parser = argparse.ArgumentParser(
        prog="tenfold run",
        usage="%(prog)s [-h] [--explain] [--keras {2,3}] [--workers N] [python options] "
        "(script.py | -m module | -c code | -) [argument ...]",
        description="Runs a program as `python` does. In it, and in the Python processes that it starts, "
        "`import tensorflow` gives tenfold.",
        epilog="Python's own one-letter options, such as -u, -i and -W, are passed on.",
        allow_abbrev=False,
    )
    parser.add_argument("--explain", action="store_true", help="at exit, say how each staged function ran")
    parser.add_argument("--keras", type=int, choices=(2, 3), help="the Keras that `tf.keras` is; 2 is `tf_keras`")
    parser.add_argument(
        "--workers", type=int, metavar="N", help="run it N times, as a cluster that TF_CONFIG describes"
    )
    options, program = _split(arguments)
    # Long options are tenfold's, and one-letter options are Python's.
    own = parser.parse_args([option for option in options if option.startswith("--") or option == "-h"])
    python_options = [option for option in options if not option.startswith("--")]
    if refused := _ISOLATING.intersection(python_options):
        parser.error(f"Python cannot start with the alias under {min(refused)}. Call `tenfold.install()` instead.")
    if not program:
        parser.error("name a script, or give -m module, -c code, or - to read the program from standard input")
    if fault := _why_not_a_program(*program):
        parser.error(fault)
    if own.workers is not None and not 0 < own.workers <= MAX_WORKERS:
        parser.error(f"--workers must be from 1 to {MAX_WORKERS}")
    if own.workers and program[0] == "-":
        parser.error("workers cannot share a program from standard input. Name a script instead")

    # Those of `python -u -m tenfold run ...` were meant for the program too.
    inherited = [option for option in _split(sys.orig_argv[1:])[0] if option not in _ISOLATING]
    environment = _environment() | ({"TENFOLD_EXPLAIN": "1"} if own.explain else {})
    if own.keras:
        environment[SWITCH] = "1" if own.keras == 2 else "0"
    command = [sys.executable, *inherited, *python_options, *program]
    return run_workers(own.workers, command, environment) if own.workers else _become(command, environment)


def _split(arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    """Separates the leading options, one to an item, from the program and its arguments."""
    options, rest = [], list(arguments)
    while rest and rest[0].startswith("-") and rest[0] not in ("-", "--") and rest[0][1] not in "cm":
        option = rest.pop(0)
        if option in ("-W", "-X") and rest:
            option += rest.pop(0)
        elif option in ("--workers", "--keras") and rest:
            option += f"={rest.pop(0)}"
        elif option[1] not in "-WX" and len(option) > 2:  # Several in one, as in `-um module`.
            rest.insert(0, f"-{option[2:]}")
            option = option[:2]
        options.append(option)
    return options, rest


def _why_not_a_program(script: str, *arguments: str) -> str | None:
    # Python would take a notebook's JSON for one expression, and might end with success and nothing done.
    if script.endswith(".ipynb"):
        return f"{script} is a notebook. Open it as usual, and write `%load_ext tenfold` in its first cell."
    if os.path.exists(script):
        return None
    if re.fullmatch(r"python[\d.]*", script):
        return f"leave out `{script}`: `{shlex.join(['tenfold', 'run', *arguments])}`"
    if command := shutil.which(script):
        meant = shlex.join(["tenfold", "run", command, *arguments])
        return f"there is no script {script} here. If that command is written in Python, give its path: `{meant}`"
    return None


def _environment() -> dict[str, str]:
    environment = aliased_environment(os.environ)
    # `python -m tenfold` may have found the package in the current folder, where a script would not look.
    home = Path(__file__).parents[2]
    if home == Path.cwd():
        environment["PYTHONPATH"] += os.pathsep + str(home)
    tunables = environment.get("GLIBC_TUNABLES")
    if sys.platform == "linux" and f"{_HUGE_PAGES}=" not in (tunables or ""):
        environment["GLIBC_TUNABLES"] = ":".join(filter(None, [tunables, f"{_HUGE_PAGES}=1"]))
    return environment


def _become(command: list[str], environment: dict[str, str]) -> int:
    if os.name == "posix":
        os.execve(command[0], command, environment)
    with subprocess.Popen(command, env=environment) as process:
        while True:
            try:
                return process.wait()
            except KeyboardInterrupt:  # The program gets it too, and decides whether to stop.
                continue
