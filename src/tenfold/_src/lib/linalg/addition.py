"""Sums of linear operators that keep as much structure as their terms share."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from typing import Any

import tenfold as tf
from tenfold._src.lib.linalg.compound import checked_parts
from tenfold._src.lib.linalg.dense import LinearOperatorFullMatrix, LinearOperatorLowerTriangular
from tenfold._src.lib.linalg.diagonal import Diagonal, LinearOperatorDiag, LinearOperatorScaledIdentity, UniformDiagonal
from tenfold._src.lib.linalg.operator import LinearOperator

# Each can hold a sum of itself and those before it.
_KINDS = (UniformDiagonal, Diagonal, LinearOperatorLowerTriangular, LinearOperatorFullMatrix)


def add_operators(
    operators: Iterable[LinearOperator],
    operator_name: str | None = None,
    addition_tiers: None = None,
    name: str | None = None,
) -> list[LinearOperator]:
    """A list of one operator, which is the sum of these identity, diagonal, triangular or full ones."""
    if addition_tiers is not None:
        raise NotImplementedError("`addition_tiers` is not supported. The sum always keeps what structure it can.")
    terms = checked_parts(operators)
    if len(terms) == 1:
        return terms
    for term in terms:
        if not isinstance(term, _KINDS):
            raise TypeError(f"Only identity, diagonal, triangular and full operators can be added, not {term!r}.")
        if not term.shape[-2:].is_compatible_with(terms[0].shape[-2:]):
            raise ValueError(f"Operators of the shapes {terms[0].shape} and {term.shape} cannot be added.")
    functools.reduce(tf.broadcast_static_shape, [term.batch_shape for term in terms])
    options: dict[str, Any] = {
        "is_self_adjoint": all(term.is_self_adjoint for term in terms) or None,
        "is_positive_definite": all(term.is_positive_definite for term in terms) or None,
        "name": operator_name or f"Add/{'__'.join(term.name for term in terms)}/",
    }
    return [_sum(terms, options)]


def _sum(terms: Sequence[Any], options: dict[str, Any]) -> LinearOperator:
    widest = max(next(place for place, kind in enumerate(_KINDS) if isinstance(term, kind)) for term in terms)
    if _KINDS[widest] in (UniformDiagonal, Diagonal):
        scales = functools.reduce(tf.add, [term._scales() for term in terms])
        if _KINDS[widest] is Diagonal:
            return LinearOperatorDiag(scales, **options)
        return LinearOperatorScaledIdentity(terms[0].range_dimension_tensor(), scales[..., 0], **options)
    total = terms[0].to_dense()
    for term in terms[1:]:
        total = term.add_to_tensor(total)
    return _KINDS[widest](total, **options)
