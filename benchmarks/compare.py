"""Time the workloads on TensorFlow and on tenfold, turn about, and print the ratios as a Markdown table."""

import argparse
import ast
import json
import math
import os
import subprocess
import sys
import time
from pathlib import Path

WORKLOADS = Path(__file__).with_name("workloads")
ENVIRONMENT = {**os.environ, "TENFOLD_STRICT": "1", "TF_CPP_MIN_LOG_LEVEL": "3"}


def workload_names():
    for module in ("core", "models", "inference"):
        for node in ast.parse((WORKLOADS / f"{module}.py").read_text()).body:
            if isinstance(node, ast.FunctionDef) and not node.name.startswith("_"):
                yield f"{module}.{node.name}"


def run(launcher, name, size):
    started = time.time()
    command = [*launcher, WORKLOADS / "measure.py", name, str(size)]
    figures = json.loads(subprocess.check_output(command, env=ENVIRONMENT, stderr=subprocess.DEVNULL).splitlines()[-1])
    return figures | {"first": figures["at"] - started}


def row(name, tensorflow_python, size, rounds):
    launchers = [tensorflow_python], [sys.executable, "-m", "tenfold", "run"]
    theirs, ours = zip(*([run(each, name, size) for each in launchers] for _ in range(rounds)), strict=True)
    if not math.isclose(theirs[0]["value"], ours[0]["value"], rel_tol=5e-3):
        sys.exit(f"{name} gives {ours[0]['value']}, and on TensorFlow {theirs[0]['value']}")
    best = [{key: min(each[key] for each in runs) for key in ("step", "first", "mb")} for runs in (theirs, ours)]
    ratios = " | ".join(f"{best[0][key] / best[1][key]:.3g}" for key in best[0])
    return f"| `{name}` | {1000 * best[0]['step']:.3g} | {ratios} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tensorflow_python", help="an interpreter that has TensorFlow")
    parser.add_argument("prefixes", nargs="*", default=[""], help="the workloads to run, such as core.eager")
    parser.add_argument("--size", type=float, default=1.0, help="scales each workload")
    parser.add_argument("--rounds", type=int, default=1, help="the best of this many runs counts")
    options = parser.parse_args()
    print("| Workload | TensorFlow, ms a step | Speed | First result | Memory |\n| --- | --- | --- | --- | --- |")
    for name in workload_names():
        if name.startswith(tuple(options.prefixes)):
            print(row(name, options.tensorflow_python, options.size, options.rounds), flush=True)


if __name__ == "__main__":
    main()
