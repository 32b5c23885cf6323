"""What programs ask about the library that they run on."""

from __future__ import annotations

import functools
import logging
from typing import Any

from tenfold._src.backends import plugins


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
    """Which accelerator libraries are built in. They are those for which JAX has a plugin."""
    found = {"is_cuda_build": plugins.has("cuda"), "is_rocm_build": plugins.has("rocm"), "is_tensorrt_build": False}
    versions = plugins.cuda_versions()
    return found | ({"cuda_version": str(max(versions))} if versions else {})
