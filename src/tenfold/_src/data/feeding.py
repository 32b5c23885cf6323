"""Getting an iterator's elements onto the accelerators that use them, before they are asked for."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from tenfold._src.core.backend import Accelerator, routing
from tenfold._src.core.buffers import Buffer, can_place
from tenfold._src.data import threads
from tenfold._src.data.stage import Pass, Stage, stream
from tenfold._src.data.structure import Element

# One element is in use, one is ready, and one is on its way.
ELEMENTS_AHEAD = 2


def fed(stage: Stage, whole: Pass, ready: Sequence[Element] = ()) -> Pass:
    """`whole`, after those of its elements that are `ready`. Elements that are made early end its state.

    Once an accelerator has used an element, a thread makes the next ones and sends each array where its like went.
    """
    if not ready and not (routing.is_on and routing.router.default_device().is_accelerator):
        return whole
    destinations: list[Accelerator | None] = []
    sending = whole.mapped(functools.partial(_sent, destinations))
    current = threads.ahead(sending, ELEMENTS_AHEAD, ready) if ready else threads.in_line(sending)
    is_ahead = bool(ready)
    latest: Element = ()

    def step() -> Element:
        nonlocal current, is_ahead, latest
        if any(used := [value.backend if type(value) is Buffer else None for value in latest]):
            destinations[:], latest = used, ()
            if not is_ahead and _can_read_ahead(stage):
                current, is_ahead = threads.ahead(sending, ELEMENTS_AHEAD), True
        element = next(current.items)
        latest = () if destinations else element
        return element

    def state() -> Any:
        early, rest = current.state()
        return [*rest, early] if early else rest

    return Pass(stream(step), state)


def _can_read_ahead(stage: Stage) -> bool:
    """Whether making elements early changes nothing, beyond what the pipeline's own `prefetch` already allows."""
    return stage.reads_ahead or (stage.is_self_contained() and all(map(_can_read_ahead, stage.inputs())))


def _sent(destinations: Sequence[Accelerator | None], element: Element) -> Element:
    """An element of buffers, which remember the accelerator that uses them."""
    element = tuple([Buffer.of(array, None) if can_place(array) else array for array in element])
    for value, backend in zip(element, destinations, strict=False):
        if backend is not None and type(value) is Buffer:
            value.on(backend)
    return element
