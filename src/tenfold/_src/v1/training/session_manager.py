"""Making a session whose variables are ready, from a checkpoint or else from their initialisers."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

import tenfold as tf
from tenfold._src.v1.default import default_graph
from tenfold._src.v1.session import Session

NO_WORKERS = "A session that is not the chief waits for a parameter server, which tenfold lacks."


class SessionManager:
    """Each of the two ready ops gives the names of the variables that have no value, or else nothing."""

    def __init__(
        self,
        local_init_op: Any = None,
        ready_op: Any = None,
        ready_for_local_init_op: Any = None,
        graph: Any = None,
        recovery_wait_secs: float = 30,
        local_init_run_options: Any = None,
        local_init_feed_dict: Any = None,
    ) -> None:
        if ready_for_local_init_op is not None and local_init_op is None:
            raise ValueError("A `ready_for_local_init_op` needs a `local_init_op`.")
        self._graph, self._pause = graph or default_graph(), recovery_wait_secs
        self._local_init_op, self._local_feeds = local_init_op, local_init_feed_dict
        self._ready_op, self._ready_for_local_init_op = ready_op, ready_for_local_init_op

    def prepare_session(
        self,
        master: str,
        init_op: Any = None,
        saver: Any = None,
        checkpoint_dir: Any = None,
        checkpoint_filename_with_path: Any = None,
        wait_for_checkpoint: bool = False,
        max_wait_secs: float = 7200,
        config: Any = None,
        init_feed_dict: Any = None,
        init_fn: Callable[[Any], Any] | None = None,
    ) -> Session:
        """A session with a checkpoint's values or, if there is none, with those from `init_op` and `init_fn`."""
        session, wait = Session(master, self._graph, config), max_wait_secs if wait_for_checkpoint else 0
        if not self._restore(session, saver, checkpoint_dir, checkpoint_filename_with_path, wait):
            if init_op is None and init_fn is None and self._local_init_op is None:
                raise RuntimeError("There is no checkpoint, and no `init_op`, `init_fn` or `local_init_op`.")
            if init_op is not None:
                session.run(init_op, init_feed_dict)
            if init_fn is not None:
                init_fn(session)
        if missing := self._finish(session):
            raise RuntimeError(f"Init operations did not make the model ready. These have no value: {missing}.")
        return session

    def recover_session(
        self,
        master: str,
        saver: Any = None,
        checkpoint_dir: Any = None,
        checkpoint_filename_with_path: Any = None,
        wait_for_checkpoint: bool = False,
        max_wait_secs: float = 7200,
        config: Any = None,
    ) -> tuple[Session, bool]:
        """A session, and whether a checkpoint has made it ready."""
        session, wait = Session(master, self._graph, config), max_wait_secs if wait_for_checkpoint else 0
        is_restored = self._restore(session, saver, checkpoint_dir, checkpoint_filename_with_path, wait)
        return session, not self._finish(session) and is_restored

    def wait_for_session(self, master: str, config: Any = None, max_wait_secs: float = float("inf")) -> Session:
        raise NotImplementedError(NO_WORKERS)

    def _restore(self, session: Session, saver: Any, folder: Any, prefix: Any, wait: float) -> bool:
        if folder and prefix:
            raise ValueError("Give only one of `checkpoint_dir` and `checkpoint_filename_with_path`.")
        if saver is None or not (folder or prefix):
            return False
        deadline = time.monotonic() + wait
        while not (found := prefix or tf.train.latest_checkpoint(folder)):
            if time.monotonic() >= deadline:
                return False
            time.sleep(self._pause)
        saver.restore(session, found)
        if folder and (state := tf.train.get_checkpoint_state(folder)):
            saver.recover_last_checkpoints(state.all_model_checkpoint_paths)
        return True

    def _finish(self, session: Session) -> list[str]:
        """Initialise what is local. Gives the names of the variables that still have no value."""
        if missing := _unready(session, self._ready_for_local_init_op):
            return missing
        if self._local_init_op is not None:
            session.run(self._local_init_op, self._local_feeds)
        return _unready(session, self._ready_op)


def _unready(session: Session, ready_op: Any) -> list[str]:
    try:
        names = None if ready_op is None else session.run(ready_op)
    except tf.errors.FailedPreconditionError as error:
        return [error.message]
    return [] if names is None or names.dtype != object else [each.decode() for each in names]
