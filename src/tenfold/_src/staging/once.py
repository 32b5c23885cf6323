"""Staging code that is called eagerly, where running it as a graph is only a matter of speed."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar, cast

from tenfold._src.staging.failure import StagingError
from tenfold._src.staging.journal.reading import History
from tenfold._src.staging.trace import NeedsValues, Trace

T = TypeVar("T")


def stage_once(function: Callable[[], T]) -> T:
    """What `function()` gives and does, run as a graph if it can be staged. Equal graphs share their programs."""
    try:
        trace = Trace(
            "once", lambda graph, journal: function(), History(specialises_everything=True), False, shared=True
        )
    except (StagingError, NeedsValues):
        return function()
    return cast(T, trace.run(*trace.inputs_for([None])))
