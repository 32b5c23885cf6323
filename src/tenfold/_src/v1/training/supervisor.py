"""`tf.compat.v1.train.Supervisor`."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterator
from typing import Any

import tenfold as tf
from tenfold._src.v1.default import default_graph
from tenfold._src.v1.keys import GraphKeys
from tenfold._src.v1.training.coordinator import Coordinator, LooperThread
from tenfold._src.v1.training.hooks import SecondOrStepTimer, report_speed
from tenfold._src.v1.training.monitored import Scaffold
from tenfold._src.v1.training.session_manager import NO_WORKERS, SessionManager
from tenfold._src.v1.training.steps import get_global_step
from tenfold._src.v1.training.summaries import FileWriter


class Supervisor:
    """Makes a session that resumes from `logdir`, and threads that write checkpoints and summaries there.

    An argument that is `USE_DEFAULT` is taken from the graph's collections, or made. The graph is then finalised.
    """

    USE_DEFAULT = 0

    def __init__(
        self,
        graph: Any = None,
        ready_op: Any = USE_DEFAULT,
        ready_for_local_init_op: Any = USE_DEFAULT,
        is_chief: bool = True,
        init_op: Any = USE_DEFAULT,
        init_feed_dict: Any = None,
        local_init_op: Any = USE_DEFAULT,
        logdir: Any = None,
        summary_op: Any = USE_DEFAULT,
        saver: Any = USE_DEFAULT,
        global_step: Any = USE_DEFAULT,
        save_summaries_secs: float = 120,
        save_model_secs: float = 600,
        recovery_wait_secs: float = 30,
        stop_grace_secs: float = 120,
        checkpoint_basename: str = "model.ckpt",
        session_manager: Any = None,
        summary_writer: Any = USE_DEFAULT,
        init_fn: Callable[[Any], Any] | None = None,
        local_init_run_options: Any = None,
    ) -> None:
        if tf.executing_eagerly() and graph is None:
            raise RuntimeError("Supervisors are incompatible with eager execution.")
        if not is_chief:
            raise NotImplementedError(NO_WORKERS)
        self._graph, self._logdir, self.is_chief = graph or default_graph(), logdir, True
        with self._graph.as_default():
            self.ready_op, self.init_op = _chosen("ready_op", ready_op), _chosen("init_op", init_op)
            self.summary_op, self.saver = _chosen("summary_op", summary_op), _chosen("saver", saver)
            local_init_op = _chosen("local_init_op", local_init_op)
            self.global_step = get_global_step() if _is_default(global_step) else global_step
            if _is_default(summary_writer):
                summary_writer = FileWriter(logdir) if logdir else None
        self.ready_for_local_init_op = None if _is_default(ready_for_local_init_op) else ready_for_local_init_op
        self.session_manager = session_manager or SessionManager(
            local_init_op, self.ready_op, self.ready_for_local_init_op, self._graph, recovery_wait_secs
        )
        self.summary_writer, self.init_feed_dict, self._init_fn = summary_writer, init_feed_dict, init_fn
        self.save_summaries_secs, self.save_model_secs = save_summaries_secs, save_model_secs
        self.save_path = os.path.join(logdir, checkpoint_basename) if logdir else None
        self.coord, self._grace = Coordinator(), stop_grace_secs
        self.should_stop, self.request_stop = self.coord.should_stop, self.coord.request_stop
        self.stop_on_exception, self.wait_for_stop = self.coord.stop_on_exception, self.coord.wait_for_stop
        self._graph.finalize()

    def prepare_or_wait_for_session(
        self,
        master: str = "",
        config: Any = None,
        wait_for_checkpoint: bool = False,
        max_wait_secs: float = 7200,
        start_standard_services: bool = True,
    ) -> Any:
        """A session with the latest checkpoint's values, or else with initial ones."""
        self.coord.clear_stop()
        session = self.session_manager.prepare_session(
            master,
            init_op=self.init_op,
            saver=self.saver,
            checkpoint_dir=self._logdir,
            wait_for_checkpoint=wait_for_checkpoint,
            max_wait_secs=max_wait_secs,
            config=config,
            init_feed_dict=self.init_feed_dict,
            init_fn=self._init_fn,
        )
        if self._logdir:
            tf.io.write_graph(self._graph, self._logdir, "graph.pbtxt")
        if self.summary_writer is not None:
            self.summary_writer.reopen()
            self.summary_writer.add_graph(self._graph)
        if start_standard_services:
            self.start_standard_services(session)
        return session

    def start_standard_services(self, sess: Any) -> list[LooperThread]:
        """Start the threads that write summaries, the speed of training and checkpoints, and give them."""
        timer, tasks = SecondOrStepTimer(every_steps=1), list[tuple[float, Callable[[], Any]]]()
        if self._logdir and self.save_summaries_secs and self.summary_writer is not None:
            if self.summary_op is not None:
                tasks.append((self.save_summaries_secs, lambda: self.summary_computed(sess, sess.run(self.summary_op))))
            if self.global_step is not None:
                tasks.append(
                    (self.save_summaries_secs, lambda: report_speed(timer, self._step_in(sess), self.summary_writer))
                )
        if self._logdir and self.save_model_secs and self.saver is not None:
            tasks.append((self.save_model_secs, lambda: self.saver.save(sess, self.save_path, self.global_step)))
        return [self.loop(*each) for each in tasks]

    def start_queue_runners(self, sess: Any, queue_runners: Any = None) -> list[LooperThread]:
        """Only an imported graph can have any, and they are refused."""
        if queue_runners or self._graph.get_collection(GraphKeys.QUEUE_RUNNERS):
            raise NotImplementedError("Queue runners are out of scope for tenfold. Read the input with `tf.data`.")
        return []

    def loop(self, timer_interval_secs: float | None, target: Any, args: Any = None, kwargs: Any = None) -> Any:
        """Start a thread that calls `target` again and again, until training stops."""
        return LooperThread.loop(self.coord, timer_interval_secs, target, args, kwargs)

    def stop(self, threads: Any = None, close_summary_writer: bool = True, ignore_live_threads: bool = False) -> None:
        """Stop the threads, and raise the error of one that had any."""
        self.coord.request_stop()
        try:
            self.coord.join(threads, self._grace, ignore_live_threads)
        finally:
            if close_summary_writer and self.summary_writer is not None:
                self.summary_writer.close()

    def summary_computed(self, sess: Any, summary: Any, global_step: Any = None) -> None:
        """Write a summary, by default at the present global step."""
        if self.summary_writer is None:
            raise RuntimeError("Writing a summary requires a summary writer.")
        self.summary_writer.add_summary(summary, self._step_in(sess) if global_step is None else global_step)

    def _step_in(self, session: Any) -> Any:
        return None if self.global_step is None else int(session.run(self.global_step))

    @contextlib.contextmanager
    def managed_session(
        self,
        master: str = "",
        config: Any = None,
        start_standard_services: bool = True,
        close_summary_writer: bool = True,
    ) -> Iterator[Any]:
        """A scope with a prepared session, which stops the threads at its end. So does the end of an input."""
        session = self.prepare_or_wait_for_session(master, config, start_standard_services=start_standard_services)
        try:
            yield session
        except Exception as error:
            self.request_stop(error)
        finally:
            with contextlib.closing(session):
                self.stop(close_summary_writer=close_summary_writer)


def _is_default(given: Any) -> bool:
    return given is Supervisor.USE_DEFAULT


def _chosen(name: str, given: Any) -> Any:
    return Scaffold.default_for(name) if _is_default(given) else given


def basic_train_loop(
    supervisor: Any, train_step_fn: Any, args: Any = None, kwargs: Any = None, master: str = ""
) -> None:
    """Call `train_step_fn(session, *args, **kwargs)` until `supervisor` stops."""
    with supervisor.managed_session(master) as session:
        while not supervisor.should_stop():
            train_step_fn(session, *args or (), **kwargs or {})
