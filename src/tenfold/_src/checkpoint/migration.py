"""Restoring TensorFlow Probability's objects from what the first release stored for its own classes of those names.

Nothing marks such a file. A rule applies only where the file has an edge or a nesting that the object lacks.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

from tenfold._src.checkpoint.object_graph import edges_of, has_state, resolved
from tenfold._src.core.tensor import Tensor
from tenfold._src.state.trackable import is_trackable

# Stored nodes, each with the object that stands in its place.
Pairs = list[tuple[int, Any]]

_PACKAGES = ("tensorflow_probability.", "tenfold.")
_SERIES = """autoregressive_coef coefficients constant_offset design_matrix drift_scale frequency_multipliers
    level_scale observation_noise_scale period slope_mean slope_scale"""
# By class, with its subclasses: the attributes or constructor's arguments `x` that were the children `_x` or `x`.
_MOVED = {
    "Bijector": "",
    "DeferredTensor": "",
    "Distribution": "",
    "AdditiveStateSpaceModel": "component_ssms",
    "Chain": "bijectors",
    "Gumbel": "loc scale",
    "JointDistribution": "model",
    "JointDistributionPinned": "distribution pins",
    "JointMap": "bijectors",
    "LinearGaussianStateSpaceModel": _SERIES,
    "LinearOperator": "parameters",
    "LogNormal": "loc scale",
    "MultivariateNormalFullCovariance": "covariance_matrix loc",
    "ScaleMatvecDiag": "scale_diag",
    "ScaleMatvecTriL": "scale_tril",
    "TransformedDistribution": "",
    "Weibull": "concentration scale",
}


@functools.lru_cache(512)
def _listed_bases(kind: Any) -> frozenset[str]:
    # The form of a class for parts that are no composite tensors has an underscore before its name.
    names = (each.__name__.lstrip("_") for each in kind.__mro__ if str(each.__module__).startswith(_PACKAGES))
    return frozenset(_MOVED.keys() & names)


def _bases(value: Any) -> frozenset[str]:
    kind: Any = type(value)
    return _listed_bases(kind)


def is_affected(value: Any) -> bool:
    """Whether the first release had another class in the place of that of `value`."""
    return bool(_bases(value))


def _given(value: Any) -> Mapping[str, Any]:
    """The constructor's arguments, unless a subclass uses their name for something else."""
    return given if isinstance(given := getattr(value, "parameters", None), Mapping) else {}


def argument(value: Any, name: str) -> Any:
    """What `value` was given as `name`. Its attribute may be only a copy, made when `value` was."""
    held = getattr(value, name, None)
    return held if is_trackable(held) else _given(value).get(name, held)


def moved_edges(nodes: Sequence[Any], at: int, value: Any, children: Mapping[str, Any]) -> dict[str, Pairs]:
    """The edges of node `at` that do not lead to the `children` of `value`, each with what it does lead to."""
    if not (bases := _bases(value)):
        return {}
    edges, moved = edges_of(nodes[at]), {}
    arguments = {name for base in bases for name in _MOVED[base].split()}
    for edge, node in edges.items():
        name, below = edge.removeprefix("_"), edges_of(nodes[node])
        # A tensor in its place is a copy of something that can change, such as a Keras weight.
        is_copy = isinstance(vars(value).get(edge), Tensor) and has_state(resolved(_given(value).get(name)))
        is_renamed = edge not in children and (name in arguments or is_copy)
        target: Any = argument(value, name) if is_renamed else children.get(edge)
        given = _given(value).get(name) if target is None else target
        if is_renamed and "Chain" in bases and name == "bijectors":
            moved[edge] = _chained(nodes, list(below.values()), target)
        elif "_pretransformed_input" in below and isinstance(given, list | tuple):
            # A list of variables was wrapped in a deferred tensor, and a matrix in an operator.
            moved[edge] = [(below["_pretransformed_input"], given)]
        elif "_matrix" in below and target is not None and "LinearOperator" not in _bases(target):
            moved[edge] = [(below["_matrix"], target)]
        elif is_renamed:
            moved[edge] = [(node, target)]
    return moved | (_merged(nodes, edges, value) if "TransformedDistribution" in bases else {})


def _stored_links(nodes: Sequence[Any], at: int) -> list[int]:
    """The bijectors that the one at node `at` consists of, with every chain among them opened."""
    links, pending = [], [at]
    for _ in range(4 * len(nodes)):  # A damaged file may have a cycle.
        if not pending:
            break
        if (listed := edges_of(nodes[node := pending.pop()]).get("_bijectors")) is None:
            links.append(node)
        else:
            pending += reversed(edges_of(nodes[listed]).values())
    return links


def _links(bijector: Any) -> list[Any]:
    return [link for each in bijector.bijectors for link in _links(each)] if "Chain" in _bases(bijector) else [bijector]


def _chained(nodes: Sequence[Any], stored: list[int], bijectors: Sequence[Any]) -> Pairs:
    """Calling a bijector on a chain nested that chain, where now it lengthens it."""
    before, now = [_stored_links(nodes, each) for each in stored], [_links(each) for each in bijectors]
    was = [("_bijectors" in edges_of(nodes[each]), len(links)) for each, links in zip(stored, before, strict=True)]
    has = [("Chain" in _bases(each), len(links)) for each, links in zip(bijectors, now, strict=True)]
    if was != has and sum(map(len, before)) == sum(map(len, now)):
        return list(zip(itertools.chain(*before), itertools.chain(*now), strict=True))
    return list(zip(stored, bijectors, strict=False))


def _merged(nodes: Sequence[Any], edges: Mapping[str, int], value: Any) -> dict[str, Pairs]:
    """Calling a bijector on a transformed distribution nested that, where now it joins their bijectors."""
    if "_bijector" not in edges or "_bijectors_trackable" in edges_of(nodes[edges["_bijector"]]):
        return {}
    stored, links = _stored_links(nodes, edges["_bijector"]), _links(value.bijector)
    for _ in links:
        if "_distribution" not in edges or len(stored) >= len(links):
            break
        edges = edges_of(nodes[edges["_distribution"]])
        if not edges.keys() >= {"_bijector", "_distribution"}:
            break
        stored += _stored_links(nodes, edges["_bijector"])
        if len(stored) == len(links):
            inner = [(edges["_distribution"], value.distribution)]
            return {"_bijector": list(zip(stored, links, strict=True)), "_distribution": inner}
    return {}
