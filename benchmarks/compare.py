"""Time the workloads on TensorFlow and on tenfold, each in a fresh process, and print a Markdown table."""

import argparse
import json
import math
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

WORKLOADS = Path(__file__).with_name("workloads")
DOCS = Path(__file__).parents[1] / "docs/reference"
EVERYDAY = {
    "applied.resnet_fit": "ResNet50: `fit`",
    "applied.mobilenet_fit": "MobileNetV2: `fit`",
    "applied.efficientnet_predict": "EfficientNetB0: `predict`",
    "applied.encoder_fit": "A transformer encoder: `fit`",
    "applied.uneven_batches_fit": "Batches of uneven length: `fit`",
    "applied.eager_network_training": "A convolutional network, trained eagerly",
    "applied.recommender_fit": "A recommender on strings: `fit`",
    "applied.graph_network": "A graph network on a sparse matrix",
    "dynamic.cached_generation": "Generation with a growing cache",
    "dynamic.shrinking_population": "A loop whose state shrinks",
    "dynamic.trajectory_gradient": "The gradient of an adaptive solver",
    "dynamic.masked_loss": "A loss on masked rows",
    "dynamic.ragged_features": "Splitting, hashing and looking up strings",
    "dynamic.eager_clustering": "k-means, eagerly",
    "pipelines.jpeg_files": "A pipeline of JPEG files",
    "pipelines.example_records": "A pipeline of `Example` batches",
    "pipelines.csv_rows": "A pipeline of CSV rows",
    "pipelines.text_lines": "A pipeline of text lines",
    "pipelines.bucketed_sequences": "A pipeline of bucketed sequences",
    "assorted.q_learning": "Q-learning",
    "assorted.word_vectors": "Word vectors",
    "assorted.speech_features": "A pipeline of speech features",
    "assorted.segmentation_fit": "A U-Net: `fit`",
    "assorted.physics_informed": "A physics-informed network",
    "assorted.detections": "A detector's post-processing",
    "assorted.gaussian_process": "A Gaussian process",
    "assorted.tagger_fit": "A bidirectional GRU: `fit`",
    "assorted.augmentation": "A pipeline that augments pictures",
    "assorted.series_windows": "Windows of a series, and a forecast",
}
# Small steps, loops and vectorised code, where a compiler gains most. Each has a twin that is written by hand.
SHOWCASES = {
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
# TensorFlow 1's graphs. The last needs `tf_keras`.
SESSIONS = {
    "sessions.small_steps": "Small steps in a session",
    "sessions.perceptron": "A perceptron in a session",
    "sessions.convolution": "A convolutional network in a session",
    "sessions.recurrence": "`dynamic_rnn` in a session",
}
# TensorFlow Probability. The last two need GPflow and DeepXDE.
SCIENCE = {
    "science.nuts": "2,000 steps of NUTS",
    "science.structural_series": "A structural time series: fit and forecast",
    "science.lbfgs": "L-BFGS",
    "science.ode_gradient": "The gradient of an ODE's solution",
    "science.sparse_gaussian_process": "GPflow's SVGP",
    "science.poisson_equation": "DeepXDE: Poisson's equation",
}
GROUPS = EVERYDAY, SHOWCASES, SESSIONS, SCIENCE
TITLES = {name: title for group in GROUPS for name, title in group.items()}
NOTHING_STAGED = {"core.eager_ops", "core.eager_training", "core.input_pipeline"}
COLUMNS = ["Workload", "tenfold, ms a step", "Speed", "First result", "Memory"]
OTHER_PEERS = {"jit_compile": "Against `jit_compile=True`", "by_hand": "Against by hand"}


def run(launcher, *arguments, **variables):
    """The figures of one process, which starts with an empty compile cache."""
    with tempfile.TemporaryDirectory() as cache:
        environment = {**os.environ, "TENFOLD_STRICT": "1", "TENFOLD_CACHE_DIR": cache, **variables}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        command, started = [*launcher, WORKLOADS / "measure.py", *map(str, arguments)], time.time()
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    figures = json.loads(done.stdout.splitlines()[-1])
    return figures | {
        "first": figures["cpu"] if environment.get("BENCHMARK_CPU_TIME") == "1" else figures["at"] - started
    }


def measure(name, options):
    """The best figures of each way to run a workload. A way that does not apply, or fails, has words instead."""
    ways = {
        "tensorflow": lambda: run([options.tensorflow_python], name, options.size),
        "tenfold": lambda: run([sys.executable, "-m", "tenfold", "run"], name, options.size),
        "jit_compile": lambda: run([options.tensorflow_python], name, options.size, "jit_compile"),
        "by_hand": lambda: run([sys.executable], name.replace(".", "_by_hand."), options.size, KERAS_BACKEND="jax"),
    }
    best = dict.fromkeys(OTHER_PEERS, "")
    if options.other_peers and name in SHOWCASES:
        best = {"jit_compile": ""} if name in NOTHING_STAGED else {}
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


def header(other_peers=()):
    titles = COLUMNS + [OTHER_PEERS[way] for way in other_peers]
    return f"| {' | '.join(titles)} |\n|" + " --- |" * len(titles)


def against_tensorflow(best):
    return [ratio(best, "tensorflow", key) for key in ("step", "first", "mb")]


def cells(ratios):
    texts = [each if isinstance(each, str) else number(each) if each >= 1 else f"**{number(each)}**" for each in ratios]
    return " | ".join(texts)


def row(name, best, other_peers=()):
    ratios = against_tensorflow(best) + [ratio(best, way) for way in other_peers]
    return f"| {TITLES[name]} | {number(1000 * best['tenfold']['step'])} | {cells(ratios)} |"


def means(results):
    columns = zip(*map(against_tensorflow, results.values()), strict=True)
    return f"| *Geometric mean* | | {cells(map(statistics.geometric_mean, columns))} |"


def draw(results, path):
    from matplotlib import figure, rc_context, ticker

    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9}):
        axes = figure.Figure((8, 8), layout="constrained").subplots()
        speeds = {TITLES[name].replace("`", ""): ratio(best, "tensorflow") for name, best in results.items()}
        titles = sorted(speeds, key=speeds.get)
        axes.barh(titles, [speeds[title] - 1 for title in titles], 0.7, 1, color="#9cc3e6")
        axes.secondary_yaxis("right").set_yticks(range(len(titles)), [number(speeds[title]) for title in titles])
        axes.axvline(1, color="black", linewidth=0.8)
        axes.set(xscale="log", xlabel="Times TensorFlow's speed")
        axes.xaxis.set_major_formatter(ticker.FormatStrFormatter("%g"))
        axes.xaxis.set_minor_formatter(ticker.NullFormatter())
        axes.figure.savefig(path, metadata={"Date": None, "Creator": None})


def publish(results):
    groups = [{name: results[name] for name in group} for group in GROUPS]
    tables = iter("\n".join([header(), *map(row, each, each.values()), means(each), ""]) for each in groups)
    page = DOCS / "performance.md"
    page.write_text(
        re.sub(r"(?m)^\| Workload .*\n(\|.*\n)+", lambda _: next(tables), page.read_text(), count=len(groups))
    )
    draw(groups[0], DOCS / "performance.svg")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tensorflow_python", help="an interpreter that has TensorFlow")
    parser.add_argument("prefixes", nargs="*", default=[""], help="the workloads to run, such as core.eager")
    parser.add_argument("--size", type=float, default=1.0, help="scales each workload")
    parser.add_argument("--rounds", type=int, default=1, help="the best of this many runs counts")
    parser.add_argument("--other-peers", action="store_true", help="also time jit_compile=True and the twins by hand")
    parser.add_argument("--publish", action="store_true", help="rewrite the tables and the chart in docs/reference")
    parser.add_argument("--keras", type=int, choices=(2, 3), default=3, help="the Keras of the `models` workloads")
    parser.add_argument("--cpu-time", action="store_true", help="count CPU time, which other programs disturb less")
    options = parser.parse_intermixed_args()
    os.environ.update(TF_USE_LEGACY_KERAS=str(int(options.keras == 2)), BENCHMARK_CPU_TIME=str(int(options.cpu_time)))
    names = [name for name in TITLES if name.startswith(tuple(options.prefixes))]
    if not names:
        parser.error(f"no workload matches. They are: {', '.join(TITLES)}")
    if options.publish and (len(names) < len(TITLES) or options.size != 1 or options.keras != 3 or options.cpu_time):
        parser.error("--publish needs every workload, at size 1, with Keras 3 and by the clock")
    other_peers = OTHER_PEERS if options.other_peers else ()
    print(header(other_peers))
    results = {}
    for name in names:
        results[name] = measure(name, options)
        print(row(name, results[name], other_peers), flush=True)
    print(means(results))
    if options.publish:
        publish(results)


if __name__ == "__main__":
    main()
