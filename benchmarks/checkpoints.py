"""Save and restore many bytes of variables on TensorFlow and on tenfold, and print time and memory as a table."""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


def measure(action, count, size, prefix):
    """One save or restore, in this process. Memory is the peak, beyond what the process took before the variables."""
    import tensorflow as tf

    warm = tf.train.Checkpoint(v=tf.Variable(0.0))
    warm.read(warm.write(prefix + "-warm"))
    before, length = resident_bytes(), size // 4 // count
    values = (np.full(length, i if action == "save" else -1, np.float32) for i in range(count))
    variables = list(map(tf.Variable, values))
    checkpoint = tf.train.Checkpoint(variables=variables)
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    started, cpu = time.perf_counter(), time.process_time()
    checkpoint.write(prefix) if action == "save" else checkpoint.read(prefix)
    seconds, cpu = time.perf_counter() - started, time.process_time() - cpu
    peak = 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    assert variables[-1][-1] == count - 1
    print(json.dumps({"seconds": seconds, "cpu": cpu, "memory": (peak - before) / size}))


def run(launcher, count, size, parent):
    environment = {**os.environ, "TF_CPP_MIN_LOG_LEVEL": "3"}
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        figures = {}
        for action in "save", "restore":
            command = [*launcher, __file__, "--measure", action, str(count), str(size), f"{folder}/ckpt"]
            figures[action] = json.loads(subprocess.check_output(command, env=environment).splitlines()[-1])
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tensorflow_python", help="an interpreter that has TensorFlow")
    parser.add_argument("--megabytes", type=int, default=1024)
    parser.add_argument("--counts", type=int, nargs="+", default=[1, 16, 4000], help="numbers of variables")
    parser.add_argument("--rounds", type=int, default=3, help="the best of this many runs counts")
    parser.add_argument("--folder", help="where to write; by default the system's temporary folder")
    options = parser.parse_args()
    launchers = [options.tensorflow_python], [sys.executable, "-m", "tenfold", "run"]
    print("Each cell is TensorFlow / tenfold.\n")
    print("| Variables | | Seconds | CPU seconds | Peak memory, in sizes of the variables |\n" + "| --- " * 5 + "|")
    for count in options.counts:
        arguments = count, options.megabytes << 20, options.folder
        sides = list(zip(*([run(each, *arguments) for each in launchers] for _ in range(options.rounds)), strict=True))
        for action in "save", "restore":
            cells = [
                " / ".join(f"{min(figures[action][key] for figures in side):.2f}" for side in sides)
                for key in ("seconds", "cpu", "memory")
            ]
            print(f"| {count:,} | {action} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        measure(sys.argv[2], int(sys.argv[3]), int(sys.argv[4]), sys.argv[5])
    else:
        main()
