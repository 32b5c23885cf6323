"""`LoadStatus`: how much of a checkpoint a restore has used."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

from tenfold._src.checkpoint.object_graph import CAPTURED, has_state, walk
from tenfold._src.checkpoint.restoration import Restoration, resume_all, shortened
from tenfold._src.ir.graph import current_named_graph


class LoadStatus:
    """What `restore` returns. Each method returns the status, and judges the objects as they are when it is called."""

    def __init__(self, restoration: Restoration | None, roots: Sequence[Any]) -> None:
        self._restoration = restoration
        self._roots = roots

    def _current(self) -> Restoration:
        if self._restoration is None:
            raise AssertionError("No checkpoint was given (`save_path` is None), so nothing was restored.")
        resume_all()  # Additions to lists and dictionaries are noticed only when some state is used.
        return self._restoration

    def assert_consumed(self) -> Self:
        """Raise `AssertionError` unless every object was restored, and every stored value was used."""
        if unused := self._current().unused:
            raise AssertionError(f"No object matches these values in the checkpoint: {shortened([*unused.values()])}.")
        return self.assert_existing_objects_matched()

    def assert_existing_objects_matched(self) -> Self:
        """Raise `AssertionError` unless every object that exists so far was restored."""
        restored = self._current().restored
        missed = [path for value, path, _ in walk(*self._roots) if has_state(value) and id(value) not in restored]
        # A checkpoint of the model that was saved has none of those that it did not track.
        if missed := [path for path in missed if CAPTURED not in path.split("/")]:
            raise AssertionError(f"The checkpoint has no value for these objects: {shortened(missed)}.")
        return self

    def assert_nontrivial_match(self) -> Self:
        """Raise `AssertionError` if nothing matches, apart from the count of saves. An unbuilt layer may match."""
        restoration, (root, _, children) = self._current(), walk(*self._roots)[0]
        if id(root) not in restoration.restored and restoration.names(0).isdisjoint(children.keys() - {"save_counter"}):
            raise AssertionError(
                "Nothing to load. No object matches anything in the checkpoint. `tenfold show` lists what it holds."
            )
        return self

    def expect_partial(self) -> Self:
        """Do without the warning about stored values that are never used."""
        if self._restoration is not None:
            self._restoration.warning.detach()
        return self

    def run_restore_ops(self, session: Any = None) -> None:
        """Give the restored values of a graph's variables to `session`, or else to the default one."""
        if (graph := current_named_graph() if session is None else session.graph) is not None:
            for variable, value in graph.kept.pop("restored", {}).items():
                variable.load(value, session or graph.current_session())

    def initialize_or_restore(self, session: Any = None) -> None:
        """As `run_restore_ops`, and also initialise those of the graph's variables that have no value."""
        if (graph := current_named_graph() if session is None else session.graph) is not None:
            self.run_restore_ops(session := session or graph.current_session())
            listed = graph.variables.values()
            session.run([each.initializer for each in listed if not session.own(each.handle).buffer.has_value()])
