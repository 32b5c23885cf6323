"""Einstein notation: parsing an equation, and labelling every axis of its operands."""

from __future__ import annotations

import functools
import re
import string
from collections.abc import Sequence
from typing import NamedTuple

from tenfold._src.core import errors, shapes
from tenfold._src.core.errors import invalid
from tenfold._src.core.shapes import Dims, show

# The labels of the axes that an ellipsis stands for, from the last backward. Unlike letters, they broadcast.
_BROADCASTING = string.digits + "!#$%&*+/:;<=?@^_|~"
_TERM = r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*"
_EQUATION = re.compile(rf"{_TERM}(,{_TERM})*(->{_TERM})?")


class Labels(NamedTuple):
    """One character for each axis of each operand, and of the result."""

    terms: tuple[str, ...]
    output: str

    def __str__(self) -> str:
        return f"{','.join(self.terms)}->{self.output}"

    def unused_letters(self) -> list[str]:
        return [letter for letter in string.ascii_letters if letter not in str(self)]

    def sizes(self, operands: Sequence[Dims]) -> dict[str, int | None]:
        """The size that goes with each label."""
        found: dict[str, int | None] = {}
        for term, shape in zip(self.terms, operands, strict=True):
            for label, size in zip(term, shape, strict=True):
                known = found.setdefault(label, size)
                broadcasts = label in _BROADCASTING
                if known != size and None not in (known, size) and not (broadcasts and 1 in (known, size)):
                    axis = "An axis of the ellipsis" if broadcasts else f"Axis {label!r}"
                    all_shapes = ", ".join(map(show, operands))
                    raise invalid(f"{axis} in {str(self)!r} has sizes {known} and {size}: the shapes are {all_shapes}.")
                found[label] = (
                    shapes.broadcast((known,), (size,))[0] if broadcasts else size if known is None else known
                )
        return found


@functools.lru_cache(1024)
def explicit(equation: str, count: int) -> str:
    """A user's equation for `count` operands, checked, and with its output spelled out."""
    equation = "".join(equation.split())
    if not _EQUATION.fullmatch(equation):
        raise ValueError(f"{equation!r} is not an einsum equation. Write one like 'ij,jk->ik' or '...ii->...'.")
    inputs, arrow, output = equation.partition("->")
    if inputs.count(",") + 1 != count:
        raise ValueError(f"The equation {equation!r} is for {inputs.count(',') + 1} tensors, but got {count}.")
    if not arrow:
        once = sorted(label for label in inputs if label.isalpha() and inputs.count(label) == 1)
        output = "..." * ("..." in inputs) + "".join(once)
    for label in filter(str.isalpha, output):
        if output.count(label) > 1 or label not in inputs:
            problem = "twice" if label in inputs else "but no input does"
            raise ValueError(f"The output of {equation!r} has the label {label!r} {problem}.")
    return f"{inputs}->{output}"


@functools.lru_cache(1024)
def label_equation(equation: str, ranks: tuple[int, ...]) -> Labels:
    """The labels for an explicit equation, with each ellipsis expanded."""
    inputs, output = equation.split("->")
    terms, widest = [], ""
    for term, rank in zip(inputs.split(","), ranks, strict=True):
        spare = rank - len(term.replace("...", ""))
        if not 0 <= spare <= (len(_BROADCASTING) if "..." in term else 0):
            raise invalid(f"The term {term!r} in {equation!r} does not fit a tensor of rank {rank}.")
        expansion = _BROADCASTING[:spare][::-1]
        terms.append(term.replace("...", expansion))
        widest = max(widest, expansion, key=len)
    if widest and "..." not in output:
        raise invalid(f"The ellipsis in {equation!r} stands for some axes, so the output needs one too.")
    return Labels(tuple(terms), output.replace("...", widest))


@functools.lru_cache(1024)
def label_pairs(first: tuple[int, ...], second: tuple[int, ...], ranks: tuple[int, ...]) -> Labels:
    """The labels for summing over the `first` axes of one operand, paired with the `second` axes of another."""
    if not all(-rank <= axis < rank for axes, rank in zip((first, second), ranks, strict=True) for axis in axes):
        message = f"The axes {first} and {second} are out of range for tensors of ranks {ranks[0]} and {ranks[1]}."
        raise errors.also_as(invalid(message), IndexError)
    left = string.ascii_letters[: ranks[0]]
    right = list(string.ascii_letters[ranks[0] : sum(ranks)])
    for axis, partner in zip(first, second, strict=True):
        right[partner] = left[axis]
    summed = set(left) & set(right)
    if len(summed) < len(first):
        raise errors.also_as(invalid(f"The axes {first} and {second} name one axis twice."), ValueError)
    return Labels((left, "".join(right)), "".join(label for label in (*left, *right) if label not in summed))
