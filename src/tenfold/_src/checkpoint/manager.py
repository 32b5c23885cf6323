"""`CheckpointManager`: numbered checkpoints, of which only the latest few are kept."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from typing import Any

from tenfold._src.checkpoint import bundle, folder
from tenfold._src.checkpoint.checkpoint import Checkpoint, CheckpointOptions, eagerly
from tenfold._src.wire.paths import as_path, locate, root_of


class CheckpointManager:
    """Saves `checkpoint` in `directory`, and deletes all but the last `max_to_keep` saves (`None` keeps all).

    One save in each `keep_checkpoint_every_n_hours` is spared for good. With `checkpoint_interval`, a save is
    skipped until `step_counter` has advanced that far. A new manager carries on from an earlier one's list.
    """

    def __init__(
        self,
        checkpoint: Checkpoint,
        directory: Any,
        max_to_keep: int | None,
        keep_checkpoint_every_n_hours: float | None = None,
        checkpoint_name: str = "ckpt",
        step_counter: Any = None,
        checkpoint_interval: int | None = None,
        init_fn: Callable[[], Any] | None = None,
        last_checkpoint_step: int | None = None,
    ) -> None:
        if max_to_keep is not None and max_to_keep <= 0:
            raise ValueError(f"`max_to_keep` must be positive, or None to keep all, but got {max_to_keep}.")
        if checkpoint_interval is not None and step_counter is None:
            raise ValueError("`checkpoint_interval` needs a `step_counter`.")
        self._checkpoint = checkpoint
        self._directory = directory
        self._folder = as_path(directory)
        self._prefix = os.path.join(self._folder, checkpoint_name)
        self._max_to_keep = max_to_keep
        self._hours = keep_checkpoint_every_n_hours
        self._step_counter = step_counter
        self._interval = checkpoint_interval
        self._init_fn = init_fn
        self._last_step = last_checkpoint_step
        self._latest: str | None = None
        # When each checkpoint that may yet be deleted was saved, oldest first.
        self._times: dict[str, float] = {}
        now = time.time()
        self._preserved = now - 1
        if (state := folder.get_checkpoint_state(self._folder)) is not None:
            self._latest = state.model_checkpoint_path
            self._preserved = min(state.last_preserved_timestamp, now)
            listed = zip(state.all_model_checkpoint_paths, state.all_model_checkpoint_timestamps, strict=False)
            self._times = {path: min(saved, now) for path, saved in listed if saved > self._preserved}

    @property
    def checkpoint(self) -> Checkpoint:
        return self._checkpoint

    @property
    def directory(self) -> Any:
        return self._directory

    @property
    def checkpoint_interval(self) -> int | None:
        return self._interval

    @property
    def latest_checkpoint(self) -> str | None:
        """The prefix of the last save, or `None`."""
        return self._latest

    @property
    def checkpoints(self) -> list[str]:
        """The prefixes that are kept, oldest first, apart from those that are spared for good."""
        return list(self._times)

    @eagerly()
    def save(
        self, checkpoint_number: Any = None, check_interval: bool = True, options: CheckpointOptions | None = None
    ) -> str | None:
        """Save, under `checkpoint_number` or the count of saves. Returns the prefix, or `None` if none was due."""
        step = None if self._interval is None else int(self._step_counter)
        if self._interval is not None and self._last_step is not None and step is not None:
            too_soon = check_interval and step < self._last_step + self._interval
            if too_soon or step == self._last_step:
                return None
        count = self._checkpoint.save_counter.assign_add(1)
        path = self._checkpoint.write(
            f"{self._prefix}-{int(count if checkpoint_number is None else checkpoint_number)}"
        )
        self._latest, self._last_step = path, step
        self._times.pop(path, None)
        self._times[path] = time.time()
        expired = self._expire()
        if not self._checkpoint._is_left_to_chief():
            # The list changes first, so that it never names a checkpoint that has gone.
            folder.record(self._folder, path, self._times, self._preserved)
            for old in expired:
                bundle.remove(old)
        if options is not None:
            options._call_back(path)
        return path

    def _expire(self) -> list[str]:
        """Take the oldest checkpoints off the list, and return those of them that are to be deleted."""
        expired = []
        for path in self.checkpoints[: -self._max_to_keep] if self._max_to_keep else ():
            saved = self._times.pop(path)
            if self._hours and saved - self._hours * 3600 >= self._preserved:
                self._preserved = saved
            else:
                expired.append(path)
        if not expired:
            return []
        # A list that came with a copied folder may name files elsewhere, or a kept one by another spelling.
        root, home = root_of(self._prefix), locate(self._prefix).parent.canonical()
        kept = {locate(path).canonical() for path in self._times if root_of(path) in ("file://", root)}
        old = [locate(path) for path in expired if root_of(path) == root]
        return [each.path for each in old if each.parent.canonical() == home and each.canonical() not in kept]

    def restore_or_initialize(self) -> str | None:
        """Restore the latest checkpoint and return its prefix. If there is none, call `init_fn`."""
        if self._latest is not None:
            self._checkpoint.restore(self._latest)
            if self._interval is not None:
                self._last_step = int(self._step_counter)
        elif self._init_fn is not None:
            self._init_fn()
        return self._latest

    def sync(self) -> None:
        """Wait for saves in progress."""
        self._checkpoint.sync()
