"""Things that a graph cannot repeat, but that a trace may do if it builds something and so serves one call alone."""

from __future__ import annotations

import functools
import pickle
import random
import sys
from collections.abc import Callable
from typing import Any

from tenfold._src.core.context import context
from tenfold._src.staging.failure import StagingError, staging_error
from tenfold._src.staging.journal.guards import Guards, Path
from tenfold._src.staging.journal.host_scalar import HostScalar
from tenfold._src.staging.journal.modes import Mode


class FirstCall:
    def __init__(self) -> None:
        # Why the trace is right for only one call, if it is.
        self.failure: StagingError | None = None
        self._has_drawn = self.has_unfollowed_draws = False
        # By its variable in the guard function, why each drawn number must not be used.
        self._draws: dict[str, StagingError] = {}
        # For each global generator: what reads its state, what sets it, and its state when the trace began.
        self._saved: list[tuple[Callable[[], Any], Callable[[Any], None], Any]] = []

    def require(self, reason: str) -> None:
        """Note that the trace is right only for one call. A saved graph is frozen anyway, as TensorFlow's is."""
        if self.failure is None and not context.journal.is_for_saving:
            self.failure = staging_error(reason)

    def draw(self, reason: str, call: functools.partial[object]) -> object:
        """Make a call that gives another result each time. That does no harm if it is a number that is never used."""
        journal, self._has_drawn = context.journal, True
        value = call()
        if type(value) in (int, float) and journal.reader is not None:
            if Mode.FOLLOWED_DRAWS in journal.modes:
                guards = journal.reader.guards
                name = guards.compute(guards.constant(value))
                self._draws[name] = staging_error(reason)
                drawn = HostScalar(journal.reader, Path(name, "a drawn number"), value)
                drawn.least = _least_result(call)
                return drawn
            self.has_unfollowed_draws = True
        self.require(reason)
        return value

    def check_draws(self, guards: Guards) -> None:
        self.failure = self.failure or next((error for name, error in self._draws.items() if guards.uses(name)), None)

    def save_generators(self) -> None:
        self._saved = [(random.getstate, random.setstate, random.getstate())]
        if numpy := sys.modules.get("numpy.random"):  # It is slow to import, and has no seed until it has been.
            read = functools.partial(numpy.get_state, legacy=False)
            self._saved.append((read, numpy.set_state, read()))

    def forget_unused_generators(self) -> None:
        """Call this before the graph runs. What Python draws in that run is not drawn again, so must not be undone."""
        self._saved = [each for each in self._saved if pickle.dumps(each[0]()) != pickle.dumps(each[2])]

    def undo_draws(self, has_built: bool) -> None:
        """Have a call that starts again make the same draws. One that built may have drawn under `init_scope`."""
        while self._saved and (self._has_drawn or has_built):
            _, restore, state = self._saved.pop()
            restore(state)


def _least_result(call: functools.partial[object]) -> float | None:
    """The lower end of a uniform draw from Python's or NumPy's generators."""
    name, limits = getattr(call.func, "__name__", ""), [each for each in call.args if type(each) in (int, float)]
    if name == "uniform" and len(limits) == 2:
        return min(limits)
    return 0.0 if name in ("random", "rand", "random_sample") else None
