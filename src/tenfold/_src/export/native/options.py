"""The options of saving and loading a model."""

from __future__ import annotations

import dataclasses
import enum
from typing import Any


class VariablePolicy(enum.Enum):
    """How a model records where its variables are. tenfold records no devices, and one variable for all replicas."""

    NONE = None
    SAVE_VARIABLE_DEVICES = "save_variable_devices"
    EXPAND_DISTRIBUTED_VARIABLES = "expand_distributed_variables"


def _refuse(options: Any, *names: str) -> None:
    policy = options.experimental_variable_policy
    policy = options.experimental_variable_policy = VariablePolicy(
        policy.lower() if isinstance(policy, str) else policy
    )
    if policy is VariablePolicy.EXPAND_DISTRIBUTED_VARIABLES:
        raise NotImplementedError("A distributed variable is always saved as one variable.")
    for name in names:
        if getattr(options, name):
            raise NotImplementedError(f"`{name}` is not supported.")


@dataclasses.dataclass
class SaveOptions:
    """Options of `save`. Those about devices, debugging information and the file's layout are only hints."""

    namespace_whitelist: list[str] | None = None
    save_debug_info: bool = False
    function_aliases: dict[str, Any] | None = None
    experimental_debug_stripper: bool = False
    experimental_io_device: str | None = None
    experimental_variable_policy: Any = None
    experimental_custom_gradients: bool = True
    experimental_image_format: bool = False
    experimental_skip_saver: bool = False
    experimental_sharding_callback: Any = None
    extra_tags: list[str] | None = None

    def __post_init__(self) -> None:
        _refuse(self, "experimental_debug_stripper", "experimental_sharding_callback")


@dataclasses.dataclass
class LoadOptions:
    """Options of `load`. With `experimental_load_function_aliases`, the result has `function_aliases`."""

    allow_partial_checkpoint: bool = False
    experimental_io_device: str | None = None
    experimental_skip_checkpoint: bool = False
    experimental_variable_policy: Any = None
    experimental_load_function_aliases: bool = False

    def __post_init__(self) -> None:
        _refuse(self)
