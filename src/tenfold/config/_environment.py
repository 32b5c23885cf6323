"""What programs ask about the library that they run on."""

from __future__ import annotations

import functools
import logging
from typing import Any


@functools.cache
def get_logger() -> logging.Logger:
    """The logger named `tensorflow`, which writes to standard error unless logging has been set up."""
    logger = logging.getLogger("tensorflow")
    if not logger.hasHandlers():
        handler = logging.StreamHandler()
        handler.setFormatter(logging.Formatter(logging.BASIC_FORMAT))
        logger.addHandler(handler)
    return logger


def get_build_info() -> dict[str, Any]:
    """Which accelerator libraries are built in. There are none: devices come from JAX."""
    return {"is_cuda_build": False, "is_rocm_build": False, "is_tensorrt_build": False}
