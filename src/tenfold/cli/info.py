"""`tenfold info`: the versions and devices that a program would get."""

from __future__ import annotations

import argparse
import logging
import platform
from collections.abc import Iterator, Sequence

from tenfold._version import __version__

SUMMARY = "print the versions, the devices, and how to get a GPU working"


def main(arguments: Sequence[str]) -> int:
    """This starts JAX, so a GPU is listed only if it can be used."""
    from tenfold._src.backends import allocator, hardware

    argparse.ArgumentParser(prog="tenfold info", description=f"P{SUMMARY[1:]}.").parse_args(arguments)
    # A job that is running must not lose memory to this.
    if hardware.allocation() is None:
        allocator.request_growth(True)
    logger = logging.getLogger("tensorflow")
    # The advice is printed below.
    was_disabled, logger.disabled = logger.disabled, True
    try:
        hardware.start()
    finally:
        logger.disabled = was_disabled
    rows = [*_versions(), *_devices()]
    width = max(len(label) for label, _ in rows)
    for label, text in rows:
        print(f"{label:<{width}}  {text}")
    if advice := hardware.advice():
        print(f"\n{advice}")
    return 0


def _versions() -> Iterator[tuple[str, str]]:
    from tenfold import version
    from tenfold._compat.versions import LIBRARIES
    from tenfold._src.backends import nvidia, plugins

    yield "tenfold", __version__
    yield "TensorFlow API", version.VERSION
    yield "Python", f"{platform.python_version()} on {platform.system()} {platform.machine()}"
    for name in ("JAX", "jaxlib", "NumPy"):
        yield name, plugins.version_of(name) or "not installed"
    for library in LIBRARIES.values():
        found_as = library.installed() or "not installed"
        yield library.title, f"{found_as}{', UNTESTED' if library.is_untested() else ''} (tested: {library.tested})"
    found = [f"{name} {number}" for name, number in plugins.cuda_distributions().items()]
    found += [name for name in plugins.installed() if not found or "cuda" not in name]
    yield "JAX plugins", ", ".join(found) or "none"
    driver = nvidia.driver()
    yield "NVIDIA driver", "for CUDA {}.{}".format(*driver.cuda) if driver else "none"


def _devices() -> Iterator[tuple[str, str]]:
    from tenfold._src.backends import hardware, nvidia
    from tenfold._src.wire import disk_cache

    def described(gpu: nvidia.Gpu) -> str:
        capability = gpu.compute_capability and f", compute capability {gpu.compute_capability}"
        return gpu.model + capability + (f", {gpu.memory / 2**30:.1f} GiB" if gpu.memory else "")

    yield "CPU:0", platform.processor() or platform.machine()
    for number, gpu in enumerate(hardware.gpus()):
        yield f"GPU:{number}", described(gpu)
    if not hardware.gpus() and (driver := nvidia.driver()):
        yield from (("Unused GPU", described(card)) for card in driver.cards)
    yield "Compile cache", str(disk_cache.folder() or "off")
