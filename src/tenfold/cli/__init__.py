"""The `tenfold` command. Each subcommand is a module with a `SUMMARY` and a `main(arguments)`."""

from __future__ import annotations

import argparse
import difflib
import importlib
import os
import shlex
import sys
from collections.abc import Sequence

from tenfold._version import __version__

# They are imported only by `main`, since `tenfold run` starts its program without it.
_COMMANDS = ("run", "check", "show", "export", "info")


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs the command, by default with the arguments of this process, and returns its exit status."""
    arguments = sys.argv[1:] if arguments is None else arguments
    parser = argparse.ArgumentParser(
        prog="tenfold",
        description="TensorFlow 2's programming model, on JAX and XLA.",
        epilog="`tenfold COMMAND --help` describes a command.",
    )
    parser.add_argument("--version", action="version", version=f"tenfold {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    modules = {name: importlib.import_module(f"{__name__}.{name}") for name in _COMMANDS}
    for name, command in modules.items():
        commands.add_parser(name, help=command.SUMMARY)
    if arguments and arguments[0] not in _COMMANDS and (meant := _command_meant(*arguments)):
        parser.error(f"there is no command {arguments[0]!r}. Did you mean `tenfold {shlex.join(meant)}`?")
    # The rest is not parsed here, since much of it may belong to the user's program.
    chosen = parser.parse_args(arguments[:1]).command
    try:
        status = modules[chosen].main(arguments[1:])
        sys.stdout.flush()
    except BrokenPipeError:  # A reader such as `head` has had enough. Python would flush again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return status


def _command_meant(first: str, *rest: str) -> list[str]:
    if first.endswith((".py", ".ipynb")) or first in ("-c", "-m"):
        return ["run", first, *rest]
    if first in ("help", "version"):
        return [*rest, f"--{first}"]
    near = [] if first.startswith("-") else difflib.get_close_matches(first, _COMMANDS, n=1)
    return near and [*near, *rest]
