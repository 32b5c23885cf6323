"""JAX's plugins for GPUs: which are installed, whether one suits the machine, and what to install if none does."""

from __future__ import annotations

import functools
import re
from importlib.util import find_spec

from tenfold._src.backends.nvidia import Driver

# For each CUDA that JAX is built for, best first: the oldest compute capability and the oldest driver that it runs on.
_NEEDS = {13: ((7, 5), 580), 12: ((5, 2), 525)}


@functools.cache
def installed() -> list[str]:
    """The plugins' names, such as `xla_cuda13`. None is imported."""
    import pkgutil

    spec = find_spec("jax_plugins")
    return sorted(each.name for each in pkgutil.iter_modules(spec.submodule_search_locations or ())) if spec else []


def has(platform: str) -> bool:
    return any(platform in name for name in installed())


def cuda_versions() -> list[int]:
    """The major versions of CUDA for which there is a plugin."""
    return [int(found[1]) for name in installed() if (found := re.fullmatch(r"xla_cuda(\d+)", name))]


def version_of(distribution: str) -> str | None:
    import importlib.metadata

    try:
        return importlib.metadata.version(distribution)
    except importlib.metadata.PackageNotFoundError:
        return None


def cuda_distributions() -> dict[str, str]:
    """The version of each part of the CUDA plugins."""
    names = [f"jax-cuda{cuda}-{part}" for cuda in cuda_versions() for part in ("plugin", "pjrt")]
    return {name: version for name in names if (version := version_of(name))}


def obstacle(driver: Driver) -> str | None:
    """Why JAX could not use the driver's cards, as far as can be told without starting it."""
    if not has("cuda"):
        return "JAX's CUDA plugin is not installed."
    jaxlib = version_of("jaxlib")
    for name, version in cuda_distributions().items():
        if jaxlib and _release(version) != _release(jaxlib):
            return f"{name} has version {version}, but jaxlib has {jaxlib}."
    cuda = min(cuda_versions(), default=0)
    if driver.cuda[0] < cuda:
        return f"JAX's plugin is for CUDA {cuda}, but the driver runs only CUDA {driver.cuda[0]}.{driver.cuda[1]}."
    if cuda in _NEEDS and all(card.capability < _NEEDS[cuda][0] for card in driver.cards):
        return f"JAX's plugin is for CUDA {cuda}, which does not run on a card this old."
    return None


def remedy(driver: Driver) -> str:
    """How to get a plugin that suits the driver, and as many of its cards as can be."""
    capabilities = [card.capability for card in driver.cards if card.capability >= _NEEDS[min(_NEEDS)][0]]
    if not capabilities:
        return "JAX needs a card of compute capability {}.{} or more.".format(*_NEEDS[min(_NEEDS)][0])
    for_cards = [cuda for cuda, (oldest, _) in _NEEDS.items() if min(capabilities) >= oldest]
    cuda = next((each for each in for_cards if each <= driver.cuda[0]), for_cards[0])
    others = [f"jax-cuda{each}-{part}" for each in cuda_versions() if each != cuda for part in ("plugin", "pjrt")]
    commands = [f"pip uninstall -y {' '.join(others)}"] if others else []
    jax = version_of("jax")
    pin = f"=={_release(jax)}" if jax else ""
    commands.append(f'pip install "jax[cuda{cuda}]{pin}"')
    first = f"update NVIDIA's driver to version {_NEEDS[cuda][1]} or later, and " if cuda > driver.cuda[0] else ""
    return "\n    ".join([f"To use it, {first}run:", *commands])


def _release(version: str) -> str:
    return re.split(r"\.?[^\d.]", version)[0]
