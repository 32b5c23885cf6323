"""What a `MonitoredSession` calls around each run."""

from __future__ import annotations

import collections
import os
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

import tenfold as tf
from tenfold._src.v1.training.steps import get_global_step
from tenfold._src.v1.training.summaries import FileWriterCache
from tenfold._src.wire import protos

SessionRunArgs = collections.namedtuple("SessionRunArgs", "fetches feed_dict options", defaults=(None, None))
SessionRunValues = collections.namedtuple("SessionRunValues", "results options run_metadata")


class SessionRunContext:
    """What a hook is told about a run: its `original_args`, and the plain `session`."""

    def __init__(self, original_args: SessionRunArgs, session: Any) -> None:
        self.original_args, self.session, self.stop_requested = original_args, session, False

    def request_stop(self) -> None:
        self.stop_requested = True


class SessionRunHook:
    """A base for hooks, whose methods do nothing."""

    def begin(self) -> None:
        """Called while ops can still be added to the graph."""

    def after_create_session(self, session: Any, coord: Any) -> None:
        """Called once the variables have their values."""

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        """Gives what is to be fetched and fed along with the run."""

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        """Gets the values of what `before_run` asked for."""

    def end(self, session: Any) -> None:
        """Called before the session closes, unless an error closes it."""


class SecondOrStepTimer:
    """Says when `every_secs` seconds, or else `every_steps` steps, have passed since it was last told."""

    def __init__(self, every_secs: float | None = None, every_steps: int | None = None) -> None:
        if (every_secs is None) == (every_steps is None):
            raise ValueError("Give exactly one of a number of seconds and a number of steps.")
        self._seconds, self._steps = every_secs, every_steps
        self.reset()

    def reset(self) -> None:
        self._last_step: Any = None
        self._last_time: Any = None

    def should_trigger_for_step(self, step: int) -> bool:
        if self._last_step is None or step == self._last_step:
            return self._last_step is None
        return step >= self._last_step + self._steps if self._steps else time.time() >= self._last_time + self._seconds

    def update_last_triggered_step(self, step: int) -> tuple[Any, Any]:
        """The seconds and the steps since the call before, or `None` for both."""
        now = time.time()
        passed = (None, None) if self._last_step is None else (now - self._last_time, step - self._last_step)
        self._last_step, self._last_time = step, now
        return passed

    def last_triggered_step(self) -> int | None:
        return self._last_step


class _OnGlobalStep(SessionRunHook):
    """A hook that is given the global step as each run has left it."""

    def begin(self) -> None:
        self._variable = get_global_step()
        if self._variable is None:
            raise RuntimeError(f"{type(self).__name__} needs a global step. Call `get_or_create_global_step` first.")

    def _step_in(self, session: Any) -> int:
        return int(session.run(self._variable))


class StopAtStepHook(_OnGlobalStep):
    """Stops at the global step `last_step`, or `num_steps` after the one at which the session starts."""

    def __init__(self, num_steps: int | None = None, last_step: int | None = None) -> None:
        if (num_steps is None) == (last_step is None):
            raise ValueError("Give exactly one of `num_steps` and `last_step`.")
        self._num_steps: Any = num_steps
        self._last_step = last_step

    def after_create_session(self, session: Any, coord: Any) -> None:
        if self._last_step is None:
            self._last_step = self._step_in(session) + self._num_steps

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if self._step_in(run_context.session) >= (self._last_step or 0):
            run_context.request_stop()


class CheckpointSaverListener:
    """A base for what `CheckpointSaverHook` tells of each save. `after_save` gives true to stop training."""

    def begin(self) -> None: ...

    def before_save(self, session: Any, global_step_value: int) -> None: ...

    def after_save(self, session: Any, global_step_value: int) -> bool | None: ...

    def end(self, session: Any, global_step_value: int) -> None: ...


class CheckpointSaverHook(_OnGlobalStep):
    """Saves when the session starts, every so many seconds or steps, and when it ends."""

    def __init__(
        self,
        checkpoint_dir: Any,
        save_secs: float | None = None,
        save_steps: int | None = None,
        saver: Any = None,
        checkpoint_basename: str = "model.ckpt",
        scaffold: Any = None,
        listeners: Sequence[CheckpointSaverListener] | None = None,
        save_graph_def: bool = True,
    ) -> None:
        if saver is not None and scaffold is not None:
            raise ValueError("Give only one of `saver` and `scaffold`.")
        self._folder, self._prefix = os.fspath(checkpoint_dir), os.path.join(checkpoint_dir, checkpoint_basename)
        self._saver, self._scaffold, self._listeners = saver, scaffold, listeners or ()
        self._timer, self._saves_graph = SecondOrStepTimer(save_secs, save_steps), save_graph_def

    def begin(self) -> None:
        super().begin()
        for listener in self._listeners:
            listener.begin()

    def after_create_session(self, session: Any, coord: Any) -> None:
        if self._saver is None:
            self._saver = self._scaffold.saver if self._scaffold else session.graph.get_collection("savers")[0]
        tf.io.gfile.makedirs(self._folder)
        if self._saves_graph:
            tf.io.write_graph(session.graph.as_graph_def(add_shapes=True), self._folder, "graph.pbtxt")
        self._save(session, self._step_in(session))

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        step = self._step_in(run_context.session)
        if self._timer.should_trigger_for_step(step) and self._save(run_context.session, step):
            run_context.request_stop()

    def end(self, session: Any) -> None:
        if (step := self._step_in(session)) != self._timer.last_triggered_step():
            self._save(session, step)
        for listener in self._listeners:
            listener.end(session, step)

    def _save(self, session: Any, step: int) -> bool:
        self._timer.update_last_triggered_step(step)
        for listener in self._listeners:
            listener.before_save(session, step)
        self._saver.save(session, self._prefix, global_step=step, write_meta_graph=self._saves_graph)
        answers = [listener.after_save(session, step) for listener in self._listeners]
        return any(answers)


class _Writing(_OnGlobalStep):
    def __init__(self, seconds: float | None, steps: int | None, output_dir: Any, summary_writer: Any) -> None:
        self._timer, self._folder, self._writer = SecondOrStepTimer(seconds, steps), output_dir, summary_writer

    def begin(self) -> None:
        super().begin()
        if self._writer is None and self._folder:
            self._writer = FileWriterCache.get(self._folder)

    def end(self, session: Any) -> None:
        if self._writer is not None:
            self._writer.flush()


class SummarySaverHook(_Writing):
    """Fetches and writes `summary_op`, or the scaffold's, every so many steps or seconds."""

    def __init__(
        self,
        save_steps: int | None = None,
        save_secs: float | None = None,
        output_dir: Any = None,
        summary_writer: Any = None,
        scaffold: Any = None,
        summary_op: Any = None,
    ) -> None:
        if (scaffold is None) == (summary_op is None):
            raise ValueError("Give exactly one of `scaffold` and `summary_op`.")
        super().__init__(save_secs, save_steps, output_dir, summary_writer)
        self._scaffold, self._summaries = scaffold, summary_op

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        summaries = self._summaries if self._scaffold is None else self._scaffold.summary_op
        if self._writer is None or summaries is None:
            return None
        is_due = self._timer.should_trigger_for_step(self._step_in(run_context.session) + 1)
        return SessionRunArgs(tf.nest.flatten(summaries)) if is_due else None

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        for summary in run_values.results or ():
            self._timer.update_last_triggered_step(step := self._step_in(run_context.session))
            self._writer.add_summary(summary, step)


class StepCounterHook(_Writing):
    """Logs and writes the number of steps in a second."""

    def __init__(
        self, every_n_steps: Any = 100, every_n_secs: Any = None, output_dir: Any = None, summary_writer: Any = None
    ) -> None:
        super().__init__(every_n_secs, every_n_steps, output_dir, summary_writer)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if self._timer.should_trigger_for_step(step := self._step_in(run_context.session)):
            report_speed(self._timer, step, self._writer)


def report_speed(timer: SecondOrStepTimer, step: int, writer: Any) -> None:
    seconds, steps = timer.update_last_triggered_step(step)
    if seconds:
        value = {"tag": "global_step/sec", "simple_value": steps / seconds}
        tf.get_logger().info("%s: %g", *value.values())
        if writer is not None:
            writer.add_summary(protos.Summary(value=[value]), step)


class LoggingTensorHook(SessionRunHook):
    """Logs the values of `tensors`, a list or a dictionary of them or their names, every so many runs or seconds."""

    def __init__(
        self,
        tensors: Any,
        every_n_iter: int | None = None,
        every_n_secs: float | None = None,
        at_end: bool = False,
        formatter: Callable[[dict[Any, Any]], str] | None = None,
    ) -> None:
        is_only_at_end = at_end and every_n_iter is None and every_n_secs is None
        self._timer = None if is_only_at_end else SecondOrStepTimer(every_n_secs, every_n_iter)
        self._tensors = dict(tensors) if isinstance(tensors, Mapping) else {getattr(x, "name", x): x for x in tensors}
        self._at_end, self._formatter, self._runs = at_end, formatter, 0

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        is_due = self._timer is not None and self._timer.should_trigger_for_step(self._runs)
        return SessionRunArgs(self._tensors) if is_due else None

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if self._timer is not None and run_values.results is not None:
            self._timer.update_last_triggered_step(self._runs)
            self._log(run_values.results)
        self._runs += 1

    def end(self, session: Any) -> None:
        if self._at_end:
            self._log(session.run(self._tensors))

    def _log(self, values: dict[Any, Any]) -> None:
        plain = ", ".join(f"{name} = {value}" for name, value in values.items())
        tf.get_logger().info("%s", plain if self._formatter is None else self._formatter(values))


class NanLossDuringTrainingError(RuntimeError):
    """What `NanTensorHook` raises."""

    def __str__(self) -> str:
        return "NaN loss during training."


class NanTensorHook(SessionRunHook):
    """Raises an error, or else only stops training, once the loss is not a number."""

    def __init__(self, loss_tensor: Any, fail_on_nan_loss: bool = True) -> None:
        self._loss, self._fails = loss_tensor, fail_on_nan_loss

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs:
        return SessionRunArgs(self._loss)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if np.isnan(run_values.results).any():
            if self._fails:
                raise NanLossDuringTrainingError
            run_context.request_stop()


class FeedFnHook(SessionRunHook):
    """Feeds each run with what `feed_fn` gives."""

    def __init__(self, feed_fn: Callable[[], Any]) -> None:
        self.feed_fn = feed_fn

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs:
        return SessionRunArgs(None, self.feed_fn())


class FinalOpsHook(SessionRunHook):
    """Runs `final_ops` when the session ends, and keeps their values as `final_ops_values`."""

    def __init__(self, final_ops: Any, final_ops_feed_dict: Any = None) -> None:
        self._ops, self._feeds, self.final_ops_values = final_ops, final_ops_feed_dict, None

    def end(self, session: Any) -> None:
        if self._ops is not None:
            self.final_ops_values = session.run(self._ops, self._feeds)
