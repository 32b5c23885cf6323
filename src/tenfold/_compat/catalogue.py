"""What TensorFlow calls things, and what to tell someone who asks for a name that tenfold lacks.

Names are written in full from `tf`, as in `tf.math.log`.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from tenfold.version import VERSION

_TENSORFLOW = "TensorFlow " + VERSION.rpartition(".")[0]
_GRAPHS = "TensorFlow 1 graphs and sessions are out of scope for tenfold."
_INSTEAD_OF_GRAPHS = "Run the code eagerly, or stage it with `tf.function`."

# Each reason covers the names listed, and everything inside them.
_OUT_OF_SCOPE = {
    f"{_GRAPHS} {_INSTEAD_OF_GRAPHS}": (
        "compat.v1 contrib Graph Operation RegisterGradient no_gradient graph_util import_graph_def io.write_graph"
    ),
    "Estimators are out of scope for tenfold. Train with Keras or a `tf.GradientTape`.": "estimator",
    "Feature columns are out of scope for tenfold. Keras's preprocessing layers replace them.": "feature_column",
    "TPUs are out of scope for tenfold.": (
        "tpu distribute.TPUStrategy distribute.experimental.TPUStrategy distribute.cluster_resolver.TPUClusterResolver"
    ),
    "DTensor is out of scope for tenfold.": "dtensor experimental.dtensor",
    "Parameter servers are out of scope for tenfold.": (
        "distribute.ParameterServerStrategy distribute.experimental.ParameterServerStrategy "
        "distribute.coordinator distribute.experimental.coordinator"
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


def why_excluded(path: str) -> str | None:
    """Why tenfold will not offer `path`, if it is out of scope or private."""
    for reason, names in _OUT_OF_SCOPE.items():
        if any(_is_within(path, f"tf.{name}") for name in names.split()):
            return f"`{path}` is not available. {reason}"
    if any(_is_within(path, private) for private in _PRIVATE):
        return f"`{path}` is private to TensorFlow, and tenfold does not have it. Use the public API instead."
    return None


def why_missing(path: str, present: Iterable[str] = ()) -> str:
    """Explains the absence of `path` from tenfold. `present` holds the names that its namespace does have."""
    if reason := why_excluded(path):
        return reason
    parent, _, name = path.rpartition(".")
    namespace = namespaces().get(parent, Namespace(frozenset(), frozenset()))
    if name in namespace.names or (parent == "tf.raw_ops" and _is_op(name)):
        return f"{_TENSORFLOW} has `{path}`, but tenfold does not have it yet."
    moved = _elsewhere(name)
    if name in namespace.removed:
        advice = f"Did you mean `{moved}`?" if moved else _INSTEAD_OF_GRAPHS
        return f"`{path}` belongs to TensorFlow 1, and {_TENSORFLOW} does not have it either. {_GRAPHS} {advice}"
    near = moved or _spelled_like(name, parent, namespace.names.union(present))
    return f"Neither tenfold nor {_TENSORFLOW} has `{path}`." + (f" Did you mean `{near}`?" if near else "")


def _is_op(name: str) -> bool:
    from tenfold._src.tf_ops.signatures import is_listed

    return is_listed(name)


def _is_within(path: str, outer: str) -> bool:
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
