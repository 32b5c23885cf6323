"""Run the training programs in a folder of checkouts on TensorFlow, and those that run there on tenfold.

    python tools/public_programs/run.py CHECKOUTS TENSORFLOW_PYTHON WORK_FOLDER [--sample N --seed S]

Both interpreters need `tf_keras`, matplotlib and whatever the programs import. The programs run with your rights, on
copies of the checkouts, and under Linux's `unshare`, so that they have no network.
docs/reference/other-programs.md has the rest.
Results gather in the work folder, and a program that has one is not run again, unless it failed and `--retry` is given.
"""

import argparse
import collections
import json
import os
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import sources

MODES = ("tensorflow1", "keras2", "keras3")
BATCH = 30
# Rounding differences grow with each step of training.
TOLERANCE = 1e-2


def attempts(results: Path) -> dict[str, list[dict]]:
    by_program = collections.defaultdict(list)
    for row in map(json.loads, results.read_text().splitlines() if results.exists() else []):
        by_program[row["program"]].append(row)
    return by_program


def difference(ours: dict, theirs: dict) -> float:
    """The largest relative difference between the losses."""
    here, there = np.array(ours["losses"]), np.array(theirs["losses"])
    if here.shape != there.shape or not np.array_equal(np.isfinite(here), np.isfinite(there)):
        return np.inf
    finite = np.isfinite(there)
    return np.max(np.abs(here[finite] - there[finite]) / np.maximum(np.abs(there[finite]), 1e-4), initial=0)


def verdict(ours: dict, theirs: dict) -> str:
    if ours["outcome"] != "ran":
        return ours["outcome"]
    return "same losses" if difference(ours, theirs) <= TOLERANCE else "other losses"


def run(python: list[str], mode: str, programs: list[str], cpu_seconds: int, options: argparse.Namespace) -> None:
    if not programs:
        return
    variables = {
        "TF_USE_LEGACY_KERAS": str(int(mode != "keras3")),
        "KERAS_BACKEND": "tensorflow",
        "KERAS_HOME": str(options.work / "temporary"),
        "MPLBACKEND": "agg",
        "PYTHONHASHSEED": "0",
    }
    harness = [Path(__file__).with_name("harness.py"), options.checkouts, options.work, mode, str(cpu_seconds)]
    command = ["unshare", "--map-root-user", "--net", *python, *harness, *programs]
    subprocess.run(command, env=os.environ | variables, stdin=subprocess.DEVNULL, check=True)


def run_batch(programs: list[str], options: argparse.Namespace) -> None:
    def is_untried(program: str, mode: str) -> bool:
        tried = theirs[program]
        wanted = mode in sources.modes(options.checkouts / program)
        return wanted and all(row["outcome"] == "failed" and row["mode"] != mode for row in tried)

    def is_pending(program: str, mode: str) -> bool:
        if not any(row["outcome"] == "ran" and row["mode"] == mode for row in theirs[program]):
            return False
        return not ours[program] or (options.retry and verdict(ours[program][-1], theirs[program][-1]) != "same losses")

    for mode in options.modes:
        theirs = attempts(options.work / "tensorflow.jsonl")
        run([options.python], mode, [each for each in programs if is_untried(each, mode)], options.seconds, options)
        theirs, ours = attempts(options.work / "tensorflow.jsonl"), attempts(options.work / "tenfold.jsonl")
        pending = [each for each in programs if is_pending(each, mode)]
        run([sys.executable, "-m", "tenfold", "run"], mode, pending, 4 * options.seconds, options)


def summarise(programs: list[str], work: Path) -> None:
    theirs, ours = attempts(work / "tensorflow.jsonl"), attempts(work / "tenfold.jsonl")
    print("On TensorFlow:", dict(collections.Counter(theirs[each][-1]["outcome"] for each in programs if theirs[each])))
    compared = [each for each in programs if ours[each]]
    for program in compared:
        here, there = ours[program][-1], theirs[program][-1]
        detail = f"{difference(here, there):.0e}" if here["outcome"] == "ran" else here.get("detail", "")
        print(f"{verdict(here, there):13} {here['mode']:11} {program}: {detail}")
    for title, at in ("first try", 0), ("last try", -1):
        counts = collections.Counter(verdict(ours[each][at], theirs[each][-1]) for each in compared)
        print(f"Of {len(compared)} on tenfold, at the {title}:", dict(counts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkouts", type=lambda path: Path(path).resolve(), help="a folder of repositories")
    parser.add_argument("python", help="an interpreter that has TensorFlow")
    parser.add_argument("work", type=lambda path: Path(path).resolve(), help="a folder for copies, logs and results")
    parser.add_argument("--sample", type=int, metavar="N", help="run only the first N programs of a random order")
    parser.add_argument("--seed", type=int, default=0, help="which order to take")
    parser.add_argument("--modes", nargs="*", choices=MODES, default=MODES, help="give none to see only the results")
    parser.add_argument("--seconds", type=int, default=20, help="the CPU limit on TensorFlow; tenfold's is 4 times it")
    parser.add_argument("--retry", action="store_true", help="run the programs that failed on tenfold again")
    options = parser.parse_args()
    (options.work / "logs").mkdir(parents=True, exist_ok=True)
    programs = sources.find(options.checkouts)
    print(len(programs), "programs found.", flush=True)
    random.Random(options.seed).shuffle(programs)
    programs = programs[: options.sample]
    for start in range(0, len(programs), BATCH):
        run_batch(programs[start : start + BATCH], options)
    summarise(programs, options.work)


if __name__ == "__main__":
    main()
