"""The traces that objects ask for while they list their children, as Keras 2's layers do for each mode.

Each is made once, in the form in which it is saved, and only if it may lead to further requests.
"""

from __future__ import annotations

from collections.abc import Hashable

from tenfold._src.core.tensor import Tensor
from tenfold._src.export.native.exporting import key_of, sources_of
from tenfold._src.export.native.functions import LoadedFunction
from tenfold._src.export.native.tracing import Outcome, trace_for_saving
from tenfold._src.staging.concrete import ConcreteFunction, LazyConcrete
from tenfold._src.staging.stager import Request, Stager


class Announcements:
    """It stands in for `ConcreteFunction`. `traces` has those that were made, by the key of their source."""

    def __init__(self) -> None:
        self.traces: dict[Hashable, Outcome] = {}

    def __call__(self, stager: Stager, request: Request) -> ConcreteFunction:
        concrete, function = LazyConcrete(stager, request), request.function
        if function.input_signature is not None or isinstance(function, LoadedFunction):
            return concrete
        stager.remember(request, request.flat.shapes())
        (source,) = sources_of(concrete)
        # A request with tensors was noted by a trace, which has been through all that this one would call.
        if not any(isinstance(each, Tensor) for each in request.flat.tensors) and key_of(source) not in self.traces:
            self.traces[key_of(source)] = trace_for_saving(source, {})
        return concrete
