"""Time the workloads on TensorFlow, on tenfold and by hand, each in a fresh process, and print a Markdown table."""

import argparse
import json
import math
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

WORKLOADS = Path(__file__).with_name("workloads")
DOCS = Path(__file__).parents[1] / "docs"
TITLES = {
    "core.eager_ops": "Small eager ops",
    "core.eager_training": "An eager training step",
    "core.staged_call": "Calls of a small staged function",
    "core.staged_training": "A staged training step",
    "core.scalar_loop": "A scalar loop",
    "core.long_recurrence": "The gradient of a long recurrence",
    "core.vectorised_filter": "The gradient of a vectorised Kalman filter",
    "core.per_example_gradients": "Per-example gradients",
    "core.changing_shapes": "Shapes that keep changing",
    "core.input_pipeline": "An input pipeline",
    "models.perceptron_fit": "Keras `fit`: perceptron",
    "models.forecaster_fit": "Keras `fit`: LSTM forecaster",
    "models.convolution_fit": "Keras `fit`: convolutional network",
    "models.transformer_fit": "Keras `fit`: transformer",
    "models.gan_loop": "A staged GAN loop",
    "inference.autoregressive_advi": "ADVI for a state space model",
}
NOTHING_STAGED = {"core.eager_ops", "core.eager_training", "core.input_pipeline"}
HEADER = (
    "| Workload | tenfold, ms a step | Against TensorFlow | Against `jit_compile=True` | Against by hand "
    "| First result | Memory |\n|" + " --- |" * 7
)


def run(launcher, *arguments, **variables):
    """The figures of one process, which starts with an empty compile cache."""
    with tempfile.TemporaryDirectory() as cache:
        environment = {**os.environ, "TENFOLD_STRICT": "1", "TENFOLD_CACHE_DIR": cache, **variables}
        command, started = [*launcher, WORKLOADS / "measure.py", *map(str, arguments)], time.time()
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    figures = json.loads(done.stdout.splitlines()[-1])
    return figures | {"first": figures["at"] - started}


def measure(name, options):
    """The best figures of each way to run a workload. A way that does not apply, or fails, has words instead."""
    ways = {
        "tensorflow": lambda: run([options.tensorflow_python], name, options.size),
        "tenfold": lambda: run([sys.executable, "-m", "tenfold", "run"], name, options.size),
        "jit_compile": lambda: run([options.tensorflow_python], name, options.size, "jit_compile"),
        "by_hand": lambda: run([sys.executable], name.replace(".", "_by_hand."), options.size, KERAS_BACKEND="jax"),
    }
    best = (
        {"jit_compile": "", "by_hand": ""} if options.quick else {"jit_compile": ""} if name in NOTHING_STAGED else {}
    )
    for way, once in [each for each in ways.items() if each[0] not in best] * options.rounds:
        try:
            figures = once()
        except subprocess.CalledProcessError as error:
            if way != "jit_compile":
                sys.exit(f"{name} failed ({way}):\n{error.stderr}")
            best[way] = "fails"
            continue
        expected = best.get("tensorflow", figures)["value"]
        if not math.isclose(figures["value"], expected, rel_tol=5e-3):
            sys.exit(f"{name} gives {figures['value']} ({way}), and on TensorFlow {expected}")
        best[way] = {key: min(figures[key], best.get(way, figures)[key]) for key in figures}
    return best


def ratio(best, way, key="step"):
    return best[way] if isinstance(best[way], str) else best[way][key] / best["tenfold"][key]


def number(value):
    return f"{value:,.0f}" if value >= 20 else f"{value:.1f}" if value >= 2 else f"{value:.2f}"


def row(name, best):
    ratios = [ratio(best, way) for way in ("tensorflow", "jit_compile", "by_hand")]
    ratios += [ratio(best, "tensorflow", key) for key in ("first", "mb")]
    cells = [each if isinstance(each, str) else number(each) if each >= 1 else f"**{number(each)}**" for each in ratios]
    return f"| {TITLES[name]} | {number(1000 * best['tenfold']['step'])} | {' | '.join(cells)} |"


def draw(results, path):
    from matplotlib import figure, rc_context, ticker

    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9}):
        axes = figure.Figure((8, 5.5), layout="constrained").subplots()
        speeds = [ratio(best, "tensorflow") for best in results.values()]
        titles = [TITLES[name].replace("`", "") for name in results]
        bars = axes.barh(titles, [speed - 1 for speed in speeds], 0.7, 1, color="#9cc3e6", label="tenfold")
        axes.secondary_yaxis("right").set_yticks(range(len(bars)), list(map(number, speeds)))
        for way, label, style in ("by_hand", "By hand", "k|"), ("jit_compile", "TensorFlow, jit_compile=True", "C1."):
            points = [
                (best["tensorflow"]["step"] / best[way]["step"], place)
                for place, best in enumerate(results.values())
                if not isinstance(best[way], str)
            ]
            axes.plot(*zip(*points, strict=True), style, markersize=9, label=label)
        axes.axvline(1, color="black", linewidth=0.8)
        axes.set(xscale="log", xlabel="Times TensorFlow's speed")
        axes.xaxis.set_major_formatter(ticker.FormatStrFormatter("%g"))
        axes.invert_yaxis()
        axes.figure.legend(loc="outside lower center", ncols=3, frameon=False)
        axes.figure.savefig(path, metadata={"Date": None, "Creator": None})


def publish(results):
    page, chart = DOCS / "performance.md", "![Each workload's speed against TensorFlow's](performance.svg)"
    figures = "\n".join([HEADER, *map(row, results, results.values()), "", chart, ""])
    page.write_text(re.sub(r"(?m)^\| Workload .*\n(\|.*\n)+(\n!\[.*\n)?", lambda _: figures, page.read_text(), count=1))
    draw(results, DOCS / "performance.svg")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tensorflow_python", help="an interpreter that has TensorFlow")
    parser.add_argument("prefixes", nargs="*", default=[""], help="the workloads to run, such as core.eager")
    parser.add_argument("--size", type=float, default=1.0, help="scales each workload")
    parser.add_argument("--rounds", type=int, default=1, help="the best of this many runs counts")
    parser.add_argument("--quick", action="store_true", help="compare with TensorFlow's default mode alone")
    parser.add_argument("--publish", action="store_true", help="rewrite the table and chart in docs/")
    options = parser.parse_intermixed_args()
    names = [name for name in TITLES if name.startswith(tuple(options.prefixes))]
    if not names:
        parser.error(f"no workload matches. They are: {', '.join(TITLES)}")
    if options.publish and (len(names) < len(TITLES) or options.size != 1 or options.quick):
        parser.error("--publish needs every workload and column, at size 1")
    print(HEADER)
    results = {}
    for name in names:
        results[name] = measure(name, options)
        print(row(name, results[name]), flush=True)
    if options.publish:
        publish(results)


if __name__ == "__main__":
    main()
