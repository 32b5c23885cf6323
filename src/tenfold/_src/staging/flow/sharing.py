"""How a branch or loop learns that several threads, which take turns in one trace, must stage it together."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tenfold._src.autodiff.custom_gradient import NeedsOuterGraph
from tenfold._src.core.context import context
from tenfold._src.core.tensor import Tensor
from tenfold._src.staging.flow.building import BuildingMark
from tenfold._src.staging.flow.state import LocalVariables, Side

if TYPE_CHECKING:
    from tenfold._src.staging.flow.splitting import LoopPlan


class MustBeShared(NeedsOuterGraph):
    """Raised inside the branch or loop. The one that is directly in `graph` then has this stage it."""

    def __init__(self, graph: object) -> None:
        self.graph = graph

    def caught(self, start: BuildingMark) -> MustBeShared:
        """Pass this on unless the current graph is its own. If it is, drop what has been built since `start`."""
        if context.graph is not self.graph:
            raise self
        start.discard_what_followed()
        return self.with_traceback(None)

    def stage_branch(self, selector: Tensor, sides: Sequence[Side], variables: LocalVariables) -> Any:
        raise NotImplementedError

    def stage_loop(self, plan: LoopPlan) -> list[Tensor]:
        raise NotImplementedError
