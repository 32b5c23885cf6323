"""`TestCase`: Abseil's test case, with seeded random numbers and assertions on tensors."""

from __future__ import annotations

import contextlib
import functools
import os
import random
import re
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import IO, Any, TypeVar

import numpy as np
from absl import flags
from absl.testing import absltest

import tenfold as tf
from tenfold._src.core import errors
from tenfold._src.ir.graph import current_named_graph
from tenfold._src.lib.test import sessions
from tenfold._src.lib.test.assertions import TensorAssertions
from tenfold._src.lib.test.values import evaluate
from tenfold._src.ops.random.streams import set_seed

F = TypeVar("F", bound=Callable[..., Any])

# TensorFlow's, so that a test draws the same data from NumPy on both.
SEED = 87654321


class TestCase(TensorAssertions):
    """A test case with assertions on tensors. Each test starts with Python's, NumPy's and the global seed fixed."""

    _temp_dir: str | None = None

    def setUp(self) -> None:
        super().setUp()
        if not flags.FLAGS.is_parsed():  # Only `main` parses them, and `create_tempdir` reads one.
            flags.FLAGS.mark_as_parsed()
        random.seed(SEED)
        np.random.seed(SEED)
        if sessions.is_building_a_graph() and not current_named_graph().open_scopes:
            tf.compat.v1.reset_default_graph()
        set_seed(SEED)
        self.addCleanup(sessions.close_cached_session)

    def evaluate(self, tensors: Any) -> Any:
        """A nest with NumPy values in the place of its tensors and variables."""
        return evaluate(tensors)

    def _GetNdArray(self, a: Any) -> Any:
        """Libraries' own assertions build on this. Uneven lists give an array of objects."""
        value = self.evaluate(a) if tf.is_tensor(a) else a
        try:
            return np.asarray(value)
        except ValueError:
            return np.array(value, object)

    def get_temp_dir(self) -> str:
        """A folder for this test alone, which is removed when the test ends."""
        if self._temp_dir is None:
            self._temp_dir = tempfile.mkdtemp()
            self.addCleanup(shutil.rmtree, self._temp_dir, ignore_errors=True)
        return self._temp_dir

    @contextlib.contextmanager
    def session(
        self, graph: Any = None, config: Any = None, use_gpu: bool = True, force_gpu: bool = False
    ) -> Iterator[Any]:
        """The scope of a new session. Eager code stays eager in it, and its `run` is then `evaluate`."""
        if not sessions.is_building_a_graph():
            yield _EagerSession()
        else:
            with tf.compat.v1.Session(graph=graph, config=config) as session:
                yield session

    def cached_session(
        self, graph: Any = None, config: Any = None, use_gpu: bool = True, force_gpu: bool = False
    ) -> contextlib.AbstractContextManager[Any]:
        """As `session`, but the session stays open, and is the same one, until the test ends."""
        if not sessions.is_building_a_graph():
            return contextlib.nullcontext(_EagerSession())
        return sessions.as_default(sessions.cached_session(graph, config))

    def __getattr__(self, name: str) -> Any:
        # As a method, this older name would be collected as a test.
        if name == "test_session":
            return lambda graph=None, **options: (self.session if graph else self.cached_session)(graph, **options)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}", name=name, obj=self)

    @contextlib.contextmanager
    def captureWritesToStream(self, stream: IO[str]) -> Iterator[_Captured]:
        """A scope whose writes to the file behind `stream`, such as `tf.print`'s, are kept for `contents()`."""
        stream.flush()
        descriptor = stream.fileno()
        original = os.dup(descriptor)
        copy, path = tempfile.mkstemp(dir=self.get_temp_dir())
        try:
            os.dup2(copy, descriptor)
            yield _Captured(stream, path)
        finally:
            stream.flush()
            os.dup2(original, descriptor)
            os.close(original)
            os.close(copy)

    def checkedThread(self, target: Callable[..., Any], args: Any = None, kwargs: Any = None) -> threading.Thread:
        """A thread whose `join` fails the test if `target` raised. The test also fails if it is never joined."""
        thread = _CheckedThread(functools.partial(target, *(args or ()), **(kwargs or {})))
        self.addCleanup(lambda: self.assertTrue(thread.was_joined, "A checked thread was never joined."))
        return thread

    @contextlib.contextmanager
    def assertRaisesWithPredicateMatch(  # type: ignore[override]
        self, exception_type: Any, expected_err_re_or_predicate: Any
    ) -> Iterator[None]:
        """A scope that must raise such an error, which a function must accept or whose text a pattern must match."""
        with self.assertRaises(exception_type) as caught:
            yield
        error, expected = caught.exception, expected_err_re_or_predicate
        if not (expected(error) if callable(expected) else re.search(expected, str(error))):
            raise self.failureException(f"{error!r} does not match {expected!r}.") from error

    def assertRaisesOpError(self, expected_err_re_or_predicate: Any) -> Any:
        """`assertRaisesWithPredicateMatch` for any of `tf.errors`."""
        return self.assertRaisesWithPredicateMatch(errors.OpError, expected_err_re_or_predicate)

    def assertRaisesIncompatibleShapesError(self, exception_type: Any = errors.InvalidArgumentError) -> Any:
        """A scope that must fail on shapes that do not fit together."""
        return self.assertRaisesWithPredicateMatch(exception_type, "Incompatible shapes")

    assertRaisesRegexp = absltest.TestCase.assertRaisesRegex
    assertItemsEqual = absltest.TestCase.assertCountEqual


class _EagerSession:
    graph = None

    def run(self, fetches: Any, feed_dict: Any = None) -> Any:
        if feed_dict:
            raise RuntimeError("Eager code has no placeholders to feed. Pass the values to a function.")
        return evaluate(fetches)


class _Captured:
    def __init__(self, stream: IO[str], path: str) -> None:
        self._stream, self._path = stream, path

    def contents(self) -> str:
        """What has been written so far."""
        self._stream.flush()
        with open(self._path, encoding="utf-8") as file:
            return file.read()


class _CheckedThread(threading.Thread):
    def __init__(self, work: Callable[[], Any]) -> None:
        super().__init__()
        self._work = work
        self._error: Exception | None = None
        self.was_joined = False

    def run(self) -> None:
        try:
            self._work()
        except Exception as error:
            self._error = error

    def join(self, timeout: float | None = None) -> None:
        self.was_joined = True
        super().join(timeout)
        if self._error is not None:
            raise AssertionError(f"A checked thread raised {self._error!r}.") from self._error


def main(argv: Sequence[str] | None = None) -> None:
    """Run the tests of the main module, and exit."""
    absltest.main(**({} if argv is None else {"argv": list(argv)}))


def disable_with_predicate(pred: Callable[[], bool], skip_message: str) -> Callable[[F], F]:
    """Decorate a test so that it is skipped if `pred()` is true when it is about to run."""

    def decorate(test: Any) -> Any:
        @functools.wraps(test)
        def checked(self: TestCase, *args: Any, **kwargs: Any) -> Any:
            if pred():
                self.skipTest(skip_message)
            return test(self, *args, **kwargs)

        return checked

    return decorate
