"""Getting an iterator's elements onto the accelerators that use them, before they are asked for."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from tenfold.core.backend import Accelerator
from tenfold.core.buffers import Buffer, can_place
from tenfold.data import _threads
from tenfold.data._stage import Pass, Stage
from tenfold.data._structure import Element

# One element is in use, one is ready, and one is on its way.
ELEMENTS_AHEAD = 2
# For each array of an element, the accelerator that uses it, if any does.
Destinations = Sequence[Accelerator | None]


def as_buffers(element: Element) -> Element:
    """A buffer remembers which accelerator has used it."""
    return tuple([Buffer.of(array, None) if can_place(array) else array for array in element])


def destinations_of(element: Element) -> Destinations:
    return [value.backend if type(value) is Buffer else None for value in element]


def can_read_ahead(stage: Stage) -> bool:
    """Whether making elements early changes nothing, beyond what the pipeline's own `prefetch` already allows."""
    return stage.reads_ahead or (stage.is_self_contained() and all(map(can_read_ahead, stage.inputs())))


def sending_ahead(source: Pass, destinations: Destinations, ready: Sequence[Element] | None = None) -> Pass:
    """`source`, with a thread that makes the next elements and sends them. Its state is as that of `prefetch`."""
    return _threads.ahead(source.mapped(functools.partial(_sent, destinations)), ELEMENTS_AHEAD, ready)


def _sent(destinations: Destinations, element: Element) -> Element:
    element = as_buffers(element)
    for value, backend in zip(element, destinations, strict=False):
        if backend is not None and type(value) is Buffer:
            value.on(backend)
    return element
