"""Runs the `use_*.py` programs, each of which checks a released library against TensorFlow's recorded results."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

PROGRAMS = {path.stem.removeprefix("use_"): path for path in sorted(Path(__file__).parent.glob("use_*.py"))}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"some of {', '.join(PROGRAMS)}; all by default")
    parser.add_argument("--record", metavar="PYTHON", help="write the results of an interpreter that has TensorFlow")
    options = parser.parse_args()
    if unknown := set(options.names) - set(PROGRAMS):
        parser.error(f"no program is called {', '.join(sorted(unknown))}; choose from {', '.join(PROGRAMS)}")
    environment = {**os.environ, "TENFOLD_STRICT": "1", "JAX_PLATFORMS": "cpu", "TRANSFORMERS_VERBOSITY": "error"}
    failed = False
    for name in options.names or PROGRAMS:
        command = [options.record, PROGRAMS[name], "--record"] if options.record else [sys.executable, PROGRAMS[name]]
        status = subprocess.run(command, env=environment).returncode
        print("FAILED" if status else "ok", name, flush=True)
        failed |= bool(status)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
