"""Show that memory stays flat over long runs: the resident size at each quarter of the way, in MB. It needs Linux."""

import argparse
import gc
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

import tenfold as tf


def staged_calls():
    weight, x = tf.Variable(tf.zeros([64, 64])), tf.ones([16, 64])

    @tf.function
    def step(x):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean((tf.tanh(x @ weight) - 0.5) ** 2)
        weight.assign_sub(0.1 * tape.gradient(loss, weight))
        return loss

    return 100_000, lambda number: step(x)


def traced_shapes():
    function = tf.function(lambda x: tf.nn.softmax(tf.tanh(x) * 2))
    return 1_000, lambda number: function(tf.ones([number + 1, 8]))


def compiled_shapes():
    function = tf.function(lambda x: tf.nn.softmax(tf.tanh(x) * 2), jit_compile=True)
    return 1_000, lambda number: function(tf.ones([number + 1, 8]))


def models_built_and_dropped():
    tf.install()
    import keras

    def train(number):
        model = keras.Sequential([keras.Input([256]), keras.layers.Dense(500 + number), keras.layers.Dense(1)])
        model.compile("adam", "mse", jit_compile=True)
        model.fit(np.ones([8, 256]), np.ones([8, 1]), batch_size=4, verbose=0)

    return 200, train


RUNS = {each.__name__: each for each in (staged_calls, traced_shapes, compiled_shapes, models_built_and_dropped)}


def resident_megabytes():
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") // 2**20


def report(name, scale):
    count, step = RUNS[name]()
    quarter, sizes = max(int(count * scale) // 4, 1), []
    for number in range(4 * quarter):
        step(number)
        if (number + 1) % quarter == 0:
            sizes.append(resident_megabytes())
    print(f"| {4 * quarter:,} {name.replace('_', ' ')} | {' | '.join(map(str, sizes))} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=RUNS, help="make one run, in this process")
    parser.add_argument("--scale", type=float, default=1.0, help="scales the length of each run")
    options = parser.parse_args()
    os.environ["TENFOLD_CACHE_DIR"] = ""
    if options.only:
        return report(options.only, options.scale)
    print("| Run | A quarter | Half | Three quarters | The end |\n| --- | --- | --- | --- | --- |", flush=True)
    for name in RUNS:
        subprocess.run([sys.executable, __file__, "--only", name, "--scale", str(options.scale)], check=True)


if __name__ == "__main__":
    main()
