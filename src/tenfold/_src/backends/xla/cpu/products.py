"""Matrix products and contractions, arranged so that XLA need not transpose a large operand."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import lax

from tenfold._src.backends.xla.cpu.fusing import LARGE, fusion_barrier, matrix_product, transposed_copy
from tenfold._src.ops.linalg.contraction_plan import in_letters
from tenfold._src.ops.linalg.subscripts import Labels
from tenfold._src.ops.math.matmul import MatMul
from tenfold._src.ops.rules import Array, widened

# Up to this many rows and columns, products that XLA can fuse are several times faster than its matrix routine.
_MAX_UNROLLED_SIZE = 6


def _zeros_for(product: Callable[..., Array], *arrays: Array) -> Array:
    """A product with an empty operand. XLA's compiler would divide by its size, and end the process."""
    return jnp.zeros_like(jax.eval_shape(product, *arrays))


def matmul(a: Array, b: Array, *, transpose_a: bool, transpose_b: bool) -> Array:
    if not a.size * b.size:
        return _zeros_for(functools.partial(MatMul.kernel, jnp, transpose_a=transpose_a, transpose_b=transpose_b), a, b)
    inner = a.shape[-2 if transpose_a else -1]
    # An outer product, such as one example's gradient, then need never be stored.
    if inner == 1 or max(*a.shape[-2:], *b.shape[-2:]) <= _MAX_UNROLLED_SIZE:
        a, b = widened(a.mT if transpose_a else a), widened(b.mT if transpose_b else b)
        return functools.reduce(jnp.add, [a[..., k, None] * b[..., None, k, :] for k in range(inner)])
    if transpose_b and not transpose_a and max(a.ndim, b.ndim) > 2 and math.prod(b.shape[:-2]) == 1:
        # A batch that shares one matrix, such as tied embeddings, is one product. XLA would transpose that matrix.
        rows = matmul(a.reshape(-1, inner), b.reshape(b.shape[-2:]), transpose_a=False, transpose_b=True)
        return rows.reshape(*[1] * (b.ndim - a.ndim), *a.shape[:-1], b.shape[-2])
    # The matrix routine reads either way round. Left to itself, XLA would compute an operand in transposed order.
    a, b = fusion_barrier(a) if transpose_a else a, fusion_barrier(b) if transpose_b else b
    if a.ndim == b.ndim == 2:
        return matrix_product(widened(a), widened(b), 0 if transpose_a else 1, 1 if transpose_b else 0)
    return MatMul.kernel(jnp, a, b, transpose_a=transpose_a, transpose_b=transpose_b)


def contract(labels: Labels, *arrays: Array) -> Array:
    if not all(x.size for x in arrays):
        return _zeros_for(functools.partial(jnp.einsum, in_letters(labels)), *arrays)
    arrays = tuple(map(fusion_barrier, [widened(x) for x in arrays]))
    if len(arrays) == 2:
        for form in _as_matrix_product, _as_batch_of_products:
            if (found := form(labels, *arrays)) is not None:
                return found
    return jnp.einsum(in_letters(labels), *arrays)


def _as_matrix_product(labels: Labels, a: Array, b: Array) -> Array | None:
    """A contraction whose operands are matrices as they lie in memory, or else `None`.

    Given several axes to sum over, XLA would transpose an operand even then.
    """
    left, right = labels.terms
    summed = "".join(label for label in left if label in right)
    if left.replace(summed, "") + right.replace(summed, "") != labels.output:
        (left, right), (a, b) = (right, left), (b, a)
    sizes = dict(zip(left + right, a.shape + b.shape, strict=True))
    if (
        not summed
        or left.replace(summed, "") + right.replace(summed, "") != labels.output
        or len(sizes) != len(summed + labels.output)
        or not all(term.startswith(summed) or term.endswith(summed) for term in (left, right))
        or a.shape != tuple(sizes[label] for label in left)
    ):
        return None
    inner = math.prod(sizes[label] for label in summed)
    axes = [0 if term.startswith(summed) else 1 for term in (left, right)]
    a, b = (x.reshape((-1, inner) if axis else (inner, -1)) for x, axis in zip((a, b), axes, strict=True))
    return matrix_product(a, b, *axes).reshape([sizes[label] for label in labels.output])


def _as_batch_of_products(labels: Labels, a: Array, b: Array) -> Array | None:
    """A batch of products, as in attention, with as few copies as can be, and those by whole rows."""
    (left, right), output = labels
    shared = [label for label in left if label in right]
    batch, summed = [label for label in output if label in shared], [label for label in shared if label not in output]
    if (
        max(a.size, b.size) < LARGE
        or not (batch and summed)
        or len({*left, *right}) != len(left + right) - len(shared)
        or len(output) != len(left + right) - len(batch) - 2 * len(summed)
        or any(a.shape[left.index(label)] != b.shape[right.index(label)] for label in shared)
    ):
        return None

    def merit_as_first(term: str, x: Array) -> tuple[bool, int]:
        """The first operand must end in the summed axes. The result ends in the other's free axes."""
        return (True, output[-1] not in term) if term[-1] in summed else (False, -x.size)

    if merit_as_first(right, b) > merit_as_first(left, a):
        (left, right), (a, b) = (right, left), (b, a)
    sizes = dict(zip(left + right, a.shape + b.shape, strict=True))
    rows, columns = ([label for label in term if label not in shared] for term in (left, right))

    def arranged(x: Array, term: str, *groups: list[str]) -> Array:
        x = transposed_copy(x, [term.index(label) for group in groups for label in group])
        return x.reshape([math.prod(sizes[label] for label in group) for group in groups])

    is_transposed = right[-1] in summed
    b = arranged(b, right, batch, *((columns, summed) if is_transposed else (summed, columns)))
    found = lax.dot_general(arranged(a, left, batch, rows, summed), b, (((2,), (1 + is_transposed,)), ((0,), (0,))))
    order = batch + rows + columns
    return transposed_copy(found.reshape([sizes[label] for label in order]), [order.index(label) for label in output])
