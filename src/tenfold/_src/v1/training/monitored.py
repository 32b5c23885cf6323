"""Sessions that initialise or restore their variables, and call hooks around each run. All are in this process."""

from __future__ import annotations

import contextlib
import types
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, Self

import tenfold as tf
from tenfold._src.v1.keys import GraphKeys
from tenfold._src.v1.training import hooks as _hooks
from tenfold._src.v1.training.coordinator import Coordinator
from tenfold._src.v1.training.hooks import SessionRunArgs, SessionRunContext, SessionRunHook, SessionRunValues
from tenfold._src.v1.training.session_manager import NO_WORKERS, SessionManager

_DEFAULT: Any = object()


class Scaffold:
    """The ops and the saver that training needs. `finalize` makes those that were not given."""

    def __init__(
        self,
        init_op: Any = None,
        init_feed_dict: Any = None,
        init_fn: Callable[..., Any] | None = None,
        ready_op: Any = None,
        ready_for_local_init_op: Any = None,
        local_init_op: Any = None,
        summary_op: Any = None,
        saver: Any = None,
        copy_from_scaffold: Scaffold | None = None,
        local_init_feed_dict: Any = None,
    ) -> None:
        self.init_op, self.init_feed_dict, self._user_init_fn = init_op, init_feed_dict, init_fn
        self.ready_op, self.ready_for_local_init_op = ready_op, ready_for_local_init_op
        self.local_init_op, self.local_init_feed_dict = local_init_op, local_init_feed_dict
        self.summary_op, self.saver = summary_op, saver
        if copy_from_scaffold is not None:
            vars(self).update(
                {name: each for name, each in vars(copy_from_scaffold).items() if vars(self)[name] is None}
            )

    @property
    def init_fn(self) -> Callable[[Any], Any] | None:
        """A function of the session, which is called after `init_op`."""
        return self._user_init_fn and (lambda session: self._user_init_fn(self, session))  # type: ignore[misc]

    @staticmethod
    def get_or_default(arg_name: str, collection_key: str, default_constructor: Callable[[], Any]) -> Any:
        """What the collection holds. If that is nothing, it gains what `default_constructor` makes."""
        found = tf.compat.v1.get_collection_ref(collection_key)
        if len(found) > 1:
            raise RuntimeError(f"The collection {collection_key!r} has several items. Give `Scaffold` a `{arg_name}`.")
        if not found and (made := default_constructor()) is not None:
            found.append(made)
        return found[0] if found else None

    @staticmethod
    def default_local_init_op() -> Any:
        return tf.group(tf.compat.v1.local_variables_initializer(), tf.compat.v1.tables_initializer())

    @classmethod
    def default_for(cls, name: str) -> Any:
        v1 = tf.compat.v1
        defaults: dict[str, tuple[str, Callable[[], Any]]] = {
            "init_op": (GraphKeys.INIT_OP, v1.global_variables_initializer),
            "ready_op": (GraphKeys.READY_OP, v1.report_uninitialized_variables),
            "local_init_op": (GraphKeys.LOCAL_INIT_OP, cls.default_local_init_op),
            "summary_op": (GraphKeys.SUMMARY_OP, v1.summary.merge_all),
            "saver": (GraphKeys.SAVERS, lambda: v1.train.Saver(allow_empty=True)),
        }
        return cls.get_or_default(name, *defaults[name])

    def finalize(self) -> Self:
        """Makes what is missing, after which the graph takes no more ops."""
        for name in ("init_op", "ready_op", "local_init_op", "summary_op", "saver"):
            if getattr(self, name) is None:
                setattr(self, name, self.default_for(name))
        tf.compat.v1.get_default_graph().finalize()
        return self


class SessionCreator:
    """A base for what makes the session of a `MonitoredSession`."""

    def create_session(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define `create_session`.")


class ChiefSessionCreator(SessionCreator):
    """Makes a session whose variables come from a checkpoint, or else from the scaffold's `init_op`."""

    def __init__(
        self,
        scaffold: Scaffold | None = None,
        master: str = "",
        config: Any = None,
        checkpoint_dir: Any = None,
        checkpoint_filename_with_path: Any = None,
    ) -> None:
        self._scaffold, self._master, self._config = scaffold or Scaffold(), master, config
        self._folder, self._checkpoint = checkpoint_dir, checkpoint_filename_with_path

    def create_session(self) -> Any:
        scaffold = self._scaffold.finalize()
        ops = scaffold.local_init_op, scaffold.ready_op, scaffold.ready_for_local_init_op
        return SessionManager(*ops, local_init_feed_dict=scaffold.local_init_feed_dict).prepare_session(
            self._master,
            scaffold.init_op,
            scaffold.saver,
            self._folder,
            self._checkpoint,
            config=self._config,
            init_feed_dict=scaffold.init_feed_dict,
            init_fn=scaffold.init_fn,
        )


class StepContext:
    """What the function that is given to `run_step_fn` gets. Runs of its `session` call no hooks."""

    def __init__(self, session: Any, run_with_hooks_fn: Callable[..., Any]) -> None:
        self.session, self.run_with_hooks = session, run_with_hooks_fn

    def request_stop(self) -> NoReturn:
        """End the session's `with` block."""
        raise StopIteration("step_fn has requested the iterations to stop.")


class MonitoredSession:
    """A session that calls `hooks` around each run. In a `with` block, the end of an input ends the block."""

    StepContext = StepContext

    def __init__(
        self,
        session_creator: SessionCreator | None = None,
        hooks: Sequence[SessionRunHook] | None = None,
        stop_grace_period_secs: float = 120,
    ) -> None:
        self.graph = tf.compat.v1.get_default_graph()
        self._hooks, self._grace, self._was_finalized = list(hooks or ()), stop_grace_period_secs, self.graph.finalized
        for hook in self._hooks:
            hook.begin()
        self._session = (session_creator or ChiefSessionCreator()).create_session()
        self._coordinator = Coordinator(())
        for hook in self._hooks:
            hook.after_create_session(self._session, self._coordinator)

    def should_stop(self) -> bool:
        """Whether a hook has asked to stop, or the session is closed."""
        return self._session is None or self._coordinator.should_stop()

    def run(self, fetches: Any, feed_dict: Any = None, options: Any = None, run_metadata: Any = None) -> Any:
        """As `Session.run`, along with what the hooks fetch and feed."""
        if self.should_stop():
            raise RuntimeError("Run called even after should_stop requested.")
        context = SessionRunContext(SessionRunArgs(fetches, feed_dict, options), self._session)
        wanted, feeds = {}, dict(feed_dict or {})
        for position, hook in enumerate(self._hooks):
            if (request := hook.before_run(context)) is not None:
                if request.fetches is not None:
                    wanted[position] = request.fetches
                if twice := feeds.keys() & (request.feed_dict or {}).keys():
                    raise RuntimeError(f"These tensors are fed twice: {list(twice)}.")
                feeds |= request.feed_dict or {}
        result, values = self._session.run([fetches, wanted], feeds, options, run_metadata)
        for position, hook in enumerate(self._hooks):
            hook.after_run(context, SessionRunValues(values.get(position), options, run_metadata))
        if context.stop_requested:
            self._coordinator.request_stop()
        return result

    def run_step_fn(self, step_fn: Callable[..., Any]) -> Any:
        """What `step_fn(step_context)` gives."""
        return step_fn(StepContext(self._session, self.run))

    def _tf_sess(self) -> Any:
        return self._session

    @property
    def _sess(self) -> Any:
        """Programs reach the plain session, as for a `Saver`, through TensorFlow's three wrappers around it."""
        found = self._session
        for _ in range(3):
            found = types.SimpleNamespace(_sess=found, run=self.run, graph=self.graph)
        return found

    def close(self) -> None:
        self._close(ends_hooks=True)

    def _close(self, ends_hooks: bool) -> None:
        if self._session is None:
            raise RuntimeError("Session is already closed.")
        session, self._session = self._session, None
        with contextlib.ExitStack() as closing:
            if not self._was_finalized:
                closing.callback(self.graph._unsafe_unfinalize)
            closing.callback(session.close)
            closing.callback(self._coordinator.join, None, self._grace, True)
            closing.callback(self._coordinator.request_stop)
            for hook in self._hooks if ends_hooks else ():
                hook.end(session)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: Any, *rest: object) -> bool:
        is_clean = kind is None or issubclass(kind, tf.errors.OutOfRangeError | StopIteration)
        self._close(ends_hooks=is_clean)
        return is_clean


class SingularMonitoredSession(MonitoredSession):
    """A `MonitoredSession` that takes the arguments of its creator, and shows its plain session."""

    def __init__(
        self,
        hooks: Sequence[SessionRunHook] | None = None,
        scaffold: Scaffold | None = None,
        master: str = "",
        config: Any = None,
        checkpoint_dir: Any = None,
        stop_grace_period_secs: float = 120,
        checkpoint_filename_with_path: Any = None,
    ) -> None:
        creator = ChiefSessionCreator(scaffold, master, config, checkpoint_dir, checkpoint_filename_with_path)
        super().__init__(creator, hooks, stop_grace_period_secs)

    raw_session = MonitoredSession._tf_sess


def MonitoredTrainingSession(
    master: str = "",
    is_chief: bool = True,
    checkpoint_dir: Any = None,
    scaffold: Scaffold | None = None,
    hooks: Sequence[SessionRunHook] | None = None,
    chief_only_hooks: Sequence[SessionRunHook] | None = None,
    save_checkpoint_secs: Any = _DEFAULT,
    save_summaries_steps: Any = _DEFAULT,
    save_summaries_secs: Any = _DEFAULT,
    config: Any = None,
    stop_grace_period_secs: float = 120,
    log_step_count_steps: Any = 100,
    max_wait_secs: float = 7200,
    save_checkpoint_steps: Any = _DEFAULT,
    summary_dir: Any = None,
    save_graph_def: bool = True,
) -> MonitoredSession:
    """A `MonitoredSession` that resumes from `checkpoint_dir`, and writes checkpoints and summaries there.

    By default it saves every 600 seconds, and writes summaries every 100 steps.
    """
    if not is_chief:
        raise NotImplementedError(NO_WORKERS)
    scaffold, added = scaffold or Scaffold(), list(chief_only_hooks or ())
    if folder := summary_dir or checkpoint_dir:
        if log_step_count_steps:
            added.append(_hooks.StepCounterHook(log_step_count_steps, output_dir=folder))
        if any(period := _period(save_summaries_steps, save_summaries_secs, 100)):
            added.append(_hooks.SummarySaverHook(*period, output_dir=folder, scaffold=scaffold))
    if checkpoint_dir and any(period := _period(save_checkpoint_secs, save_checkpoint_steps, 600)):
        saving = {"scaffold": scaffold, "save_graph_def": save_graph_def}
        added.append(_hooks.CheckpointSaverHook(checkpoint_dir, *period, **saving))  # type: ignore[arg-type]
    creator = ChiefSessionCreator(scaffold, master, config, checkpoint_dir)
    return MonitoredSession(creator, [*added, *(hooks or ())], stop_grace_period_secs)


def _period(usual: Any, other: Any, default: int) -> tuple[Any, Any]:
    if usual is _DEFAULT and other is _DEFAULT:
        return default, None
    return (None if usual is _DEFAULT else usual or None), (None if other is _DEFAULT else other or None)
