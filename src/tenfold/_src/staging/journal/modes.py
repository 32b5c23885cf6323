"""Tracing again in a more exact way. A trace takes shortcuts, and requests a mode if the program could notice one."""

import enum
from collections.abc import Set


class Mode(enum.Enum):
    """Each costs speed, so it is off until a trace requests it. It then stays on for that signature."""

    # Two arguments, or one and something that is read, get one stand-in if they are one object.
    ALIASES = enum.auto()
    # A branch that picks between existing containers gives a `Choice`, not a merged copy.
    IDENTITIES = enum.auto()
    # An outside object that a branch may replace does not share a treedef with its replacement.
    OUTSIDE_APART = enum.auto()
    # Where an object would leave a branch as a copy, the run is asked which side is taken.
    NO_COPIES = enum.auto()
    # A variable on one path and a tensor on another give a `Choice`, not the variable's value.
    KEEPS_VARIABLES = enum.auto()
    # A Python number is not broadcast to the shape of the tensor that it is joined with.
    SCALARS_APART = enum.auto()
    # An unknown size passes for `None`, since the function can be traced only along its own path for that.
    UNKNOWN_SIZES = enum.auto()
    # Numbers from Python's and NumPy's generators are followed, to see whether anything depends on them.
    FOLLOWED_DRAWS = enum.auto()
    # The custom gradients that a gradient function uses are traced too, for a second derivative.
    HIGHER_GRADIENTS = enum.auto()
    # `gradient is None` is decided while tracing, and makes no branch.
    DECIDES_GRADIENTS = enum.auto()
    # Where that is decided, the run is asked if it can be. The gradient is not taken as present.
    ASKS_FOR_GRADIENTS = enum.auto()


class TraceAgain(Exception):
    """Asks for another trace, with more modes, or with the places that have these labels as constants."""

    def __init__(self, modes: Set[Mode] = frozenset(), labels: Set[str] = frozenset()) -> None:
        self.modes, self.labels = modes, labels


class Modes(set[Mode]):
    """Those that are on in one trace. A request does not stop the trace, so no handler of the user's sees it."""

    missing: Set[Mode] = frozenset()

    def request(self, mode: Mode) -> None:
        if mode not in self:
            wanted = self.missing | {mode}
            # It is tried alone, since the copies that it avoids may be all that the others were requested for.
            self.missing = {Mode.IDENTITIES} if Mode.IDENTITIES in wanted else wanted

    def raise_if_missing(self) -> None:
        if self.missing:
            raise TraceAgain(self.missing)
