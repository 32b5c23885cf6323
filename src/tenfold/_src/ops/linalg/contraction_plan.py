"""Running a contraction in NumPy as a series of matrix products, so that BLAS does the work."""

from __future__ import annotations

import functools
import math
import string
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tenfold._src.ops.linalg.subscripts import Labels
from tenfold._src.ops.math import blas
from tenfold._src.ops.rules import Array

Step = Callable[..., Array]


def in_letters(labels: Labels) -> str:
    """The equation as NumPy and JAX take it."""
    equation = str(labels)
    others = sorted(set(equation) - set(string.ascii_letters + ",->"))
    return equation.translate(dict(zip(map(ord, others), labels.unused_letters(), strict=False)))


@functools.lru_cache(1024)
def plan(labels: Labels, operands: tuple[tuple[int, ...], ...]) -> Step:
    """A function that contracts arrays of these shapes."""
    sizes: dict[str, Any] = labels.sizes(operands)
    # Without the axes of size 1, nothing is left to broadcast.
    terms = [
        "".join(label for label, size in zip(term, shape, strict=True) if size != 1)
        for term, shape in zip(labels.terms, operands, strict=True)
    ]
    output = "".join(label for label in labels.output if sizes[label] != 1)
    squeezed = [[sizes[label] for label in term] for term in terms]
    result_shape = [sizes[label] for label in labels.output]
    steps = []
    for positions in order_of_steps(Labels(tuple(terms), output), squeezed):
        taken = tuple(terms.pop(position) for position in positions)
        needed = output + "".join(terms)
        kept = "".join(dict.fromkeys(label for label in "".join(taken) if label in needed)) if terms else output
        steps.append((positions, _step(Labels(taken, kept), sizes)))
        terms.append(kept)

    def contract(*inputs: Array) -> Array:
        arrays = [array.reshape(shape) for array, shape in zip(inputs, squeezed, strict=True)]
        for positions, step in steps:
            arrays.append(step(*[arrays.pop(position) for position in positions]))
        return arrays[0].reshape(result_shape)

    return contract


def order_of_steps(labels: Labels, operands: Sequence[Sequence[int]]) -> list[list[int]]:
    """The positions to take from the list of operands at each step, highest first. Results join the list's end."""
    if len(operands) <= 2:
        return [list(reversed(range(len(operands))))]
    stand_ins = [np.broadcast_to(0, shape) for shape in operands]
    path, _ = np.einsum_path(in_letters(labels), *stand_ins, optimize=("greedy", sys.maxsize))
    return [sorted(positions, reverse=True) for positions in path[1:]]


def _step(labels: Labels, sizes: dict[str, int]) -> Step:
    if len(labels.terms) == 2:
        # Positions were taken from the highest down, so this restores the user's order, which usually needs no copy.
        (second, first), output = labels
        rows = [label for label in output if label not in second]
        columns = [label for label in output if label not in first]
        inner = [label for label in dict.fromkeys(first) if label in second and label not in output]
        if inner and (rows or columns):
            batch = [label for label in output if label in first and label in second]
            left, right = (
                _as_matrices(first, batch, rows, inner, sizes),
                _as_matrices(second, batch, inner, columns, sizes),
            )
            found = batch + rows + columns
            shape, order = [sizes[label] for label in found], [found.index(label) for label in output]
            is_large = math.prod(sizes[label] for label in found + inner) >= blas.LARGE
            multiply = blas.matmul if is_large else np.matmul
            return lambda b, a: multiply(left(a), right(b)).reshape(shape).transpose(order)
        # `np.einsum` would loop over every pair of the axes that only one operand has and that are summed.
        kept = [
            "".join(dict.fromkeys(c for c in own if c in other + output))
            for own, other in (labels.terms, labels.terms[::-1])
        ]
        if any(set(term) != set(rest) for term, rest in zip(labels.terms, kept, strict=True)):
            of_b, of_a = (_step(Labels((term,), rest), sizes) for term, rest in zip(labels.terms, kept, strict=True))
            product = _step(Labels(tuple(kept), output), sizes)
            return lambda b, a: product(of_b(b), of_a(a))
    return functools.partial(np.einsum, in_letters(labels))


def _as_matrices(term: str, batch: list[str], rows: list[str], columns: list[str], sizes: dict[str, int]) -> Step:
    wanted = "".join(batch + rows + columns)
    shape = [sizes[label] for label in batch] + [math.prod(sizes[label] for label in side) for side in (rows, columns)]
    if len(wanted) == len(term):
        order = [term.index(label) for label in wanted]
        return lambda x: x.transpose(order).reshape(shape)
    # Diagonals are taken, and axes that only this operand has are summed, before the product.
    equation = in_letters(Labels((term,), wanted))
    return lambda x: np.einsum(equation, x).reshape(shape)
