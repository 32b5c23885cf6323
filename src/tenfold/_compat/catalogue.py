"""What TensorFlow calls things, and what to tell someone who asks for a name that tenfold lacks.

Names are written in full from `tf`, as in `tf.math.log`.
"""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from tenfold.version import VERSION

_TENSORFLOW = "TensorFlow " + VERSION.rpartition(".")[0]
V1 = "tf.compat.v1"

_QUEUE_RUNNERS = """
    FixedLengthRecordReader IdentityReader LMDBReader ReaderBase TFRecordReader TextLineReader WholeFileReader
    train.QueueRunner train.add_queue_runner train.batch train.batch_join train.input_producer train.limit_epochs
    train.maybe_batch train.maybe_batch_join train.maybe_shuffle_batch train.maybe_shuffle_batch_join train.queue_runner
    train.range_input_producer train.shuffle_batch train.shuffle_batch_join train.slice_input_producer
    train.start_queue_runners train.string_input_producer nn.static_state_saving_rnn
"""
# Each reason covers the names listed, and everything inside them, in both versions.
_OUT_OF_SCOPE = {
    "`tf.contrib` was removed in TensorFlow 2, and is out of scope for tenfold.": "contrib",
    "Queue runners and their readers are out of scope for tenfold. Read the input with `tf.data`.": _QUEUE_RUNNERS,
    "Estimators are out of scope for tenfold. Train with Keras or a `tf.GradientTape`.": (
        "estimator train.sdca_fprint train.sdca_optimizer train.sdca_shrink_l1"
    ),
    "TPUs are out of scope for tenfold.": (
        "tpu distribute.TPUStrategy distribute.experimental.TPUStrategy distribute.cluster_resolver.TPUClusterResolver"
    ),
    "A run is one program whose ops are fused, so there are no figures for each op. Time whole runs instead.": (
        "profiler.AdviceProto profiler.GraphNodeProto profiler.MultiGraphNodeProto profiler.OpLogProto "
        "profiler.ProfileOptionBuilder profiler.Profiler profiler.advise profiler.profile profiler.write_op_log "
        "train.ProfilerHook"
    ),
    "TensorFlow's native extensions cannot be loaded by tenfold.": "load_file_system_library",
    "DTensor is out of scope for tenfold.": "dtensor experimental.dtensor",
    "Parameter servers are out of scope for tenfold.": (
        "distribute.ParameterServerStrategy distribute.experimental.ParameterServerStrategy "
        "distribute.coordinator distribute.experimental.coordinator train.Server train.replica_device_setter "
        "train.GlobalStepWaiterHook train.SyncReplicasOptimizer train.WorkerSessionCreator ConditionalAccumulator "
        "ConditionalAccumulatorBase SparseConditionalAccumulator sparse.SparseConditionalAccumulator"
    ),
    "Running ops on a remote server is out of scope for tenfold. Run the program on every worker, with "
    "`tf.distribute.MultiWorkerMirroredStrategy`.": (
        "distribute.Server distribute.experimental.rpc config.experimental_connect_to_cluster "
        "config.experimental_connect_to_host config.experimental.ClusterDeviceFilters train.ServerDef"
    ),
    "tenfold has no TFLite converter or interpreter. Save the model with `model.export(path)` or "
    "`tf.saved_model.save`, and give that folder to `tf.lite.TFLiteConverter.from_saved_model` in an environment "
    "that has TensorFlow.": "lite",
}
_PRIVATE = ("tf.python", "tf.core", "tf.compiler", "tf.tools", "tf.__internal__")


class Namespace(NamedTuple):
    names: frozenset[str]
    removed: frozenset[str]  # Those that only TensorFlow 1 had.


@functools.cache
def namespaces() -> dict[str, Namespace]:
    """TensorFlow's public namespaces, by name."""
    table = {}
    for line in Path(__file__).with_name("tensorflow_names.txt").read_text(encoding="utf-8").splitlines():
        if not line.startswith("#"):
            path, _, members = line.partition(":")
            names, _, removed = members.partition("|")
            table[path] = Namespace(frozenset(names.split()), frozenset(removed.split()))
    return table


@functools.cache
def former_namespaces() -> dict[str, dict[str, str]]:
    """The namespaces of `tf.compat.v1`. Each gives for a name the path that defines it, which may be its own."""
    table = {}
    for line in Path(__file__).with_name("tensorflow_1_names.txt").read_text(encoding="utf-8").splitlines():
        if not line.startswith("#"):
            path, _, members = line.partition(":")
            shared, _, own = members.partition("|")
            table[path] = {name: f"{path}.{name}" for name in own.split()}
            for name, _, source in (each.partition("=") for each in shared.split()):
                table[path][name] = f"tf.{source}" if source else f"{path.replace(V1, 'tf')}.{name}"
    return table


@functools.cache
def _keras_2_paths() -> list[str]:
    lines = Path(__file__).with_name("keras_2_names.txt").read_text(encoding="utf-8").splitlines()[1:]
    return [f"{path}.{name}" for path, _, names in (line.partition(":") for line in lines) for name in names.split()]


def is_only_in_keras_2(path: str) -> bool:
    return path.startswith("tf.keras.") and any(is_within(path, outer) for outer in _keras_2_paths())


def is_only_in_tensorflow_1(path: str) -> bool:
    parts = path.split(".")
    steps = ((".".join(parts[:depth]), parts[depth]) for depth in range(1, len(parts)))
    return any(name in namespaces()[parent].removed for parent, name in steps if parent in namespaces())


def is_former(path: str) -> bool:
    return is_within(path, V1)


def names_in(path: str) -> Collection[str]:
    """The names that TensorFlow has in a namespace of either version."""
    if is_former(path):
        return former_namespaces().get(path, ())
    return namespaces()[path].names if path in namespaces() else ()


def why_excluded(path: str) -> str | None:
    """Why tenfold will not offer `path`, if it is out of scope or private."""
    for reason, names in _OUT_OF_SCOPE.items():
        if any(is_within(path.replace(V1, "tf"), f"tf.{name}") for name in names.split()):
            return f"`{path}` is not available. {reason}"
    if any(is_within(path, private) for private in _PRIVATE):
        return f"`{path}` is private to TensorFlow, and tenfold does not have it. Use the public API instead."
    return None


def why_missing(path: str, present: Iterable[str] = ()) -> str:
    """Explains the absence of `path` from tenfold. `present` holds the names that its namespace does have."""
    if reason := why_excluded(path):
        return reason
    if path == "tf.probability":
        return "There is no `tenfold.probability`. Import `tensorflow_probability`, whose released package runs here."
    parent, _, name = path.rpartition(".")
    if name in names_in(parent) or (parent == "tf.raw_ops" and _is_op(name)):
        return f"{_TENSORFLOW} has `{path}`, but tenfold does not have it yet."
    moved = _elsewhere(name)
    if parent in namespaces() and name in namespaces()[parent].removed:
        advice = f"It is now `{V1}{path.removeprefix('tf')}`." + (f" Did you mean `{moved}`?" if moved else "")
        return f"`{path}` belongs to TensorFlow 1, and {_TENSORFLOW} does not have it either. {advice}"
    near = moved or _spelled_like(name, parent, {*names_in(parent), *present})
    return f"Neither tenfold nor {_TENSORFLOW} has `{path}`." + (f" Did you mean `{near}`?" if near else "")


def _is_op(name: str) -> bool:
    from tenfold._src.tf_ops.signatures import is_listed

    return is_listed(name)


def is_within(path: str, outer: str) -> bool:
    return f"{path}.".startswith(f"{outer}.")


def _elsewhere(name: str) -> str | None:
    """The plainest place in which TensorFlow has `name`, also where `random_normal` became `random.normal`."""
    paths = [
        f"{parent}.{member}"
        for parent, namespace in namespaces().items()
        for member in {name, name.removeprefix(parent.removeprefix("tf.") + "_")}
        if member in namespace.names and "experimental" not in parent
    ]
    return min(paths, key=lambda path: (len(path), path), default=None)


def _spelled_like(name: str, parent: str, candidates: Iterable[str]) -> str | None:
    import difflib

    public = sorted(candidate for candidate in candidates if not candidate.startswith("_"))
    matches = difflib.get_close_matches(name, public, n=1, cutoff=0.75)
    return f"{parent}.{matches[0]}" if matches else None
