"""Options of a pipeline. They are hints: none changes which elements a dataset gives."""

from __future__ import annotations

import copy
import enum
from typing import Any, ClassVar, Self


class AutoShardPolicy(enum.IntEnum):
    """How a dataset is divided among workers."""

    OFF = -1
    AUTO = 0
    FILE = 1
    DATA = 2
    HINT = 3


class ExternalStatePolicy(enum.Enum):
    """What to do about outside state when a pipeline is serialised."""

    WARN = 0
    IGNORE = 1
    FAIL = 2


class AutotuneAlgorithm(enum.Enum):
    """How parallelism is tuned."""

    DEFAULT = 0
    HILL_CLIMB = 1
    GRADIENT_DESCENT = 2
    MAX_PARALLELISM = 3
    STAGE_BASED = 4


class _Group:
    """Typed settings, which are `None` until they are set. A field may be a group itself."""

    _fields: ClassVar[dict[str, type]] = {}
    _defaults: ClassVar[dict[str, Any]] = {}
    _synonyms: ClassVar[dict[str, str]] = {}

    def __init__(self) -> None:
        groups = {name: kind() for name, kind in self._fields.items() if issubclass(kind, _Group)}
        vars(self).update(_values=groups, _frozen=False)

    def __getattr__(self, name: str) -> Any:
        name = self._synonyms.get(name, name)
        if name not in self._fields:
            raise AttributeError(f"{type(self).__name__} has no option `{name}`.")
        return self._values.get(name, self._defaults.get(name))

    def __setattr__(self, name: str, value: Any) -> None:
        name = self._synonyms.get(name, name)
        if self._frozen:
            raise ValueError("The result of `dataset.options()` cannot be changed. Use `dataset.with_options`.")
        if name not in self._fields:
            raise AttributeError(f"{type(self).__name__} has no option `{name}`. It has: {', '.join(self._fields)}.")
        if not isinstance(value, self._fields[name]):
            raise TypeError(f"The option `{name}` must be a {self._fields[name].__name__}, but got {value!r}.")
        self._values[name] = value

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and all(getattr(self, name) == getattr(other, name) for name in self._fields)

    def _merged(self, other: Self, frozen: bool = False) -> Self:
        merged = type(self)()
        for name, value in {**self._values, **other._values}.items():
            is_group = isinstance(value, _Group)
            merged._values[name] = self._values[name]._merged(value, frozen) if is_group else copy.copy(value)
        vars(merged)["_frozen"] = frozen
        return merged


class AutotuneOptions(_Group):
    """Hints for tuning parallelism."""

    _fields = {"autotune_algorithm": AutotuneAlgorithm, "enabled": bool} | dict.fromkeys(
        ["cpu_budget", "initial_parallelism", "min_parallelism", "ram_budget"], int
    )


class DistributeOptions(_Group):
    """Hints for dividing a dataset among workers."""

    _fields = {"auto_shard_policy": AutoShardPolicy, "num_devices": int}
    _defaults = {"auto_shard_policy": AutoShardPolicy.AUTO}


class OptimizationOptions(_Group):
    """Hints for rewriting a pipeline."""

    _fields = dict.fromkeys(
        [
            *("apply_default_optimizations", "filter_fusion", "filter_parallelization", "inject_prefetch"),
            *("map_and_batch_fusion", "map_and_filter_fusion", "map_fusion", "map_parallelization"),
            *("noop_elimination", "parallel_batch", "seq_interleave_prefetch", "shuffle_and_repeat_fusion"),
        ],
        bool,
    )


class ThreadingOptions(_Group):
    """Hints for the number of threads."""

    _fields = {"max_intra_op_parallelism": int, "private_threadpool_size": int}


class Options(_Group):
    """Hints for a whole pipeline. Attach them with `dataset.with_options`."""

    _fields = {
        "autotune": AutotuneOptions,
        "dataset_name": str,
        "deterministic": bool,
        "experimental_distribute": DistributeOptions,
        "experimental_external_state_policy": ExternalStatePolicy,
        "experimental_optimization": OptimizationOptions,
        "experimental_slack": bool,
        "experimental_symbolic_checkpoint": bool,
        "experimental_warm_start": bool,
        "framework_type": list,
        "threading": ThreadingOptions,
    }
    _synonyms = {"experimental_deterministic": "deterministic", "experimental_threading": "threading"}

    def merge(self, options: Options) -> Options:
        """New options with the settings of both. Where both set one, `options` wins."""
        if not isinstance(options, Options):
            raise TypeError(f"`options` must be a `tf.data.Options`, but got a {type(options).__name__}.")
        return self._merged(options)
