"""`Checkpoint`: saving and restoring everything that some objects hold."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from tenfold._introspection import signature_of
from tenfold._src.checkpoint import bundle, chief, folder
from tenfold._src.checkpoint.object_graph import named_children, resolved
from tenfold._src.checkpoint.restoration import Restoration
from tenfold._src.checkpoint.snapshot import Snapshot, between_steps
from tenfold._src.checkpoint.status import LoadStatus
from tenfold._src.core import dtypes
from tenfold._src.core.context import context, graph_scope
from tenfold._src.staging.failure import cannot_stage
from tenfold._src.state.scopes import inside_function
from tenfold._src.state.trackable import AutoTrackable, SavedFunction, Trackable
from tenfold._src.state.variable import Variable
from tenfold._src.wire.paths import as_path


@dataclasses.dataclass
class CheckpointOptions:
    """Options of a save. Callbacks run after it, and may take its prefix. The device and `async` are only hints."""

    experimental_io_device: str | None = None
    experimental_enable_async_checkpoint: bool = False
    experimental_write_callbacks: Sequence[Callable[..., Any]] | None = None
    enable_async: bool = False
    experimental_skip_slot_variables: bool = False
    experimental_sharding_callback: Any = None

    def __post_init__(self) -> None:
        if self.experimental_skip_slot_variables or self.experimental_sharding_callback is not None:
            raise NotImplementedError("Checkpoints support neither skipping slot variables nor a sharding callback.")

    def _call_back(self, prefix: str) -> None:
        for callback in self.experimental_write_callbacks or ():
            callback(*([prefix] if signature_of(callback).parameters else []))


@contextlib.contextmanager
def eagerly() -> Iterator[None]:
    """Make a staged function that gets here run eagerly, so that it does not save only while it is traced.

    The variables of a session's graph save and restore the values of the default session.
    """
    if inside_function():
        cannot_stage("Checkpoints are saved and restored eagerly. Move this call out of the staged function.")
    with contextlib.nullcontext() if context.graph is None else graph_scope(None):
        yield


class Checkpoint(AutoTrackable):
    """Saves the state of the objects given as keywords or set as attributes, and of all that they hold.

    Objects are matched by the names that lead to them. The children of `root` count as the checkpoint's own.
    """

    def __init__(self, root: Any = None, **kwargs: Any) -> None:
        # A Keras 2 model passes a weak reference to itself, which a copy of the model would share.
        self._self_root = root = root() if isinstance(root, weakref.ref) else root
        self._self_counter: Variable | None = None
        given = dict(sorted(kwargs.items())) | ({} if root is None else {"root": root})
        inherited = {} if root is None else named_children(root)
        for name, value in given.items():
            if not isinstance(value, Trackable | SavedFunction | list | tuple | Mapping):
                raise ValueError(
                    f"`Checkpoint` saves variables, modules and other trackable objects, but `{name}` is {value!r}. "
                    "Keep a plain value in a `tf.Variable`."
                )
            if name in kwargs and inherited.get(name, value) is not value:
                raise ValueError(f"`root` has another object called `{name}`. Choose a different keyword.")
            setattr(self, name, value)

    @property
    def save_counter(self) -> Variable:
        """The number of calls to `save`, which is itself saved."""
        if self._self_counter is None:
            counter = named_children(self._self_root).get("save_counter")
            if counter is None:
                with graph_scope(None):
                    counter = Variable(0, dtype=dtypes.int64, trainable=False, name="save_counter")
            self._self_counter = self._track_trackable(counter, "save_counter")
        return self._self_counter

    def _trackable_children(self, save_type: str = "checkpoint", **kwargs: Any) -> dict[str, Any]:
        children = super()._trackable_children(save_type, **kwargs)
        # The counter goes last, so that no other key depends on whether it exists.
        return dict(sorted(children.items(), key=lambda item: item[0] == "save_counter"))

    def _roots(self) -> list[Any]:
        return [self] if self._self_root is None else [resolved(self._self_root), self]

    def _is_left_to_chief(self) -> bool:
        return chief.writes(self._roots())

    @eagerly()
    def write(self, file_prefix: Any, options: CheckpointOptions | None = None) -> str:
        """Write a checkpoint with exactly this prefix, and return it. `latest_checkpoint` will not know of it."""
        prefix = as_path(file_prefix)
        with graph_scope(None):
            with between_steps(*self._roots()):
                tensors = Snapshot(*self._roots()).arrays()
            if self._is_left_to_chief():
                chief.leave(tensors, f"{prefix}.index")
            else:
                bundle.write(prefix, tensors)
        if options is not None:
            options._call_back(prefix)
        return prefix

    @eagerly()
    def save(self, file_prefix: Any, options: CheckpointOptions | None = None) -> str:
        """Write the checkpoint `file_prefix-N`, where N counts saves, as its folder's latest. Returns that prefix."""
        prefix = self.write(f"{as_path(file_prefix)}-{int(self.save_counter.assign_add(1))}")
        if not self._is_left_to_chief():
            folder.record(os.path.dirname(prefix), prefix)
        if options is not None:
            options._call_back(prefix)
        return prefix

    @eagerly()
    def read(self, save_path: Any, options: CheckpointOptions | None = None) -> LoadStatus:
        """As `restore`, for what `write` wrote: it expects no `save_counter`."""
        if save_path is None:
            return LoadStatus(None, self._roots())
        chief.wait_for(f"{as_path(save_path)}.index")
        restoration = Restoration(folder.prefix_in(as_path(save_path)))
        restoration.start(self._roots())
        return LoadStatus(restoration, self._roots())

    @eagerly()
    def restore(self, save_path: Any, options: CheckpointOptions | None = None) -> LoadStatus:
        """Give objects their saved values: at once if they exist, and otherwise when they are attached.

        `save_path` is a prefix, or the folder of a saved model. With `None`, which `latest_checkpoint` gives for a new
        folder, nothing is restored.
        """
        if save_path is not None:
            _ = self.save_counter
        return self.read(save_path, options)

    def sync(self) -> None:
        """Wait for saves in progress. There are none, since a save has finished when it returns."""
