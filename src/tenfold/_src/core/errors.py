"""TensorFlow's exception classes, and the ways in which ops raise them."""

from __future__ import annotations

import errno
import functools
from typing import Any, ClassVar

from tenfold._src.core.source import SourceLine

OK, CANCELLED, UNKNOWN, INVALID_ARGUMENT, DEADLINE_EXCEEDED, NOT_FOUND, ALREADY_EXISTS = range(7)
PERMISSION_DENIED, RESOURCE_EXHAUSTED, FAILED_PRECONDITION, ABORTED, OUT_OF_RANGE = range(7, 12)
UNIMPLEMENTED, INTERNAL, UNAVAILABLE, DATA_LOSS, UNAUTHENTICATED = range(12, 17)


class OpError(Exception):
    """An op failed. As in TensorFlow, this derives from `Exception` alone."""

    def __init__(self, node_def: object, op: object, message: str, error_code: int, *args: object) -> None:
        super().__init__()
        self.node_def = node_def
        self.op = op
        self.message = message
        self.error_code = error_code
        self.experimental_payloads = args[0] if args else {}
        self.source: SourceLine | None = None

    def __str__(self) -> str:
        if self.source is None:
            return self.message
        cause, _, advice = self.message.partition("\n\n")
        return f"{cause}\n\n{self.source}\n\n{advice}".rstrip()

    def __reduce__(self) -> tuple[Any, ...]:
        return restore_error, (getattr(type(self), "_parents", type(self)), vars(self))


class _CodedError(OpError):
    _code: ClassVar[int]

    def __init_subclass__(cls, code: int | None = None) -> None:
        if code is not None:
            cls._code = code

    def __init__(self, node_def: object, op: object, message: str, *args: object) -> None:
        super().__init__(node_def, op, message, self._code, *args)


class CancelledError(_CodedError, code=CANCELLED):
    """An operation was cancelled."""


class UnknownError(_CodedError, code=UNKNOWN):
    """An operation failed for a reason that has no class of its own."""


class InvalidArgumentError(_CodedError, code=INVALID_ARGUMENT):
    """An op was given a value, shape or dtype that it cannot take."""


class DeadlineExceededError(_CodedError, code=DEADLINE_EXCEEDED):
    """An operation ran out of time."""


class NotFoundError(_CodedError, code=NOT_FOUND):
    """A file or other named thing does not exist."""


class AlreadyExistsError(_CodedError, code=ALREADY_EXISTS):
    """A file or other named thing exists already."""


class PermissionDeniedError(_CodedError, code=PERMISSION_DENIED):
    """The process may not do this."""


class ResourceExhaustedError(_CodedError, code=RESOURCE_EXHAUSTED):
    """Memory, disk space or another resource ran out."""


class FailedPreconditionError(_CodedError, code=FAILED_PRECONDITION):
    """Something is not in the state that the operation needs, such as a variable with no value yet."""


class AbortedError(_CodedError, code=ABORTED):
    """An operation was stopped by a concurrent one."""


class OutOfRangeError(_CodedError, code=OUT_OF_RANGE):
    """An operation went past the end of its input."""


class UnimplementedError(_CodedError, code=UNIMPLEMENTED):
    """An operation does not support this case."""


class InternalError(_CodedError, code=INTERNAL):
    """One of the library's own invariants is broken."""


class UnavailableError(_CodedError, code=UNAVAILABLE):
    """A service cannot be reached for now."""


class DataLossError(_CodedError, code=DATA_LOSS):
    """Stored data is truncated or corrupt."""


class UnauthenticatedError(_CodedError, code=UNAUTHENTICATED):
    """A request lacks valid credentials."""


class OperatorNotAllowedInGraphError(TypeError):
    """Python asked for the value of a tensor that has none yet, because it is being traced."""


class InaccessibleTensorError(ValueError):
    """A symbolic tensor was used outside the graph that made it."""


def invalid(message: str) -> InvalidArgumentError:
    """The error that a kernel or a shape rule raises for bad input. Put advice after a blank line."""
    return InvalidArgumentError(None, None, message)


def locate(error: BaseException, source: SourceLine | None) -> None:
    """Name the user's line in `error`, unless a more specific one is there already."""
    if isinstance(error, OpError) and error.source is None:
        error.source = source


def also_as(error: OpError, staged_class: type[Exception]) -> OpError:
    """`error` as an instance of `staged_class` too, so that handlers written for either mode catch it."""
    return error if isinstance(error, staged_class) else restore_error((type(error), staged_class), vars(error))


def from_os_error(error: OSError) -> OpError:
    """The error that an op raises where the file system refuses it."""
    kinds = {
        errno.ENOENT: NotFoundError,
        errno.EEXIST: AlreadyExistsError,
        errno.EACCES: PermissionDeniedError,
        errno.EPERM: PermissionDeniedError,
        errno.EROFS: PermissionDeniedError,
        errno.ENOSPC: ResourceExhaustedError,
        errno.EISDIR: FailedPreconditionError,
        errno.ENOTDIR: FailedPreconditionError,
    }
    return kinds.get(error.errno or 0, UnknownError)(None, None, str(error))


@functools.cache
def both(eager_class: type[OpError], staged_class: type[Exception]) -> type[OpError]:
    """The class of errors that are instances of both."""
    parents = eager_class, staged_class
    return type(eager_class.__name__, parents, {"_parents": parents, "__module__": eager_class.__module__})


def restore_error(kind: Any, state: dict[str, Any]) -> OpError:
    cls = both(*kind) if isinstance(kind, tuple) else kind
    error: OpError = cls.__new__(cls)
    vars(error).update(state)
    return error
